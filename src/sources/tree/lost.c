/* Recovers usage that the kernel discards. What a process used moves to an ancestor (its heir) when
 * it is reaped, but is thrown away for all that still runs when a pid namespace ends. No file tells
 * of that, so this checks that what the vanished processes were last seen with has turned up in
 * their heirs. */
#include "tree.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

#define NOTABLE_CPU_NS (20 * NS_PER_MS)
#define NOTABLE_IO_BYTES (1 << 20)

struct balance {
    struct usage vanished;
    struct usage inherited;
    size_t nested_leaves;  /* processes without children that vanished from a pid namespace */
    uint64_t least_faults; /* of a notable one */
    bool knows_heirs;
    bool knows_io;
};

/* Marks a process's possible heirs: any ancestor that it had in the last pass may be a subreaper.
 * Returns false if they are not all known. */
static bool mark_heirs(const struct proctree *tree, const struct process *process)
{
    for (;;) {
        pid_t pid = process->read_ns == tree->pass.now_ns ? process->earlier_parent_pid
                                                          : process->view.parent_pid;
        if (pid == tree->self) {
            return true;
        }
        struct process *parent = tree_find_parent(tree, process, pid);
        if (!parent || parent->presence == HIDDEN) {
            return !parent && tree->is_attached; /* then its heir is no part of the job */
        }
        if (parent->may_inherit) {
            return true;
        }
        parent->may_inherit = true;
        process = parent;
    }
}

/* An heir is read before its descendants, which may have ended since, so it is read once more. */
static void add_heir(struct pass *pass, struct process *heir, struct balance *balance)
{
    struct process_counters now = {heir->view.own, heir->view.children};
    struct process_counters before = process_before_pass(heir, pass);
    balance->knows_heirs &= process_peek(heir, pass, &now, &balance->knows_io) != HIDDEN;
    struct usage gain = usage_excess(&now.children, &before.children);
    struct usage own_gain = usage_excess(&now.own, &before.own);
    usage_set_io(&gain, usage_io(&own_gain));
    gain.user_ns +=
        gain.minor_faults ? 2 * pass->tick_ns : 0; /* stat cuts both times to whole ticks */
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

static bool is_notable(const struct usage *usage)
{
    return usage->user_ns + usage->system_ns >= NOTABLE_CPU_NS ||
           usage->read_chars + usage->written_chars >= NOTABLE_IO_BYTES;
}

static void add_vanished(struct proctree *tree, const struct process *process,
                         struct balance *balance)
{
    struct process_counters last = process_before_pass(process, &tree->pass);
    usage_add(&last.own, &last.children);
    usage_add(&balance->vanished, &last.own);
    balance->knows_heirs &= mark_heirs(tree, process);
    if (process->is_nested && process->view.alive && !process->may_inherit) {
        balance->nested_leaves++;
        if (is_notable(&last.own)) {
            balance->least_faults = u64_min(balance->least_faults, last.own.minor_faults);
        }
    }
}

/* Other work that ended in the same interval can make up for a loss and hide it. That is likely
 * enough to report if a namespace ended with several busy processes, and the heirs gained too much
 * to account for each. */
static bool may_hide_a_loss(const struct balance *balance)
{
    uint64_t surplus = u64_excess(balance->inherited.minor_faults, balance->vanished.minor_faults);
    return balance->nested_leaves > 1 && surplus >= balance->least_faults / 4;
}

void tree_recover_lost(struct proctree *tree)
{
    bool is_due = false;
    bool namespace_ended = tree->has_reaped_init;
    for (size_t i = 0; i < tree->count; i++) {
        const struct process *process = tree->processes[i];
        is_due |= process->has_unknown_heir;
        namespace_ended |=
            process->is_init && (process->presence != PRESENT || process->view.vm_bytes == 0);
    }
    if (!is_due && !namespace_ended) {
        return;
    }
    struct balance balance = {.inherited = tree->newly_ended,
                              .least_faults = UINT64_MAX,
                              .knows_heirs = true,
                              .knows_io = tree->pass.has_io && !tree->lost_io};
    for (size_t i = tree->count; i-- > 0;) {
        struct process *process = tree->processes[i];
        if (process->presence == GONE && process->was_present) {
            add_vanished(tree, process, &balance);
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
    tree->may_have_lost |= namespace_ended && may_hide_a_loss(&balance);
}
