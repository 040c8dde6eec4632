#include "decode.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/sample.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define MMAP_FLAGS_ARGUMENT 3
#define EPOLL_EVENT_ARGUMENT 3
#define MESSAGES_PER_READ 64

/* Whether a failure to read an argument hides a real value. A bad pointer, descriptor or path does
 * not: it is the job's own mistake. */
static bool hides_value(struct call *call, int result)
{
    if (result == 0 || result == -EFAULT || result == -ENOENT || result == -ENAMETOOLONG) {
        return false;
    }
    call->decoded.failure = -result;
    return true;
}

static uint64_t failed_value(struct call *call, int result)
{
    return hides_value(call, result) ? VALUE_UNKNOWN : 0;
}

void decode_join_path(struct text *folder, const char *path)
{
    if (strcmp(text_string(folder), "/") == 0) {
        text_truncate(folder, 0);
    }
    while (*(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        if (length > 1 || *path != '.') {
            text_add(folder, "/");
            text_add_bytes(folder, path, length);
        }
        path += length;
    }
    if (folder->length == 0) {
        text_add(folder, "/");
    }
}

static int take_descriptor(struct inspector *inspector, struct call *call, int fd)
{
    if (fd < 0) {
        return 0;
    }
    call->decoded.fd = fd;
    return inspect_descriptor(inspector, call->tid, fd, &call->file);
}

/* Symbolic links are not followed: that would have us touch the job's file systems, and hang with
 * them. */
static int take_path(struct inspector *inspector, struct call *call, int folder, uint64_t address)
{
    char path[PATH_MAX];
    path[0] = '\0';
    int result = address ? inspect_string(call->tid, address, path, sizeof path) : 0;
    if (result == 0 && !path[0]) {
        return take_descriptor(inspector, call, folder);
    }
    if (result == 0 && path[0] != '/') {
        call->decoded.fd = folder < 0 || call->shape.opens ? -1 : folder;
        result = inspect_descriptor(inspector, call->tid, folder, &call->file);
    }
    if (result == 0) {
        decode_join_path(&call->file, path);
    }
    return call->file.failed ? -ENOMEM : result;
}

static int take_subject(struct inspector *inspector, struct call *call)
{
    const uint64_t *subject = &call->entry.arguments[call->shape.subject_argument];
    switch (call->shape.subject) {
    case SUBJECT_FD:
        return take_descriptor(inspector, call, (int)subject[0]);
    case SUBJECT_PATH:
        return take_path(inspector, call, AT_FDCWD, subject[0]);
    case SUBJECT_PATH_AT:
        return take_path(inspector, call, (int)subject[0], subject[1]);
    case SUBJECT_MAPPED:
        if (call->entry.arguments[MMAP_FLAGS_ARGUMENT] & MAP_ANONYMOUS) {
            return 0;
        }
        return take_descriptor(inspector, call, (int)subject[0]);
    default:
        return 0;
    }
}

/* Programs sleep for ever by asking for the most, which is cut to what a signed integer holds. */
static uint64_t read_duration(struct call *call, uint64_t address)
{
    struct timespec asked;
    int result = inspect_memory(call->tid, address, &asked, sizeof asked);
    if (result < 0) {
        return failed_value(call, result);
    }
    if (asked.tv_sec < 0 || (uint64_t)asked.tv_nsec >= NS_PER_S) {
        return 0;
    }
    if ((uint64_t)asked.tv_sec >= INT64_MAX / NS_PER_S) {
        return INT64_MAX;
    }
    return (uint64_t)asked.tv_sec * NS_PER_S + (uint64_t)asked.tv_nsec;
}

static uint64_t read_clock_sleep(struct call *call, uint64_t address)
{
    uint64_t asked = read_duration(call, address);
    if (!(call->entry.arguments[1] & TIMER_ABSTIME) || asked == VALUE_UNKNOWN) {
        return asked;
    }
    clockid_t clock = (clockid_t)call->entry.arguments[0];
    if (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID) {
        /* The id of a CPU clock would name a different clock in timem's process. */
        return failed_value(call, -ENOTSUP);
    }
    return u64_excess(asked, clock_read_ns(clock));
}

static uint64_t read_epoll_events(struct call *call)
{
    uint64_t address = call->entry.arguments[EPOLL_EVENT_ARGUMENT];
    uint32_t events = 0;
    int result = address ? inspect_memory(call->tid, address, &events, sizeof events) : 0;
    return result < 0 ? failed_value(call, result) : events;
}

static uint64_t sum_messages(struct call *call, uint64_t address, uint64_t count)
{
    uint64_t bytes = 0;
    for (uint64_t done = 0; done < count; done += MESSAGES_PER_READ) {
        struct mmsghdr messages[MESSAGES_PER_READ];
        size_t batch = u64_min(count - done, MESSAGES_PER_READ);
        int result = inspect_memory(call->tid, address + done * sizeof *messages, messages,
                                    batch * sizeof *messages);
        if (result < 0) {
            call->decoded.failure = -result;
            return VALUE_UNKNOWN;
        }
        for (size_t i = 0; i < batch; i++) {
            bytes += messages[i].msg_len;
        }
    }
    return bytes;
}

static uint64_t break_movement(struct call *call, uint64_t old_break, uint64_t new_break)
{
    if (call->entry.arguments[0] == 0) {
        return 0;
    }
    if (old_break == 0) {
        return failed_value(call, -ENODATA);
    }
    return u64_max(old_break, new_break) - u64_min(old_break, new_break);
}

void decode_entry(struct inspector *inspector, struct call *call)
{
    struct decoded *decoded = &call->decoded;
    *decoded = (struct decoded){.fd = -1};
    text_truncate(&call->file, 0);
    text_truncate(&call->other_file, 0);
    decoded->failure = -inspect_comm(inspector, call->tid, decoded->comm);
    decoded->comm_unknown = decoded->failure != 0;
    decoded->file_unknown = hides_value(call, take_subject(inspector, call));

    uint64_t argument = call->entry.arguments[call->shape.detail_argument];
    switch (call->shape.detail) {
    case DETAIL_EXTENT:
        decoded->address_space_bytes = u64_min(argument, VALUE_UNKNOWN - 1);
        break;
    case DETAIL_SLEEP:
        decoded->requested_sleep_ns = read_duration(call, argument);
        break;
    case DETAIL_CLOCK_SLEEP:
        decoded->requested_sleep_ns = read_clock_sleep(call, argument);
        break;
    case DETAIL_EPOLL:
        decoded->epoll_events = read_epoll_events(call);
        break;
    default:
        break;
    }
}

static void take_other_file(struct inspector *inspector, struct call *call)
{
    long number = call->entry.is_32_bit ? -1 : call->entry.number;
    size_t argument = number == SYS_sendfile                                  ? 1
                      : number == SYS_copy_file_range || number == SYS_splice ? 2
                                                                              : 0;
    if (argument > 0 &&
        inspect_descriptor(inspector, call->tid, (int)call->entry.arguments[argument],
                           &call->other_file) != 0) {
        text_truncate(&call->other_file, 0);
    }
}

void decode_exit(struct inspector *inspector, struct call *call, int64_t result, uint64_t old_break)
{
    struct decoded *decoded = &call->decoded;
    if (result < 0) {
        return;
    }
    if (call->shape.opens) {
        decoded->file_unknown = hides_value(call, take_descriptor(inspector, call, (int)result));
    }
    uint64_t argument = call->entry.arguments[call->shape.detail_argument];
    switch (call->shape.detail) {
    case DETAIL_BYTES_RETURNED:
        decoded->bytes = (uint64_t)result;
        take_other_file(inspector, call);
        break;
    case DETAIL_BYTES_IN_BUFFER:
        decoded->bytes = u64_min((uint64_t)result, argument);
        break;
    case DETAIL_BYTES_GIVEN:
        decoded->bytes = argument;
        break;
    case DETAIL_BYTES_OF_MESSAGES:
        decoded->bytes = sum_messages(call, argument, (uint64_t)result);
        break;
    case DETAIL_BREAK:
        decoded->address_space_bytes = break_movement(call, old_break, (uint64_t)result);
        break;
    default:
        break;
    }
}
