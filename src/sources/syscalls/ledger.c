#include "ledger.h"

#include "timem/base/number.h"
#include "timem/base/syscall_names.h"
#include "timem/model/records.h"
#include "timem/model/syscall_event.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

/* Keeps the summary small when a job tries numbers at random. */
#define NAMES_MAX 1024

/* The kernel's own codes for a call that a signal interrupted. The job never sees them. */
#define ERESTARTSYS 512
#define ERESTARTNOINTR 513
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

struct name_totals {
    enum family family;
    uint64_t errors;
};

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

static void send_row(const struct ledger *ledger, const struct call *call, const char *name,
                     const struct call_ending *ending)
{
    const struct decoded *decoded = &call->decoded;
    const uint64_t *arguments = call->entry.arguments;
    bool is_epoll = call->shape.detail == DETAIL_EPOLL;
    char digits[NUMBER_SIZE];
    const struct event_value values[SYSCALL_COLUMN_COUNT] = {
        [SYSCALL_SEQ].u64 = ledger->calls,
        [SYSCALL_TIME_NS].u64 = call->entry_ns,
        [SYSCALL_LATENCY_NS].u64 = ending ? ending->exit_ns - call->entry_ns : VALUE_UNKNOWN,
        [SYSCALL_GAP_NS].u64 = call->gap_ns,
        [SYSCALL_COMM].text = decoded->comm_unknown ? NULL : decoded->comm,
        [SYSCALL_PID].u64 = call->pid ? (uint64_t)call->pid : VALUE_UNKNOWN,
        [SYSCALL_TID].u64 = (uint64_t)call->tid,
        [SYSCALL_NAME].text = name,
        [SYSCALL_FAMILY].text = family_name(call->shape.family),
        [SYSCALL_FD].i64 = decoded->fd,
        [SYSCALL_FILE].text = decoded->file_unknown ? NULL : text_string(&call->file),
        [SYSCALL_RET].i64 = ending ? ending->result : I64_UNKNOWN,
        [SYSCALL_IS_ERROR].boolean = ending && is_error(ending->result),
        [SYSCALL_BYTES].u64 = decoded->bytes,
        [SYSCALL_ADDRESS_SPACE_BYTES].u64 = decoded->address_space_bytes,
        [SYSCALL_REQUESTED_SLEEP_NS].u64 = decoded->requested_sleep_ns,
        [SYSCALL_FILTER_EPOCH].u64 = call->filter_epoch,
        [SYSCALL_EPOLL_OP].text = is_epoll ? epoll_operation((int)arguments[1], digits) : "",
        [SYSCALL_EPOLL_TARGET_FD].i64 = is_epoll ? (int)arguments[2] : 0,
        [SYSCALL_EPOLL_EVENTS].u64 = decoded->epoll_events,
    };
    uint64_t t_ns = u64_excess(call->entry_ns, ledger->start_ns);
    channel_send_event(ledger->channel, &(struct event){&syscall_event, t_ns, values});
}

static void add_by_name(struct ledger *ledger, const char *name, enum family family,
                        uint64_t time_ns, bool failed)
{
    if (ledger->by_name.count >= NAMES_MAX && !tally_find(&ledger->by_name, name) &&
        family == FAMILY_MISC) {
        name = "other";
    }
    struct tally_entry *entry = tally_add(&ledger->by_name, name, time_ns);
    if (entry && !entry->data) {
        entry->data = calloc(1, sizeof(struct name_totals));
    }
    struct name_totals *totals = entry ? entry->data : NULL;
    if (totals) {
        totals->family = family;
        totals->errors += failed;
    }
}

void ledger_add(struct ledger *ledger, const struct call *call, const struct call_ending *ending)
{
    struct syscall_label name = call->entry.is_32_bit ? syscall_label_of_32_bit(call->entry.number)
                                                      : syscall_label_of(call->entry.number);
    uint64_t time_ns = ending ? ending->exit_ns - call->entry_ns : 0;
    bool failed = ending && is_error(ending->result);
    ledger->calls++;
    ledger->errors += failed;
    ledger->time_ns += time_ns;
    add_by_name(ledger, name.text, call->shape.family, time_ns, failed);
    if (ledger->channel) {
        ledger->failure = ledger->failure ? ledger->failure : call->decoded.failure;
        send_row(ledger, call, name.text, ending);
    }
}

static cJSON *set_totals(cJSON *object, uint64_t calls, uint64_t errors, uint64_t time_ns)
{
    json_set(object, "calls", json_u64(calls));
    json_set(object, "errors", json_u64(errors));
    json_set(object, "time_ns", json_u64(time_ns));
    return object;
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

cJSON *ledger_summarize(struct ledger *ledger, cJSON *summary)
{
    cJSON *part = set_totals(json_object_at(summary, "syscalls"), ledger->calls, ledger->errors,
                             ledger->time_ns);
    cJSON *by_name = json_object_at(part, "by_name");
    tally_sort(&ledger->by_name);
    for (size_t i = 0; i < ledger->by_name.count; i++) {
        const struct tally_entry *entry = ledger->by_name.entries[i];
        const struct name_totals *totals = entry->data;
        if (totals) {
            cJSON *row = json_object_at(by_name, entry->key);
            json_set(row, "family", json_text(family_name(totals->family)));
            set_totals(row, entry->count, totals->errors, entry->sum);
        }
    }
    if (ledger->failure) {
        explain_nulls(ledger->failure, summary);
    }
    return part;
}

void ledger_free(struct ledger *ledger)
{
    tally_free(&ledger->by_name);
}
