/* Starts and ends the tracing. This file collects ptrace stops, but never an exit, which is left
 * for `supervise` to reap. */
#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/sources/tracer.h"
#include "tracees.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* The ptrace options. PTRACE_O_EXITKILL is left out, so that the job outlives timem. */
#define OPTIONS                                                                                    \
    (PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |      \
     PTRACE_O_TRACEEXEC)

#define YAMA_ADMIN_ONLY 2
#define DETACH_PATIENCE_NS (250 * NS_PER_MS)
#define DETACH_GRACE_NS (5 * NS_PER_MS)
#define DETACH_POLL_NS (100 * NS_PER_US)

enum finding {
    FOUND_NOTHING,
    FOUND_STOP,
    FOUND_END
};

static enum finding collect_stop(pid_t tid, int options, int *status)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)tid, &info, WSTOPPED | WEXITED | WNOWAIT | __WALL | options) != 0) {
        return errno == EINTR ? FOUND_NOTHING : FOUND_END;
    }
    if (info.si_pid != 0 && info.si_code != CLD_TRAPPED && info.si_code != CLD_STOPPED) {
        return FOUND_END;
    }
    info.si_pid = 0;
    if (waitid(P_PID, (id_t)tid, &info, WSTOPPED | WNOHANG | __WALL) != 0 || info.si_pid == 0) {
        return FOUND_NOTHING;
    }
    *status = W_STOPCODE(info.si_status);
    return FOUND_STOP;
}

static uint64_t yama_scope(void)
{
    char text[NUMBER_SIZE];
    const char *cursor = text;
    uint64_t scope = 0;
    fd_read_file("/proc/sys/kernel/yama/ptrace_scope", text, sizeof text);
    return number_scan_u64(&cursor, &scope) ? scope : 0;
}

static void explain_refusal(struct text *error, pid_t pid, int cause)
{
    text_printf(error, "ptrace failed (%s): ", strerror(cause));
    struct thread_status ids;
    uint64_t scope = yama_scope();
    if (inspect_status(pid, &ids) == 0 && ids.tracer_pid != 0) {
        text_printf(error, "process %d traces the command already", ids.tracer_pid);
    } else if (scope >= YAMA_ADMIN_ONLY) {
        text_printf(error, "kernel.yama.ptrace_scope is %d, and must be 0 or 1", (int)scope);
    } else if (prctl(PR_GET_DUMPABLE) != 1) {
        text_add(error, "timem is non-dumpable, as when its file is setuid or not readable");
    } else if (prctl(PR_GET_SECCOMP) > 0) {
        text_add(error, "a seccomp filter is in force, as in a container without SYS_PTRACE");
    } else {
        text_add(error, "look at kernel.yama.ptrace_scope, SELinux's deny_ptrace and AppArmor");
    }
}

bool attach_command(struct tracer *tracer, struct text *error)
{
    pid_t pid = tracer->context->pid;
    siginfo_t info;
    if (ptrace(PTRACE_SEIZE, pid, NULL, (long)OPTIONS) != 0 ||
        ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) != 0 ||
        waitid(P_PID, (id_t)pid, &info, WSTOPPED | WEXITED | WNOWAIT) != 0) {
        explain_refusal(error, pid, errno);
        return false;
    }
    if (!tracees_meet(tracer, pid)) {
        text_add(error, strerror(ENOMEM));
    } else if (!registers_probe(&tracer->access, pid)) {
        text_add(error, "calls cannot be read: this architecture needs Linux 5.3");
    } else {
        return true;
    }
    ptrace(PTRACE_DETACH, pid, NULL, NULL);
    return false;
}

void attach_await_exec(struct tracer *tracer)
{
    pid_t pid = tracer->context->pid;
    enum finding finding = FOUND_NOTHING;
    while (!tracer->job_started && finding != FOUND_END) {
        int status;
        finding = collect_stop(pid, 0, &status);
        if (finding == FOUND_STOP) {
            tracer_handle(tracer, pid, status);
            tracer_resume(tracer, pid, status);
        }
    }
}

/* Only a stopped thread can be detached. Both stopping and detaching mark it as if a signal had
 * come, which ends a call that waits: with EINTR, or with only a part of the bytes moved. So a
 * thread in a call, or about to enter one, is left to the kernel, which lets go without that as we
 * exit. */
static void let_go(struct tracer *tracer, const struct tracee *tracee, int status)
{
    if (stop_enters_call(tracer, tracee, status)) {
        ptrace(PTRACE_CONT, tracee->tid, NULL, NULL);
    } else {
        tracees_meet_offspring(tracer, tracee->tid, status);
        ptrace(PTRACE_DETACH, tracee->tid, NULL, (long)stop_pending_signal(status));
    }
}

static enum parting try_to_part(struct tracer *tracer, struct tracee *tracee, bool may_interrupt)
{
    int status;
    enum finding finding = collect_stop(tracee->tid, WNOHANG, &status);
    if (finding == FOUND_STOP) {
        let_go(tracer, tracee, status);
    }
    if (finding != FOUND_NOTHING || tracee->in_call) {
        return PARTING_DONE;
    }
    if (tracee->parting == PARTING_INTERRUPTED || !may_interrupt) {
        return tracee->parting;
    }
    return ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL) == 0 ? PARTING_INTERRUPTED
                                                                  : PARTING_DONE;
}

/* One pass of detaching. Returns true if there was nothing left to do: a new thread can rearrange
 * the table meanwhile, so only such a pass is sure to have seen them all. */
static bool detach_pass(struct tracer *tracer, bool may_interrupt)
{
    bool idle = true;
    for (size_t i = 0; i < tracer->tracees.capacity; i++) {
        struct tracee *tracee = tracer->tracees.slots[i].value;
        if (tracee && tracee->parting != PARTING_DONE) {
            tracees_abandon_call(tracer, tracee);
            tracee->parting = try_to_part(tracer, tracee, may_interrupt);
            idle = false;
        }
    }
    return idle;
}

void detach_all(struct tracer *tracer)
{
    /* Wait a little before interrupting: a thread that makes many calls soon stops by itself, and
     * an interrupt could strike it on its way into one. A thread in an uninterruptible sleep may
     * never stop. */
    uint64_t began = clock_boot_ns();
    struct timespec pause = clock_timespec(DETACH_POLL_NS);
    for (uint64_t waited = 0;
         !detach_pass(tracer, waited >= DETACH_GRACE_NS) && waited < DETACH_PATIENCE_NS;
         waited = clock_boot_ns() - began) {
        nanosleep(&pause, NULL);
    }
}
