#include "fake_kernel.h"

#include "../../src/sources/tree/tree.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define TICK_NS (10 * NS_PER_MS)
#define PF_FORKNOEXEC 0x40

struct fake_kernel fake;

/* An open file names a task, not a pid, so it never follows a pid that is used again. */
static struct open_file {
    struct fake_task *task;
    struct file_name file;
} files[FAKE_TASKS_MAX];

struct fake_task *fake_find(pid_t pid)
{
    for (struct fake_task *task = fake.tasks; task < fake.tasks + fake.count; task++) {
        if (task->state != FAKE_GONE && (task->pid == pid || task->worker_tid == pid)) {
            return task;
        }
    }
    return NULL;
}

struct fake_task *fake_fork(struct fake_task *parent, pid_t pid)
{
    cr_assert(fake.count < FAKE_TASKS_MAX && !fake_find(pid));
    fake.now_ns += TICK_NS;
    fake.tasks[fake.count] =
        (struct fake_task){.pid = pid, .parent = parent, .start_ticks = fake.now_ns / TICK_NS};
    return &fake.tasks[fake.count++];
}

void fake_work(struct fake_task *task, uint64_t units)
{
    struct usage work = {units * TICK_NS, 0,     units, units, units, units, units,
                         units,           units, units, units, units, 0,     0};
    usage_add(&task->own, &work);
    usage_add(&fake.truth, &work);
    if (task->worker_tid) {
        usage_add(&task->by_worker, &work);
    }
}

static void become_zombie(struct fake_task *task)
{
    bool is_discarded = task->parent->ignores_sigchld || task->parent->waits_for_none;
    task->state = is_discarded ? FAKE_GONE : FAKE_ZOMBIE;
}

static bool descends_from(const struct fake_task *task, const struct fake_task *ancestor)
{
    return task->parent && (task->parent == ancestor || descends_from(task->parent, ancestor));
}

/* The kernel kills what still runs in the namespace, and keeps no account of it. */
static void end_namespace(struct fake_task *init)
{
    for (struct fake_task *task = fake.tasks; task < fake.tasks + fake.count; task++) {
        if (task->state == FAKE_ZOMBIE && task->parent == init) {
            fake_reap(task);
        } else if (descends_from(task, init)) {
            task->state = FAKE_GONE;
        }
    }
}

void fake_exit(struct fake_task *task)
{
    if (task->is_init) {
        end_namespace(task);
    }
    struct fake_task *heir = task->parent;
    while (!heir->is_subreaper) {
        heir = heir->parent;
    }
    for (struct fake_task *child = fake.tasks; child < fake.tasks + fake.count; child++) {
        if (child->parent == task && child->state != FAKE_GONE) {
            child->parent = heir;
            child->was_adopted = true;
            if (child->state == FAKE_ZOMBIE) {
                become_zombie(child);
            }
        }
    }
    task->worker_tid = 0;
    task->in_vfork = false;
    become_zombie(task);
}

static struct usage whole_usage(const struct fake_task *task)
{
    struct usage all = task->own;
    usage_add(&all, &task->reaped);
    return all;
}

struct rusage fake_reap(struct fake_task *task)
{
    cr_assert_eq(task->state, FAKE_ZOMBIE);
    struct usage all = whole_usage(task);
    usage_add(&task->parent->reaped, &all);
    task->state = FAKE_GONE;
    return (struct rusage){
        .ru_utime = {(time_t)(all.user_ns / NS_PER_S), (long)(all.user_ns % NS_PER_S / NS_PER_US)},
        .ru_majflt = (long)all.major_faults,
        .ru_minflt = (long)all.minor_faults,
        .ru_nvcsw = (long)all.voluntary_switches,
        .ru_nivcsw = (long)all.involuntary_switches,
        .ru_maxrss = (long)task->rss_kb};
}

static void let_the_job_move(void)
{
    fake.calls++;
    if (fake.before_call) {
        fake.before_call();
    }
}

static bool has_memory(const struct fake_task *task, pid_t tid)
{
    return task->state == FAKE_ALIVE && (tid != task->pid || !task->leader_left);
}

