/* A reaped child's counters move into its parent's. Because parents are read before their children,
 * a child that is reaped during a pass is missed for that pass, and never counted twice. */
#include "tree.h"

#include "timem/base/array.h"
#include "timem/base/clock.h"
#include "timem/base/helper.h"
#include "timem/base/number.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* A running process's CPU clock moves only at scheduler ticks, which are up to 10 ms apart. */
#define RECENTLY_ACTIVE_NS (20 * NS_PER_MS)

/* Memory can change while a process sleeps, so sleepers are reread in turn, within these bounds. */
#define REFRESH_MIN_NS (100 * NS_PER_MS)
#define REFRESH_MAX_NS (10 * NS_PER_S)

#define SUSPICION_INTERVAL_NS NS_PER_S

static struct process *find(const struct proctree *tree, pid_t pid)
{
    return idmap_get(&tree->by_pid, (uint64_t)pid);
}

static struct process *parent_of(const struct proctree *tree, const struct process *child)
{
    return tree_find_parent(tree, child, child->view.parent_pid);
}

static void adopt(struct pass *pass, pid_t pid)
{
    struct proctree *tree = (struct proctree *)pass;
    if (find(tree, pid) || pid == tree->self) {
        return;
    }
    struct process *process = process_create(pid, tree->is_attached);
    if (!process || !ARRAY_RESERVE(tree->processes, tree->capacity, tree->count + 1) ||
        !idmap_put(&tree->by_pid, (uint64_t)pid, process)) {
        free(process);
        tree->out_of_memory = true;
        return;
    }
    tree->processes[tree->count++] = process;
}

/* The signal helpers of a timem within the job hide their figures, which would make totals null. */
static void adopt_child(struct pass *pass, pid_t pid, bool may_be_helper)
{
    struct procfs_stat stat;
    if (!may_be_helper || find((struct proctree *)pass, pid) ||
        !files_read_stat(&pass->files, pid, &stat) || !helper_is_of_relay(stat.name)) {
        adopt(pass, pid);
    }
}

struct proctree *tree_create(void)
{
    struct proctree *tree = calloc(1, sizeof *tree);
    if (!tree) {
        return NULL;
    }
    tree->self = getpid();
    tree->own_children_fd = -1;
    tree->has_children_files = true;
    tree->pass.tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    tree->pass.found_child = adopt_child;
    return tree;
}

void proctree_start(struct proctree *tree, pid_t command)
{
    files_init(&tree->pass.files);
    adopt(&tree->pass, command);
    if (tree->count > 0) {
        tree->processes[0]->keeps_files = true;
    }
    tree->has_proc = tree_kernel->has_proc();
    tree->pass.has_io = tree->has_proc && tree_kernel->counts_io();
}

void proctree_destroy(struct proctree *tree)
{
    if (!tree) {
        return;
    }
    for (size_t i = 0; i < tree->count; i++) {
        process_destroy(tree->processes[i], &tree->pass.files);
    }
    files_close(&tree->pass.files, &tree->own_children_fd);
    files_free(&tree->pass.files);
    idmap_free(&tree->by_pid, NULL);
    free(tree->processes);
    free(tree);
}

/* Between a vfork and its exec, a child shows its parent's memory, which must count only once. */
static void check_shared_memory(struct proctree *tree, struct process *child)
{
    struct process *parent = parent_of(tree, child);
    bool was_shared = child->view.shares_memory;
    child->view.shares_memory = false;
    if (!parent || !child->stat.never_execed || child->has_own_memory) {
        return;
    }
    /* A parent waits for its vfork in uninterruptible sleep. */
    bool parent_waits = parent->stat.state == 'D';
    bool same_size = child->view.vm_bytes == parent->view.vm_bytes;
    long order = tree_kernel->compare_memory(child->view.pid, parent->view.pid);
    child->view.shares_memory =
        order == 0 || (order < 0 && parent_waits && (same_size || was_shared));
    child->has_own_memory = order > 0;
    if (child->view.shares_memory && child->view.vm_bytes > 0) {
        parent->view.rss_bytes = child->view.rss_bytes;
        parent->view.vm_bytes = child->view.vm_bytes;
        parent->view.memory = child->view.memory;
    } else if (child->has_own_memory && (same_size || parent_waits)) {
        /* It may have exec'd since it was read. */
        process_read(child, &tree->pass, process_cpu_clock(child->view.pid));
    }
}

