/* What to do at each kind of stop. ptrace(2) describes them. */
#include "timem/sources/tracer.h"

#include "timem/base/clock.h"
#include "tracees.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* The signal of a stop at a system call, under PTRACE_O_TRACESYSGOOD. */
#define CALL_TRAP (SIGTRAP | 0x80)

static int event_of(int status)
{
    return status >> 16;
}

static bool is_job_control_stop(int status)
{
    return event_of(status) == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
}

int stop_pending_signal(int status)
{
    return event_of(status) == 0 && WSTOPSIG(status) != CALL_TRAP ? WSTOPSIG(status) : 0;
}

bool stop_enters_call(const struct tracer *tracer, const struct tracee *tracee, int status)
{
    struct call_stop stop;
    return WSTOPSIG(status) == CALL_TRAP &&
           registers_read(&tracer->access, tracee->tid, tracee->in_call, &stop) && stop.is_entry;
}

static void free_tracee(void *pointer)
{
    struct tracee *tracee = pointer;
    if (tracee) {
        text_free(&tracee->call.file);
        text_free(&tracee->call.other_file);
    }
    free(tracee);
}

void tracees_free(struct tracer *tracer)
{
    idmap_free(&tracer->tracees, free_tracee);
}

static struct tracee *find(const struct tracer *tracer, pid_t tid)
{
    return idmap_get(&tracer->tracees, (uint64_t)tid);
}

static struct tracee *add(struct tracer *tracer, pid_t tid, const struct thread_status *ids)
{
    struct tracee *tracee = calloc(1, sizeof *tracee);
    if (!tracee || !idmap_put(&tracer->tracees, (uint64_t)tid, tracee)) {
        free(tracee);
        return NULL;
    }
    const struct tracee *parent = find(tracer, ids->parent_pid);
    tracee->tid = tid;
    tracee->pid = ids->pid;
    tracee->heap_end = parent ? parent->heap_end : 0;
    return tracee;
}

struct tracee *tracees_meet(struct tracer *tracer, pid_t tid)
{
    struct tracee *tracee = find(tracer, tid);
    if (tracee) {
        return tracee;
    }
    struct thread_status ids = {0};
    bool untraced = inspect_status(tid, &ids) == 0 && ids.tracer_pid == 0;
    return untraced ? NULL : add(tracer, tid, &ids);
}

static pid_t event_tid(pid_t tid)
{
    unsigned long message = 0;
    ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message);
    return (pid_t)message;
}

/* The new thread's own stops may have come first, and even its exit. */
void tracees_meet_offspring(struct tracer *tracer, pid_t tid, int status)
{
    int event = event_of(status);
    if (event != PTRACE_EVENT_FORK && event != PTRACE_EVENT_VFORK && event != PTRACE_EVENT_CLONE) {
        return;
    }
    pid_t child = event_tid(tid);
    struct thread_status ids;
    if (!find(tracer, child) && inspect_status(child, &ids) == 0 && ids.tracer_pid != 0) {
        add(tracer, child, &ids);
    }
}

void tracees_abandon_call(struct tracer *tracer, struct tracee *tracee)
{
    if (tracee->wanted && tracer->job_started) {
        call_log_add(&tracer->log, &tracee->call, NULL);
    }
    tracee->wanted = false;
}

static void forget(struct tracer *tracer, pid_t tid)
{
    struct tracee *tracee = idmap_take(&tracer->tracees, (uint64_t)tid);
    if (tracee) {
        tracees_abandon_call(tracer, tracee);
        free_tracee(tracee);
    }
    inspect_forget(&tracer->inspector, tid);
}

static void note_entry_time(struct tracee *tracee)
{
    tracee->call.entry_ns = clock_boot_ns();
    tracee->call.gap_ns = tracee->last_exit_ns ? tracee->call.entry_ns - tracee->last_exit_ns : 0;
}

static void enter_call(struct tracer *tracer, struct tracee *tracee, const struct call_stop *stop)
{
    tracees_abandon_call(tracer, tracee);
    struct call *call = &tracee->call;
    bool listed = !stop->is_32_bit && stop->number >= 0 && stop->number < CALL_NUMBER_LIMIT;
    call->entry = *stop;
    call->shape = listed ? tracer->shapes[stop->number] : (struct call_shape){0};
    tracee->wanted = listed ? tracer->filter.numbers[stop->number] : tracer->filter.others;
    if (!tracee->wanted) {
        return;
    }
    call->pid = tracee->pid;
    call->tid = tracee->tid;
    call->filter_epoch = tracer->filter_epoch;
    decode_entry(&tracer->inspector, call);
    note_entry_time(tracee);
    tracee->is_entering = true;
}

