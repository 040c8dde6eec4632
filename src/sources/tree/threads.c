#include "process.h"

#include "timem/base/array.h"
#include "timem/base/number.h"

#include <errno.h>
#include <string.h>

int children_read(struct pass *pass, int *fd, pid_t pid, pid_t tid, bool keep)
{
    int error = files_read(&pass->files, fd, (struct file_name){pid, tid, "children"}, keep);
    const char *cursor = pass->files.text.data;
    for (uint64_t child; !error && number_scan_u64(&cursor, &child);) {
        pass->found_child(pass, (pid_t)child, tid != pid && !strpbrk(cursor, "0123456789"));
    }
    return error;
}

static void close_files(struct thread *thread, struct files *files)
{
    files_close(files, &thread->schedstat_fd);
    files_close(files, &thread->status_fd);
    files_close(files, &thread->children_fd);
}

void threads_close_files(struct process *process, struct files *files)
{
    for (size_t i = 0; i < process->view.thread_count; i++) {
        close_files(&process->threads[i], files);
    }
}

static void add_thread(void *context, int tid)
{
    struct process *process = context;
    size_t count = process->view.thread_count;
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (process->threads[middle].view.tid < tid) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if ((low < count && process->threads[low].view.tid == tid) ||
        !ARRAY_RESERVE(process->threads, process->thread_capacity, count + 1)) {
        return;
    }
    struct thread *thread = &process->threads[low];
    memmove(thread + 1, thread, (count - low) * sizeof *thread);
    *thread =
        (struct thread){.view = {.pid = process->view.pid, .tid = tid, .cpu_ns = VALUE_UNKNOWN},
                        .schedstat_fd = -1,
                        .status_fd = -1,
                        .children_fd = -1};
    process->view.thread_count++;
}

static void list_threads(struct process *process)
{
    if (process->stat.threads == 1) {
        add_thread(process, process->view.pid);
    } else {
        tree_kernel->list(process->view.pid, add_thread, process);
    }
}

/* Reads schedstat, the cheapest of a thread's files. Returns whether the thread may have run since
 * it was last read. */
static bool read_schedstat(struct process *process, struct thread *thread, struct pass *pass)
{
    struct procfs_schedstat now;
    struct file_name file = {process->view.pid, thread->view.tid, "schedstat"};
    if (files_read(&pass->files, &thread->schedstat_fd, file, process->keeps_files) != 0 ||
        !procfs_parse_schedstat(pass->files.text.data, &now) || now.turns == 0) {
        return true;
    }
    bool ran = now.turns != thread->turns || now.cpu_ns != thread->view.cpu_ns;
    thread->turns = now.turns;
    thread->view.cpu_ns = now.cpu_ns;
    thread->view.runqueue_wait_ns = now.wait_ns;
    return ran;
}

static int load_status(struct process *process, struct thread *thread, struct pass *pass, bool keep,
                       struct procfs_status *status)
{
    struct file_name file = {process->view.pid, thread->view.tid, "status"};
    int error = files_read(&pass->files, &thread->status_fd, file, keep);
    return error || procfs_parse_status(pass->files.text.data, status) ? error : -EINVAL;
}

static void read_children(struct process *process, struct thread *thread, struct pass *pass,
                          bool keep)
{
    int error =
        children_read(pass, &thread->children_fd, process->view.pid, thread->view.tid, keep);
    process->has_had_children |= error || pass->files.text.length > 0;
}

/* Returns whether the status told of the process's memory. */
static bool read_status(struct process *process, struct thread *thread, struct pass *pass)
{
    struct process_view *view = &process->view;
    struct procfs_status status;
    bool keep = process->keeps_files && (thread->view.state || view->thread_count == 1);
    int error = load_status(process, thread, pass, keep, &status);
    if (error) {
        thread->ended = error == -ESRCH || error == -ENOENT;
        process->memory_ns = 0;
        return false;
    }
    thread->view.reread = true;
    thread->view.state = status.state;
    thread->voluntary_switches = status.voluntary_switches;
    thread->involuntary_switches = status.involuntary_switches;
    process->is_nested = status.inner_pid != 0;
    process->is_init = status.inner_pid == 1;
    if (status.has_memory) {
        /* Believe this only of a live process: the init of a pid namespace ignores SIGCHLD on its
         * way out. */
        process->ignores_sigchld = status.ignores_sigchld;
        view->rss_bytes = status.rss_bytes;
        view->vm_bytes = status.vm_bytes;
        view->memory = status.memory;
        process->memory_ns = pass->now_ns;
        bool is_new_peak = status.peak_rss_bytes > process->baseline_peak_bytes;
        view->peak_rss_bytes =
            u64_max(view->peak_rss_bytes, is_new_peak ? status.peak_rss_bytes : status.rss_bytes);
    }
    read_children(process, thread, pass, keep);
    return status.has_memory;
}