static bool has_ended_or_reaped(const struct process *process)
{
    return process->presence != PRESENT || !process->view.alive ||
           process->view.children.minor_faults != process->before.children.minor_faults;
}

/* A child that nobody waits for leaves no trace but the faults of its fork. Most faults are not
 * forks, so they prompt a search only now and then, unless the process is known not to wait. */
static bool may_have_forked(struct process *process, uint64_t now_ns)
{
    if (process->view.own.minor_faults == process->suspected_faults ||
        (!process->ignores_sigchld && now_ns < process->suspected_ns + SUSPICION_INTERVAL_NS)) {
        return false;
    }
    process->suspected_faults = process->view.own.minor_faults;
    process->suspected_ns = now_ns;
    return true;
}

/* Marks a process's ancestors for a look at their children. Any of them may be a subreaper or the
 * init of a pid namespace, and adopts without waking. */
static void expect_adoptions(struct proctree *tree, const struct process *process)
{
    for (struct process *ancestor = parent_of(tree, process);
         ancestor && ancestor->may_adopt_ns != tree->pass.now_ns;
         ancestor = parent_of(tree, ancestor)) {
        ancestor->may_adopt_ns = tree->pass.now_ns;
        tree->awaits_adoptions = true;
    }
}

/* Rereads the children of the marked processes. One that this pass has already read waits for the
 * next, which may well read it anyway. */
static void read_adoptions(struct proctree *tree)
{
    tree->awaits_adoptions = false;
    for (size_t i = 0; i < tree->count; i++) {
        struct process *process = tree->processes[i];
        if (process->may_adopt_ns && process->read_ns == tree->pass.now_ns) {
            tree->awaits_adoptions = true;
        } else if (process->may_adopt_ns) {
            process->may_adopt_ns = 0;
            threads_read_adopted(process, &tree->pass);
        }
    }
}

static void visit(struct proctree *tree, struct process *process, bool forced, bool refresh)
{
    struct pass *pass = &tree->pass;
    const struct process *parent = parent_of(tree, process);
    bool is_new = process->stat.state == 0;
    uint64_t cpu_clock_ns = process_cpu_clock(process->view.pid);
    if (cpu_clock_ns != process->cpu_clock_ns || process->was_running) {
        process->active_ns = pass->now_ns;
        process->keeps_files |= !is_new && process->view.alive;
    }
    uint64_t idle_ns = pass->now_ns - process->active_ns;
    if (refresh && idle_ns > REFRESH_MAX_NS) {
        process_close_files(process, &pass->files);
    }

    /* A zombie's clock does not show that it is being reaped. */
    bool may_be_reaped = !process->view.alive && (!parent || parent->view.reread);
    bool was_orphaned = parent ? parent->presence == GONE || !parent->view.alive
                               : process->view.parent_pid != tree->self;
    process->view.reread = false;
    if (forced || was_orphaned || is_new || idle_ns < RECENTLY_ACTIVE_NS || may_be_reaped ||
        process->presence != PRESENT ||
        (refresh &&
         pass->now_ns - u64_max(process->read_ns, process->memory_ns) >= REFRESH_MIN_NS &&
         !process_is_as_last_read(process, pass))) {
        process_read(process, pass, cpu_clock_ns);
        if (process->presence == PRESENT) {
            check_shared_memory(tree, process);
        }
        if (is_new && tree->is_attached && process->presence == PRESENT) {
            baseline_check_newcomer(tree, process);
        }
        parent = parent_of(tree, process);
    }
    if (may_have_forked(process, pass->now_ns) ||
        (process->read_ns == pass->now_ns && has_ended_or_reaped(process))) {
        expect_adoptions(tree, process);
        tree->may_have_orphans |= process->read_ns == pass->now_ns && has_ended_or_reaped(process);
    }
    if (process->presence == PRESENT) {
        process->parent_reaped_faults = parent ? parent->view.children.minor_faults : 0;
    }
}

/* Whether a parent is sure to have outlived its child; otherwise a subreaper may be the heir. */
static bool has_outlived(struct files *files, const struct process *parent, struct procfs_stat *now)
{
    return parent && parent->presence == PRESENT && files_read_stat(files, parent->view.pid, now) &&
           now->state != 'X' && now->threads > (now->state == 'Z') &&
           now->start_ticks == parent->stat.start_ticks;
}

