#include "process.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* For this long, an unchanged stat is taken to mean unchanged memory, though stat gives that only
 * roughly. */
#define VOUCHED_NS (10 * NS_PER_MS)

uint64_t process_cpu_clock(pid_t pid)
{
    return tree_kernel->cpu_ns(pid, EXACT_TOTAL);
}

struct process *process_create(pid_t pid, bool predates_attach)
{
    struct process *process =
        calloc(1, sizeof *process + predates_attach * sizeof *process->baseline);
    if (process) {
        process->view.pid = pid;
        process->stat_fd = process->io_fd = -1;
    }
    return process;
}

void process_close_files(struct process *process, struct files *files)
{
    files_close(files, &process->stat_fd);
    files_close(files, &process->io_fd);
    threads_close_files(process, files);
    process->keeps_files = false;
}

void process_destroy(struct process *process, struct files *files)
{
    process_close_files(process, files);
    free(process->threads);
    free(process);
}

/* stat's times move in 10 ms steps, and the exact clock does not tell user from system time. The
 * kernel divides the exact time in the ratio of its own samples; so do we, within stat's bounds. */
static void divide_cpu_time(struct process *process, uint64_t exact_ns, uint64_t tick_ns)
{
    struct usage *own = &process->view.own;
    uint64_t stat_user = process->stat.user_ticks * tick_ns;
    uint64_t stat_system = process->stat.system_ticks * tick_ns;
    /* Stay below the final figures, each of which wait4 cuts to whole microseconds. */
    uint64_t total = u64_excess(exact_ns / NS_PER_US, 1) * NS_PER_US;
    total = u64_max(total, u64_max(stat_user + stat_system, own->user_ns + own->system_ns));

    uint64_t sampled = tree_kernel->cpu_ns(process->view.pid, SAMPLED_TOTAL);
    if (sampled != process->sampled_ns) {
        process->sampled_ns = sampled;
        process->sampled_user_ns = tree_kernel->cpu_ns(process->view.pid, SAMPLED_USER);
    }
    uint64_t sampled_system = u64_excess(sampled, process->sampled_user_ns);
    uint64_t system =
        sampled_system ? (uint64_t)((double)total * (double)sampled_system / (double)sampled) : 0;
    system = u64_max(system, u64_max(stat_system, u64_excess(total, stat_user + tick_ns)));
    system = u64_min(system, u64_min(stat_system + tick_ns, total - stat_user));
    system = u64_min(u64_max(system, own->system_ns), total - own->user_ns);
    own->system_ns = system;
    own->user_ns = total - system;
}

static void take_children(struct usage *children, const struct procfs_stat *stat, uint64_t tick_ns)
{
    children->minor_faults = stat->children_minor_faults;
    children->major_faults = stat->children_major_faults;
    children->user_ns = stat->children_user_ticks * tick_ns;
    children->system_ns = stat->children_system_ticks * tick_ns;
}

static void take_stat(struct process *process, const struct procfs_stat *stat, uint64_t tick_ns)
{
    struct process_view *view = &process->view;
    process->stat = *stat;
    memcpy(view->name, stat->name, sizeof view->name);
    view->parent_pid = stat->parent;
    view->start_ns = stat->start_ticks * tick_ns;
    /* When only the main thread has left, the state is Z and the process runs on. */
    process->live_threads = u64_excess(stat->threads, stat->state == 'Z');
    view->alive = process->live_threads > 0;
    view->own.minor_faults = stat->minor_faults;
    view->own.major_faults = stat->major_faults;
    take_children(&view->children, stat, tick_ns);
}

/* Once the main thread has left, its files belong to root. /proc/TID/io shows the whole process. */
static pid_t live_thread(const struct process *process)
{
    for (size_t i = 0; process->stat.state == 'Z' && i < process->view.thread_count; i++) {
        const struct thread_view *thread = &process->threads[i].view;
        if (process->view.alive && thread->state != 'Z') {
            return thread->tid;
        }
    }
    return process->view.pid;
}

static int read_io(struct process *process, struct pass *pass, struct usage *own)
{
    struct procfs_io io;
    struct file_name file = {live_thread(process), 0, "io"};
    bool keep = process->keeps_files && file.pid == process->view.pid;
    int error = files_read(&pass->files, &process->io_fd, file, keep);
    if (error || !procfs_parse_io(pass->files.text.data, &io)) {
        return error ? error : -EINVAL;
    }
    usage_set_io(own, io);
    return 0;
}

static bool update_io(struct process *process, struct pass *pass)
{
    bool was_read = read_io(process, pass, &process->view.own) == 0;
    process->view.knows_io |= was_read;
    return was_read;
}