static bool is_unchanged(const struct procfs_status *now, const struct process *process)
{
    const struct process_view *view = &process->view;
    return now->state == process->threads->view.state && now->vm_bytes == view->vm_bytes &&
           now->rss_bytes == view->rss_bytes &&
           now->peak_rss_bytes <= u64_max(view->peak_rss_bytes, process->baseline_peak_bytes) &&
           memcmp(&now->memory, &view->memory, sizeof now->memory) == 0;
}

/* Other processes can change a sleeping one's memory, stop sharing it, or wake it. It can adopt
 * only its own descendants, unless it is the init of a pid namespace. */
bool process_is_as_last_read(struct process *process, struct pass *pass)
{
    const struct process_view *view = &process->view;
    struct procfs_status now;
    bool is_same = view->alive && view->thread_count == 1 && !process->has_had_children &&
                   !process->is_init && !view->shares_memory &&
                   load_status(process, process->threads, pass, process->keeps_files, &now) == 0 &&
                   is_unchanged(&now, process);
    process->memory_ns = is_same ? pass->now_ns : 0;
    return is_same;
}

static void add_counts(struct turn_counts *sum, const struct thread *thread)
{
    sum->voluntary_switches += thread->voluntary_switches;
    sum->involuntary_switches += thread->involuntary_switches;
    sum->runqueue_wait_ns += thread->view.runqueue_wait_ns;
}

static void count_state(struct process *process, struct thread_view *thread)
{
    struct thread_states *states = &process->states;
    states->uninterruptible += thread->state == 'D';
    states->stopped += thread->state == 'T';
    if (thread->state != 'R') {
        return;
    }
    if (states->runnable++ == 0) {
        states->first_runnable = thread;
    } else {
        process->last_runnable->next_runnable = thread;
    }
    process->last_runnable = thread;
}

static void sum_threads(struct process *process)
{
    struct turn_counts sum = process->ended_threads;
    process->states = (struct thread_states){0};
    for (size_t i = 0; i < process->view.thread_count; i++) {
        add_counts(&sum, &process->threads[i]);
        count_state(process, &process->threads[i].view);
    }
    process->view.own.voluntary_switches = sum.voluntary_switches;
    process->view.own.involuntary_switches = sum.involuntary_switches;
    process->view.own.runqueue_wait_ns = sum.runqueue_wait_ns;
}

/* After an exec one of the ended threads may live on as the main one, so none is counted. */
static void remove_ended(struct process *process, struct files *files, bool has_execed)
{
    size_t kept = 0;
    for (size_t i = 0; i < process->view.thread_count; i++) {
        struct thread *thread = &process->threads[i];
        if (!thread->ended) {
            process->threads[kept++] = *thread;
            continue;
        }
        if (!has_execed) {
            add_counts(&process->ended_threads, thread);
        }
        close_files(thread, files);
        process->threads_changed = true;
    }
    process->view.thread_count = kept;
}

/* A thread's schedstat changes whenever it leaves a CPU, so until then its state and its switches
 * need no rereading. Its memory and its children can change at any time. */
bool threads_read(struct process *process, struct pass *pass, enum change change)
{
    if (process->threads_changed || process->stat.threads != process->view.thread_count) {
        list_threads(process);
        process->threads_changed = false;
    }
    bool has_changed = change != NO_CHANGE;
    bool knows_memory = !has_changed;
    if (!knows_memory) {
        process->view.rss_bytes = process->view.vm_bytes = 0;
        process->view.memory = (struct procfs_memory){0};
        process->memory_ns = 0;
    }
    for (size_t i = 0; i < process->view.thread_count; i++) {
        struct thread *thread = &process->threads[i];
        bool runs = thread->view.state == 'R';
        thread->view.reread = false;
        if (read_schedstat(process, thread, pass) || (runs && has_changed) || !knows_memory) {
            knows_memory |= read_status(process, thread, pass);
        } else if (runs || i == 0) {
            read_children(process, thread, pass, process->keeps_files);
        }
    }
    remove_ended(process, &pass->files, change == HAS_EXECED);
    sum_threads(process);
    process->was_running = process->states.runnable > 0;
    return process->view.thread_count > 0;
}

/* Linux hands an orphan to the oldest thread that is alive: the main one, unless that has left. */
void threads_read_adopted(struct process *process, struct pass *pass)
{
    pid_t pid = process->view.pid;
    for (size_t i = 0; i < process->view.thread_count; i++) {
        struct thread *thread = &process->threads[i];
        if (thread->view.tid == pid || process->stat.state == 'Z') {
            read_children(process, thread, pass, process->keeps_files);
        }
    }
}

void threads_read_last(struct process *process, struct pass *pass)
{
    add_thread(process, process->view.pid);
    for (size_t i = 0; i < process->view.thread_count; i++) {
        if (process->threads[i].view.tid == process->view.pid) {
            read_schedstat(process, &process->threads[i], pass);
        }
    }
    sum_threads(process);
}

bool process_has_schedstat(const struct process *process)
{
    return process->view.thread_count > 0 && process->threads[0].view.cpu_ns != VALUE_UNKNOWN;
}