static char state_of(const struct fake_task *task, pid_t tid)
{
    for (const struct fake_task *child = fake.tasks; child < fake.tasks + fake.count; child++) {
        if (child->parent == task && child->in_vfork) {
            return 'D';
        }
    }
    if (!has_memory(task, tid)) {
        return 'Z';
    }
    return task->is_running ? 'R' : 'S';
}

static uint64_t units_of_thread(const struct fake_task *task, pid_t tid)
{
    uint64_t by_worker = task->by_worker.minor_faults;
    return tid == task->pid ? task->own.minor_faults - by_worker : by_worker;
}

static void print_stat(struct text *out, const struct fake_task *task)
{
    text_printf(out, "%d (job) %c %d 0 0 0 -1 %d", task->pid, state_of(task, task->pid),
                task->parent ? task->parent->pid : 0, task->execed ? 0 : PF_FORKNOEXEC);
    text_printf(out, " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64,
                task->own.minor_faults + task->unticked_faults, task->reaped.minor_faults,
                task->own.major_faults, task->reaped.major_faults);
    text_printf(out, " %" PRIu64 " 0 %" PRIu64 " 0 20 0 %d 0 %" PRIu64, task->own.user_ns / TICK_NS,
                task->reaped.user_ns / TICK_NS, task->worker_tid ? 2 : 1, task->start_ticks);
    text_printf(out, " 0 %" PRIu64 " 0 0 0 %d\n", task->rss_kb / FAKE_ROUGH_KB * FAKE_ROUGH_KB / 4,
                1 + task->execed);
}

static bool is_nested(const struct fake_task *task)
{
    return task && (task->is_init || is_nested(task->parent));
}

static void print_status(struct text *out, const struct fake_task *task, pid_t tid)
{
    uint64_t kb = task->in_vfork ? task->parent->rss_kb : task->rss_kb;
    uint64_t units = units_of_thread(task, tid);
    text_printf(out, "Name:\tjob\nState:\t%c\n", state_of(task, tid));
    if (is_nested(task)) {
        text_printf(out, "NStgid:\t%d\t%d\n", task->pid, task->is_init ? 1 : 2);
    }
    if (has_memory(task, tid)) {
        text_printf(out, "VmSize: %" PRIu64 " kB\nVmHWM: %" PRIu64 " kB\nVmRSS: %" PRIu64 " kB\n",
                    2 * kb, u64_max(kb, task->peak_kb), kb);
        text_printf(out, "VmSwap: %" PRIu64 " kB\n", task->swap_kb);
    }
    text_printf(out, "SigIgn:\t%016x\n", (unsigned)task->ignores_sigchld << (SIGCHLD - 1));
    text_printf(out, "voluntary_ctxt_switches:\t%" PRIu64 "\n", units);
    text_printf(out, "nonvoluntary_ctxt_switches:\t%" PRIu64 "\n", units);
}

static void print_file(struct text *out, const struct fake_task *task, const char *name, pid_t tid)
{
    if (strcmp(name, "stat") == 0) {
        print_stat(out, task);
    } else if (strcmp(name, "status") == 0) {
        print_status(out, task, tid);
    } else if (strcmp(name, "schedstat") == 0) {
        uint64_t units = units_of_thread(task, tid);
        text_printf(out, "%" PRIu64 " %" PRIu64 " %" PRIu64, units * TICK_NS, units, 1 + units);
    } else if (strcmp(name, "io") == 0) {
        uint64_t bytes = whole_usage(task).read_chars + task->unticked_bytes;
        text_printf(out, "rchar: %" PRIu64 "\nwchar: %" PRIu64 "\n", bytes, bytes);
        text_add(out, "syscr: 0\nsyscw: 0\n");
        text_printf(out, "read_bytes: %" PRIu64 "\nwrite_bytes: %" PRIu64 "\n", bytes, bytes);
        text_printf(out, "cancelled_write_bytes: %" PRIu64 "\n", bytes);
    } else if (tid == (task->leader_left && task->worker_tid ? task->worker_tid : task->pid)) {
        for (const struct fake_task *child = fake.tasks; child < fake.tasks + fake.count; child++) {
            if (child->parent == task && child->state != FAKE_GONE) {
                text_printf(out, "%d ", child->pid);
            }
        }
    }
}