static void add_switches(struct usage *sum, const struct usage *part)
{
    sum->voluntary_switches += part->voluntary_switches;
    sum->involuntary_switches += part->involuntary_switches;
}

/* The kernel throws a child's counters away if its parent ignores SIGCHLD or sets SA_NOCLDWAIT.
 * /proc does not show that flag, but it shows the missing faults. It never shows a child's waits or
 * switches in the parent; the switches come back, exactly, when we reap. */
static void account_for_gone(struct proctree *tree, struct process *process)
{
    struct process *parent = parent_of(tree, process);
    struct usage all = process->view.own;
    usage_add(&all, &process->view.children);
    struct procfs_stat now;
    if (!has_outlived(&tree->pass.files, parent, &now)) {
        process->has_unknown_heir = true;
        if (!tree->has_reaped) {
            add_switches(&tree->stray_switches, &all);
        }
    } else if (now.children_minor_faults < process->parent_reaped_faults + all.minor_faults) {
        usage_add(&tree->ended, &all);
        usage_add(&tree->newly_ended, &all);
        tree->saw_lost = true;
        return;
    } else {
        add_switches(&parent->view.children, &all);
        if (tree->is_attached) {
            baseline_pass_on(process, parent);
        }
    }
    tree->ended.runqueue_wait_ns += all.runqueue_wait_ns;
}

static void remove_gone(struct proctree *tree)
{
    size_t kept = 0;
    for (size_t i = 0; i < tree->count; i++) {
        struct process *process = tree->processes[i];
        if (process->presence == GONE) {
            if (find(tree, process->view.pid) == process) {
                idmap_take(&tree->by_pid, (uint64_t)process->view.pid);
            }
            process_destroy(process, &tree->pass.files);
        } else {
            tree->processes[kept++] = process;
        }
    }
    tree->count = kept;
}

static void adopt_if_ours(void *context, int pid)
{
    struct proctree *tree = context;
    struct procfs_stat stat;
    if (!find(tree, pid) && !helper_is_own(pid) && files_read_stat(&tree->pass.files, pid, &stat) &&
        !helper_is_of_relay(stat.name) &&
        ((stat.parent == tree->self && !tree->is_attached) || find(tree, stat.parent))) {
        adopt(&tree->pass, pid);
    }
}

/* Reads timem's own children. When timem is attached they are not the job's, and the read only
 * shows whether the kernel has such files. */
static int read_own_children(struct proctree *tree)
{
    struct file_name file = {tree->self, tree->self, "children"};
    return tree->is_attached
               ? files_read(&tree->pass.files, &tree->own_children_fd, file, true)
               : children_read(&tree->pass, &tree->own_children_fd, file.pid, file.tid, true);
}

static void adopt_orphans(struct proctree *tree)
{
    /* An orphan needs a fork and an exit, and this pass would have seen one of them. */
    bool is_still =
        tree->count > 0 && tree->pass.found_unchanged == tree->count && !tree->has_reaped;
    if (tree->has_children_files && !is_still) {
        tree->has_children_files = read_own_children(tree) != -ENOENT;
    }
    if (!tree->has_children_files) {
        tree_kernel->list(0, adopt_if_ours, tree);
    } else if (tree->awaits_adoptions) {
        read_adoptions(tree);
    }
}

/* Closes the kept descriptors after a shortage. They are kept only for speed, and other code may
 * need more than was left for it. */
static void stop_keeping_files(struct proctree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        process_close_files(tree->processes[i], &tree->pass.files);
    }
    files_close(&tree->pass.files, &tree->own_children_fd);
    tree->pass.files.spare_fds = 0;
}

static void settle_gone(struct proctree *tree)
{
    for (size_t i = tree->count; i-- > 0;) {
        if (tree->processes[i]->presence == GONE) {
            account_for_gone(tree, tree->processes[i]);
        }
    }
    tree_recover_lost(tree);
    remove_gone(tree);
}

