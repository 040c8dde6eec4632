/* The columns of a traced system call. The event's t_ns is the call's entry, and is no column. */
#ifndef TIMEM_SYSCALL_EVENT_H
#define TIMEM_SYSCALL_EVENT_H

#include "timem/model/event.h"

/* Indexes into syscall_event.fields. */
enum syscall_column {
    SYSCALL_SEQ,
    SYSCALL_TIME_NS,
    SYSCALL_LATENCY_NS,
    SYSCALL_GAP_NS,
    SYSCALL_COMM,
    SYSCALL_PID,
    SYSCALL_TID,
    SYSCALL_NAME,
    SYSCALL_FAMILY,
    SYSCALL_FD,
    SYSCALL_FILE,
    SYSCALL_RET,
    SYSCALL_IS_ERROR,
    SYSCALL_BYTES,
    SYSCALL_ADDRESS_SPACE_BYTES,
    SYSCALL_REQUESTED_SLEEP_NS,
    SYSCALL_FILTER_EPOCH,
    SYSCALL_EPOLL_OP,
    SYSCALL_EPOLL_TARGET_FD,
    SYSCALL_EPOLL_EVENTS,
    SYSCALL_COLUMN_COUNT
};

extern const struct event_type syscall_event;

#endif