static int open_file(struct file_name file)
{
    let_the_job_move();
    if (fake.files_limit && fake.open_files >= fake.files_limit - 1) {
        return -EMFILE;
    }
    file.tid = file.tid ? file.tid : file.pid;
    struct fake_task *task = fake_find(file.pid);
    if (!task || task->hidden || fake_find(file.tid) != task ||
        (fake.lacks_children_files && strcmp(file.name, "children") == 0)) {
        return -ENOENT;
    }
    /* The files of a thread without memory belong to root. */
    if (strcmp(file.name, "io") == 0 && (task->undumpable || !has_memory(task, file.tid))) {
        return -EACCES;
    }
    int fd = 0;
    while (files[fd].task) {
        fd++;
    }
    files[fd] = (struct open_file){task, file};
    fake.open_files++;
    return fd;
}

static ssize_t read_file(int fd, char *buffer, size_t size, size_t offset)
{
    let_the_job_move();
    fake.reads++;
    const struct fake_task *task = files[fd].task;
    struct file_name file = files[fd].file;
    if (fake_find(file.tid) != task) {
        return -ESRCH;
    }
    if (task->undumpable && strcmp(file.name, "io") == 0) {
        return -EACCES;
    }
    if (fake.fails_status && strcmp(file.name, "status") == 0) {
        return -ENOMEM;
    }
    struct text text = {0};
    print_file(&text, task, file.name, file.tid);
    size_t length = u64_min(size, u64_excess(text.length, offset));
    if (length) {
        memcpy(buffer, text.data + offset, length);
    }
    text_free(&text);
    return (ssize_t)length;
}

static int close_file(int fd)
{
    fake.calls++;
    files[fd].task = NULL;
    fake.open_files--;
    return 0;
}

static void list(pid_t pid, void (*visit)(void *context, int id), void *context)
{
    for (const struct fake_task *task = fake.tasks; task < fake.tasks + fake.count; task++) {
        if (task->state != FAKE_GONE && !task->hidden && (!pid || task->pid == pid)) {
            visit(context, task->pid);
            if (pid && task->worker_tid) {
                visit(context, task->worker_tid);
            }
        }
    }
}

static uint64_t now_ns(void)
{
    return fake.now_ns;
}

/* No two tasks have quite the same time, and one that exits or waits has run a little. */
static uint64_t cpu_ns(pid_t pid, enum cpu_clock kind)
{
    (void)kind;
    let_the_job_move();
    const struct fake_task *task = fake_find(pid);
    if (!task) {
        return UINT64_MAX;
    }
    uint64_t moves = 0;
    for (const struct fake_task *child = fake.tasks; child < fake.tasks + fake.count; child++) {
        bool is_own = child->parent == task && (!child->was_adopted || child->state == FAKE_GONE);
        moves += is_own && !task->is_running ? 1 + (child->state == FAKE_GONE) : 0;
    }
    return task->own.user_ns + (uint64_t)(task - fake.tasks) + moves + task->state;
}

static long compare_memory(pid_t a, pid_t b)
{
    const struct fake_task *child = fake_find(a);
    if (fake.lacks_kcmp || !child || !fake_find(b)) {
        return -1;
    }
    return !child->in_vfork;
}

static bool read_reaped_io(struct procfs_io *io)
{
    uint64_t bytes = FAKE_TIMEM->reaped.read_chars;
    *io = (struct procfs_io){bytes, bytes, bytes, bytes, bytes, 0, 0};
    return true;
}

static bool yes(void)
{
    return true;
}

void fake_boot(void)
{
    static const struct kernel model = {yes,  yes,    open_file, read_file,      close_file,
                                        list, now_ns, cpu_ns,    compare_memory, read_reaped_io};
    tree_kernel = &model;
    memset(&fake, 0, sizeof fake);
    fake.now_ns = 100 * NS_PER_S;
    fake_fork(NULL, getpid())->is_subreaper = true;
    fake_fork(NULL, getpid() == 1 ? 2 : 1)->is_subreaper = true;
}