/* Follows brk even while it is filtered out, and returns where the heap ended before. */
static uint64_t move_heap_end(struct tracer *tracer, const struct tracee *tracee, int64_t result)
{
    struct tracee *first =
        tracee->call.shape.detail == DETAIL_BREAK ? find(tracer, tracee->pid) : NULL;
    if (!first || result < 0) {
        return 0;
    }
    uint64_t old_end = first->heap_end;
    first->heap_end = (uint64_t)result;
    return old_end;
}

static void leave_call(struct tracer *tracer, struct tracee *tracee, int64_t result)
{
    uint64_t old_heap_end = move_heap_end(tracer, tracee, result);
    if (tracee->wanted && tracer->job_started) {
        tracee->last_exit_ns = clock_boot_ns();
        decode_exit(&tracer->inspector, &tracee->call, result, old_heap_end);
        call_log_add(&tracer->log, &tracee->call,
                     &(struct call_ending){result, tracee->last_exit_ns});
    }
    tracee->wanted = false;
}

static void handle_call(struct tracer *tracer, struct tracee *tracee)
{
    struct call_stop stop;
    if (!registers_read(&tracer->access, tracee->tid, tracee->in_call, &stop)) {
        return;
    }
    tracee->in_call = stop.is_entry;
    if (stop.is_entry) {
        enter_call(tracer, tracee, &stop);
    } else {
        leave_call(tracer, tracee, stop.result);
    }
}

/* A thread that makes an exec takes the id of its process's first thread, which ends unreported. */
static void handle_exec(struct tracer *tracer, struct tracee *first)
{
    pid_t tid = first->tid;
    pid_t former_tid = event_tid(tid);
    struct tracee *former = former_tid == tid ? NULL : find(tracer, former_tid);
    if (former) {
        struct tracee ended = *first;
        *first = *former;
        *former = ended;
        first->tid = tid;
        forget(tracer, former_tid);
    }
    inspect_forget(&tracer->inspector, tid);
    first->heap_end = 0;
    tracer->job_started = true;
}

int tracer_handle(void *state, pid_t tid, int status)
{
    struct tracer *tracer = state;
    if (!WIFSTOPPED(status)) {
        if (!WIFCONTINUED(status)) {
            forget(tracer, tid);
        }
        return 0;
    }
    struct tracee *tracee = tracees_meet(tracer, tid);
    if (is_job_control_stop(status)) {
        ptrace(PTRACE_LISTEN, tid, NULL, NULL);
        return WSTOPSIG(status);
    }
    bool may_part = tracer->has_given_up && tracee && !stop_enters_call(tracer, tracee, status);
    if (tracee && WSTOPSIG(status) == CALL_TRAP) {
        handle_call(tracer, tracee);
    } else if (tracee && event_of(status) == PTRACE_EVENT_EXEC) {
        handle_exec(tracer, tracee);
    } else {
        tracees_meet_offspring(tracer, tid, status);
    }
    if (may_part) {
        ptrace(PTRACE_DETACH, tid, NULL, (long)stop_pending_signal(status));
        forget(tracer, tid);
    }
    return 0;
}

void tracer_resume(void *state, pid_t tid, int status)
{
    if (!WIFSTOPPED(status) || is_job_control_stop(status)) {
        return;
    }
    /* The time is taken again, to keep timem's work on other calls out of this one's latency. */
    struct tracee *tracee = find(state, tid);
    if (tracee && tracee->is_entering) {
        tracee->is_entering = false;
        note_entry_time(tracee);
    }
    /* If this fails the thread was let go, or killed and its exit is on the way. */
    ptrace(PTRACE_SYSCALL, tid, NULL, (long)stop_pending_signal(status));
}

bool tracer_set_filter(void *state, const char *list, struct text *error)
{
    struct tracer *tracer = state;
    struct filter filter;
    if (!filter_parse(&filter, list, tracer->shapes, error)) {
        return false;
    }
    tracer->filter_epoch += memcmp(&filter, &tracer->filter, sizeof filter) != 0;
    tracer->filter = filter;
    return true;
}
