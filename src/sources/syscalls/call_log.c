#include "call_log.h"

#include "timem/base/number.h"
#include "timem/base/syscall_names.h"
#include "timem/model/records.h"
#include "timem/model/syscall_event.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>

/* The kernel's own codes for a call that a signal interrupted. The job never sees them. */
#define ERESTARTSYS 512
#define ERESTARTNOINTR 513
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

static bool is_error(int64_t result)
{
    return result < 0 && result >= -ERRNO_MAX && result != -ERESTARTSYS &&
           result != -ERESTARTNOINTR && result != -ERESTARTNOHAND &&
           result != -ERESTART_RESTARTBLOCK;
}

static const char *epoll_operation(int operation, char digits[NUMBER_SIZE])
{
    switch (operation) {
    case EPOLL_CTL_ADD:
        return "ADD";
    case EPOLL_CTL_MOD:
        return "MOD";
    case EPOLL_CTL_DEL:
        return "DEL";
    default:
        snprintf(digits, NUMBER_SIZE, "%d", operation);
        return digits;
    }
}

static void send_row(const struct call_log *log, const struct call *call, const char *name,
                     const struct call_ending *ending)
{
    const struct decoded *decoded = &call->decoded;
    const uint64_t *arguments = call->entry.arguments;
    bool is_epoll = call->shape.detail == DETAIL_EPOLL;
    char digits[NUMBER_SIZE];
    const struct event_value values[SYSCALL_COLUMN_COUNT] = {
        [SYSCALL_SEQ] = {.u64 = log->totals.all.calls},
        [SYSCALL_TIME_NS] = {.u64 = call->entry_ns},
        [SYSCALL_LATENCY_NS] = {.u64 = ending ? ending->exit_ns - call->entry_ns : VALUE_UNKNOWN},
        [SYSCALL_GAP_NS] = {.u64 = call->gap_ns},
        [SYSCALL_COMM] = {.text = decoded->comm_unknown ? NULL : decoded->comm},
        [SYSCALL_PID] = {.u64 = call->pid ? (uint64_t)call->pid : VALUE_UNKNOWN},
        [SYSCALL_TID] = {.u64 = (uint64_t)call->tid},
        [SYSCALL_NAME] = {.text = name},
        [SYSCALL_FAMILY] = {.text = family_name(call->shape.family)},
        [SYSCALL_FD] = {.i64 = decoded->fd},
        [SYSCALL_FILE] = {.text = decoded->file_unknown ? NULL : text_string(&call->file)},
        [SYSCALL_RET] = {.i64 = ending ? ending->result : I64_UNKNOWN},
        [SYSCALL_IS_ERROR] = {.boolean = ending && is_error(ending->result)},
        [SYSCALL_BYTES] = {.u64 = decoded->bytes},
        [SYSCALL_ADDRESS_SPACE_BYTES] = {.u64 = decoded->address_space_bytes},
        [SYSCALL_REQUESTED_SLEEP_NS] = {.u64 = decoded->requested_sleep_ns},
        [SYSCALL_FILTER_EPOCH] = {.u64 = call->filter_epoch},
        [SYSCALL_EPOLL_OP] = {.text = is_epoll ? epoll_operation((int)arguments[1], digits) : ""},
        [SYSCALL_EPOLL_TARGET_FD] = {.i64 = is_epoll ? (int)arguments[2] : 0},
        [SYSCALL_EPOLL_EVENTS] = {.u64 = decoded->epoll_events},
    };
    uint64_t t_ns = u64_excess(call->entry_ns, log->start_ns);
    channel_send_event(log->channel, &(struct event){&syscall_event, t_ns, values});
}

void call_log_add(struct call_log *log, const struct call *call, const struct call_ending *ending)
{
    struct syscall_label name = call->entry.is_32_bit ? syscall_label_of_32_bit(call->entry.number)
                                                      : syscall_label_of(call->entry.number);
    uint64_t time_ns = ending ? ending->exit_ns - call->entry_ns : 0;
    bool failed = ending && is_error(ending->result);
    call_totals_add(&log->totals, &(struct call_counts){name.text, family_name(call->shape.family),
                                                        1, failed, time_ns});
    file_totals_add(&log->files, call->decoded.file_unknown ? NULL : text_string(&call->file),
                    name.text, call->decoded.bytes, time_ns);
    file_totals_add(&log->files, text_string(&call->other_file),
                    strcmp(name.text, "sendfile") == 0 ? "read" : "write", call->decoded.bytes, 0);
    log->failure = log->failure ? log->failure : call->decoded.failure;
    if (log->channel) {
        send_row(log, call, name.text, ending);
    }
}

static void explain_nulls(int failure, cJSON *summary)
{
    struct text reason = {0};
    text_printf(&reason, "some calls' arguments could not be read: %s", strerror(failure));
    if (failure == EACCES || failure == EPERM) {
        text_add(&reason, " (is a process non-dumpable?)");
    }
    summary_set_unavailable(summary, "syscall_arguments", text_string(&reason));
    text_free(&reason);
}

cJSON *call_log_summarize(struct call_log *log, cJSON *summary)
{
    row_write(&call_totals_type, &log->totals, summary);
    row_write(&file_totals_type, &log->files, summary);
    if (log->failure) {
        explain_nulls(log->failure, summary);
    }
    return json_get(summary, "syscalls");
}

void call_log_free(struct call_log *log)
{
    row_free(&file_totals_type, &log->files);
    row_free(&call_totals_type, &log->totals);
}
