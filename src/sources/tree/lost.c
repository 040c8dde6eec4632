/* What a process used moves up to an ancestor when it ends, unless the kernel throws it away, as it
 * does with all that still runs when a pid namespace ends. No file tells of that, so the books are
 * balanced: what the vanished processes were last seen with must have turned up in their heirs. */
#include "tree.h"

#include "timem/base/number.h"

struct balance {
    struct usage vanished;
    struct usage inherited;
    bool knows_heirs;
    bool knows_io;
};

/* Any ancestor can inherit, as a subreaper. False if they are not all known. */
static bool mark_heirs(const struct proctree *tree, const struct process *process)
{
    while (process->view.parent_pid != tree->self) {
        struct process *parent = tree_parent_of(tree, process);
        if (!parent || parent->presence == HIDDEN) {
            return false;
        }
        if (parent->may_inherit) {
            break;
        }
        parent->may_inherit = true;
        process = parent;
    }
    return true;
}

/* An heir is read before its descendants, which may have ended since, so it is read once more. */
static void add_heir(struct pass *pass, struct process *heir, struct balance *balance)
{
    struct tallied now = {heir->view.own, heir->view.children};
    struct tallied before = process_before_pass(heir, pass);
    balance->knows_heirs &= process_peek(heir, pass, &now, &balance->knows_io) != HIDDEN;
    struct usage gain = usage_excess(&now.children, &before.children);
    struct usage own_gain = usage_excess(&now.own, &before.own);
    usage_set_io(&gain, usage_io(&own_gain));
    gain.user_ns += 2 * pass->tick_ns; /* stat cuts both times to whole ticks */
    usage_add(&balance->inherited, &gain);
}

static struct usage shortfall(const struct balance *balance)
{
    const struct usage *vanished = &balance->vanished;
    const struct usage *inherited = &balance->inherited;
    struct usage excess = usage_excess(vanished, inherited);
    uint64_t cpu_ns = u64_excess(vanished->user_ns + vanished->system_ns,
                                 inherited->user_ns + inherited->system_ns);
    struct usage lost = {.user_ns = u64_min(cpu_ns, excess.user_ns),
                         .system_ns = u64_excess(cpu_ns, excess.user_ns),
                         .major_faults = excess.major_faults,
                         .minor_faults = excess.minor_faults};
    if (balance->knows_io) {
        usage_set_io(&lost, usage_io(&excess));
    }
    return lost;
}

/* The parent that outlives a child is asked directly, which is cheaper. */
static bool went_with_its_parent(const struct proctree *tree, const struct process *process)
{
    const struct process *parent = tree_parent_of(tree, process);
    return process->presence == GONE && process->stat.state &&
           (!parent || parent->presence != PRESENT || parent->view.vm_bytes == 0);
}

void tree_recover_lost(struct proctree *tree)
{
    bool is_due = false;
    for (size_t i = 0; i < tree->count; i++) {
        is_due |= went_with_its_parent(tree, tree->processes[i]);
    }
    if (!is_due) {
        return;
    }
    struct balance balance = {.inherited = tree->newly_ended,
                              .knows_heirs = true,
                              .knows_io = tree->pass.has_io && !tree->lost_io};
    for (size_t i = tree->count; i-- > 0;) {
        struct process *process = tree->processes[i];
        if (process->presence == GONE && process->was_present) {
            struct tallied last = process_before_pass(process, &tree->pass);
            usage_add(&balance.vanished, &last.own);
            usage_add(&balance.vanished, &last.children);
            balance.knows_heirs &= mark_heirs(tree, process);
        } else if (process->may_inherit && process->presence != GONE) {
            add_heir(&tree->pass, process, &balance);
        }
        process->may_inherit = false;
    }
    struct usage lost = shortfall(&balance);
    if (balance.knows_heirs && !usage_is_zero(&lost)) {
        usage_add(&tree->ended, &lost);
        tree->saw_lost = true;
    }
}