static enum presence read_stat(struct process *process, struct pass *pass, struct procfs_stat *stat)
{
    struct file_name file = {process->view.pid, 0, "stat"};
    int error = files_read(&pass->files, &process->stat_fd, file, process->keeps_files);
    if (error == -ESRCH) {
        return GONE;
    }
    if (error || !procfs_parse_stat(pass->files.text.data, stat)) {
        return process_cpu_clock(process->view.pid) == VALUE_UNKNOWN ? GONE : HIDDEN;
    }
    if (stat->state == 'X' || stat->threads == 0) {
        return BEING_REAPED;
    }
    return process->stat.state && stat->start_ticks != process->stat.start_ticks ? GONE : PRESENT;
}

/* hidepid refuses to open a file, but one that is open can still be read. */
static bool has_become_hidden(struct process *process, struct pass *pass)
{
    struct procfs_stat stat;
    files_close(&pass->files, &process->stat_fd);
    return read_stat(process, pass, &stat) == HIDDEN;
}

/* Whether a denial of `io` is the process's doing. One that is exiting, or halfway through an
 * exec, denies it for a moment too. */
static bool is_really_denied(struct process *process, struct pass *pass)
{
    int fd = -1;
    struct procfs_status status;
    struct file_name file = {live_thread(process), 0, "status"};
    return !update_io(process, pass) && files_read(&pass->files, &fd, file, false) == 0 &&
           procfs_parse_status(pass->files.text.data, &status) && status.has_memory;
}

struct process_counters process_before_pass(const struct process *process, const struct pass *pass)
{
    return process->read_ns == pass->now_ns
               ? process->before
               : (struct process_counters){process->view.own, process->view.children};
}

enum presence process_peek(struct process *process, struct pass *pass, struct process_counters *now,
                           bool *knows_io)
{
    struct procfs_stat stat;
    enum presence presence = read_stat(process, pass, &stat);
    if (presence == PRESENT || (presence == BEING_REAPED && stat.threads > 0)) {
        take_children(&now->children, &stat, pass->tick_ns);
        *knows_io = *knows_io && read_io(process, pass, &now->own) == 0;
    }
    return presence;
}

/* Whether a process has changed or exec'd, going by its stat. It gains memory only by faults, and
 * cannot lose more than a few pages without a trace there. */
static enum change find_change(const struct process *process, const struct procfs_stat *now,
                               uint64_t now_ns)
{
    const struct procfs_stat *was = &process->stat;
    if (now->stack_start && now->stack_start != was->stack_start) {
        return HAS_EXECED;
    }
    bool is_same = now_ns < process->memory_ns + VOUCHED_NS && now->state == was->state &&
                   now->state != 'Z' && now->threads == was->threads &&
                   now->minor_faults == was->minor_faults &&
                   now->major_faults == was->major_faults &&
                   now->children_minor_faults == was->children_minor_faults &&
                   now->vm_bytes == was->vm_bytes && now->rough_rss_pages == was->rough_rss_pages;
    return is_same ? NO_CHANGE : SOME_CHANGE;
}

void process_read(struct process *process, struct pass *pass, uint64_t cpu_clock_ns)
{
    struct procfs_stat stat;
    bool is_first_read = process->read_ns != pass->now_ns;
    if (is_first_read) {
        process->before = process_before_pass(process, pass);
        process->earlier_parent_pid = process->view.parent_pid;
        process->was_present = process->presence == PRESENT;
    }
    process->read_ns = pass->now_ns;
    process->may_adopt_ns = 0;
    process->presence = cpu_clock_ns == VALUE_UNKNOWN ? GONE : read_stat(process, pass, &stat);
    process->pid_was_reused = process->presence == GONE && cpu_clock_ns != VALUE_UNKNOWN;
    if (process->presence != PRESENT) {
        process->view.knows_io &= process->presence != HIDDEN;
        return;
    }
    enum change change = find_change(process, &stat, pass->now_ns);
    process->baseline_peak_bytes = change == HAS_EXECED ? 0 : process->baseline_peak_bytes;
    take_stat(process, &stat, pass->tick_ns);
    if (cpu_clock_ns != process->cpu_clock_ns) {
        process->cpu_clock_ns = cpu_clock_ns;
        divide_cpu_time(process, cpu_clock_ns, pass->tick_ns);
    } else {
        pass->found_unchanged += change == NO_CHANGE && is_first_read;
    }
    process->view.reread = true;

    if (!threads_read(process, pass, change) && has_become_hidden(process, pass)) {
        process->presence = HIDDEN;
    }
    process->io_denied = pass->has_io && !update_io(process, pass) &&
                         (process->io_denied || is_really_denied(process, pass));
    process->view.knows_io &= !process->io_denied && process->presence != HIDDEN;
}

bool process_read_last(struct process *process, struct pass *pass)
{
    process->view.alive = false;
    process->before = (struct process_counters){process->view.own, process->view.children};
    threads_read_last(process, pass);
    return pass->has_io && update_io(process, pass);
}
