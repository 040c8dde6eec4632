#include "timem/sources/perf_job.h"

#include "timem/sources/thread_list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#define ATTEMPTS 20

/* These are global, since one timem measures one job. */
static pid_t running_pid;
static bool may_lack_threads;

void perf_job_set_running(pid_t pid)
{
    running_pid = pid;
}

void perf_job_enable(void)
{
    prctl(PR_TASK_PERF_EVENTS_ENABLE, 0, 0, 0, 0);
}

pid_t perf_job_running(pid_t pid)
{
    return pid == running_pid ? pid : 0;
}

bool perf_job_may_lack_threads(void)
{
    return may_lack_threads;
}

/* Threads that have just ended or are closed to us, as a set-user-ID program's, are left out. */
static int open_on(struct perf_job *job, struct perf_event_attr attr,
                   const struct thread_list *threads, int cpu)
{
    int refusal = -ESRCH;
    job->fds = calloc(threads->count + 1, sizeof *job->fds);
    if (!job->fds) {
        return -ENOMEM;
    }
    for (size_t i = 0; i < threads->count; i++) {
        int fd = perf_open(&attr, threads->tids[i], cpu, -1);
        if (fd >= 0) {
            job->fds[job->count++] = fd;
        } else if (fd == -EACCES || fd == -EPERM) {
            refusal = fd;
        } else if (fd != -ESRCH) {
            return fd;
        }
    }
    return job->count > 0 ? 0 : refusal;
}

/* A thread that starts while the event is being opened may or may not inherit it, and a second
 * event would count it twice. So everything is opened afresh until no thread has started
 * meanwhile. */
static int open_on_running(struct perf_job *job, struct perf_event_attr attr, pid_t pid, int cpu)
{
    attr.enable_on_exec = 0;
    struct thread_list threads;
    int error = thread_list_read(&threads, pid) ? 0 : -ENOMEM;
    bool is_whole = false;
    for (int attempt = 0; !error && !is_whole && attempt < ATTEMPTS; attempt++) {
        perf_job_close(job);
        error = open_on(job, attr, &threads, cpu);
        struct thread_list after;
        is_whole = thread_list_read(&after, pid) && thread_list_contains(&threads, &after);
        thread_list_free(&threads);
        threads = after;
    }
    thread_list_free(&threads);
    may_lack_threads |= !error && !is_whole;
    return error;
}

int perf_job_open(struct perf_job *job, const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    *job = (struct perf_job){0};
    int error = perf_job_running(pid)
                    ? open_on_running(job, *attr, pid, cpu)
                    : open_on(job, *attr, &(struct thread_list){.tids = &pid, .count = 1}, cpu);
    if (error) {
        perf_job_close(job);
    }
    return error;
}

void perf_job_close(struct perf_job *job)
{
    while (job->count > 0) {
        close(job->fds[--job->count]);
    }
    free(job->fds);
    job->fds = NULL;
}

int perf_job_open_clock(struct perf_job *job, pid_t pid, int cpu)
{
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .inherit = 1,
        .disabled = 1,
        .enable_on_exec = 1,
        .exclude_kernel = 1, /* a clock runs in both modes all the same */
        .exclude_hv = 1,
    };
    return perf_job_open(job, &attr, pid, cpu);
}

bool perf_job_read(const struct perf_job *job, uint64_t *sums, size_t count)
{
    const size_t size = count * sizeof *sums;
    memset(sums, 0, size);
    for (size_t i = 0; i < job->count; i++) {
        uint64_t values[PERF_JOB_VALUES_MAX];
        if (size > sizeof values || read(job->fds[i], values, size) != (ssize_t)size) {
            return false;
        }
        for (size_t k = 0; k < count; k++) {
            sums[k] += values[k];
        }
    }
    return true;
}

int perf_job_ioctl(const struct perf_job *job, unsigned long request, int argument)
{
    int error = 0;
    for (size_t i = 0; i < job->count; i++) {
        error = ioctl(job->fds[i], request, argument) == 0 ? error : -errno;
    }
    return error;
}