void tree_walk(struct proctree *tree, bool read_all)
{
    uint64_t now = tree_kernel->now_ns();
    uint64_t elapsed = u64_min(now - tree->pass.now_ns, REFRESH_MAX_NS);
    size_t refresh_first = tree->refresh_cursor < tree->count ? tree->refresh_cursor : 0;
    size_t refresh_count = 1 + tree->count * elapsed / REFRESH_MAX_NS;
    tree->refresh_cursor = refresh_first + refresh_count;
    tree->pass.now_ns = now;
    tree->pass.found_unchanged = 0;
    if (tree->pass.files.shortage) {
        tree->pass.files.shortage = 0;
        stop_keeping_files(tree);
        read_all = true;
    }

    size_t next = 0;
    size_t gone = 0;
    /* Orphans are looked for last, when the parents that are gone have left them to us. */
    for (int round = 0; round < 2; round++) {
        if (round == 1) {
            adopt_orphans(tree);
        }
        for (; next < tree->count; next++) {
            struct process *process = tree->processes[next];
            visit(tree, process, read_all, next - refresh_first < refresh_count);
            gone += process->presence == GONE;
            if (process->pid_was_reused) {
                idmap_take(&tree->by_pid, (uint64_t)process->view.pid);
                adopt_if_ours(tree, process->view.pid);
            }
        }
    }
    if (gone > 0) {
        settle_gone(tree);
    }
    tree->newly_ended = (struct usage){0};
    tree->has_reaped = tree->has_reaped_init = false;
}

void proctree_before_reap(struct proctree *tree, pid_t pid)
{
    adopt(&tree->pass, pid);
    struct process *process = find(tree, pid);
    bool has_io = tree->has_proc && process && process_read_last(process, &tree->pass);
    tree->awaits_reaped_io =
        !has_io && tree->pass.has_io && tree_kernel->read_reaped_io(&tree->reaped_io_before);
    tree->prepared_pid = has_io || tree->awaits_reaped_io ? pid : 0;
}

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

/* Gives a reaped process's children its own parent, so that their line of ancestors stays whole
 * until they are read again. */
static void pass_on_children(struct proctree *tree, const struct process *parent)
{
    for (size_t i = 0; i < tree->count; i++) {
        struct process_view *view = &tree->processes[i]->view;
        view->parent_pid =
            view->parent_pid == parent->view.pid ? parent->view.parent_pid : view->parent_pid;
    }
}

void proctree_after_reap(struct proctree *tree, pid_t pid, const struct rusage *usage)
{
    struct usage exact = {
        .user_ns = timeval_ns(usage->ru_utime),
        .system_ns = timeval_ns(usage->ru_stime),
        .major_faults = (uint64_t)usage->ru_majflt,
        .minor_faults = (uint64_t)usage->ru_minflt,
        .voluntary_switches = (uint64_t)usage->ru_nvcsw,
        .involuntary_switches = (uint64_t)usage->ru_nivcsw,
    };
    tree->peak_rss_bytes = u64_max(tree->peak_rss_bytes, (uint64_t)usage->ru_maxrss * 1024);

    struct process *process = find(tree, pid);
    struct procfs_io after;
    bool is_prepared = tree->prepared_pid == pid;
    if (is_prepared && tree->awaits_reaped_io && tree_kernel->read_reaped_io(&after)) {
        usage_set_io(&exact, procfs_io_minus(after, tree->reaped_io_before));
    } else {
        tree->lost_io |= !is_prepared || tree->awaits_reaped_io;
        usage_set_io(&exact, process ? usage_io(&process->view.own) : (struct procfs_io){0});
    }
    struct usage seen = {0};
    if (process) {
        usage_add(&seen, &process->before.own);
        usage_add(&seen, &process->before.children);
        pass_on_children(tree, process);
        tree->has_reaped_init |= process->is_init;
        exact.runqueue_wait_ns = process->view.own.runqueue_wait_ns;
        tree->has_schedstat |= process_has_schedstat(process);
        process->presence = GONE;
        remove_gone(tree);
    }
    usage_add(&tree->ended, &exact);
    struct usage unseen = usage_excess(&exact, &seen);
    usage_add(&tree->newly_ended, &unseen);
    tree->stray_switches = (struct usage){0};
    tree->has_reaped = true;
}

const struct usage *proctree_usage(const struct proctree *tree)
{
    return &tree->since_start;
}

size_t proctree_count(const struct proctree *tree)
{
    return tree->count;
}

const struct process_view *proctree_process(const struct proctree *tree, size_t index)
{
    return &tree->processes[index]->view;
}

const struct process_view *proctree_find(const struct proctree *tree, pid_t pid)
{
    const struct process *process = find(tree, pid);
    return process ? &process->view : NULL;
}

const struct thread_view *proctree_thread(const struct process_view *process, size_t index)
{
    return &((const struct process *)process)->threads[index].view;
}
