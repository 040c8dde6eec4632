/* What is known of each system call by its name alone: its family, and what its arguments mean. */
#ifndef TIMEM_TRACE_CALLS_H
#define TIMEM_TRACE_CALLS_H

#include <stdbool.h>
#include <stdint.h>

/* The size of the tables by call number. No supported architecture has a named call beyond it. */
#define CALL_NUMBER_LIMIT 1024

enum family {
    FAMILY_MISC,
    FAMILY_FS,
    FAMILY_NETWORK,
    FAMILY_IPC,
    FAMILY_MEMORY,
    FAMILY_PROCESS,
    FAMILY_SIGNALS,
    FAMILY_TIME,
    FAMILY_SCHED,
    FAMILY_POLLING,
    FAMILY_AIO,
    FAMILY_SECURITY,
    FAMILY_COUNT
};

/* What a call acts on. */
enum call_subject {
    SUBJECT_NONE,
    SUBJECT_FD,      /* the descriptor in its argument */
    SUBJECT_PATH,    /* the path in its argument */
    SUBJECT_PATH_AT, /* a folder's descriptor in its argument, and a path in the next */
    SUBJECT_MAPPED   /* mmap's descriptor, unless the mapping is anonymous */
};

/* The further column that a call fills, and from where. */
enum call_detail {
    DETAIL_NONE,
    DETAIL_BYTES_RETURNED,
    DETAIL_BYTES_IN_BUFFER, /* returned, but the result can exceed the size in its argument */
    DETAIL_BYTES_GIVEN,     /* in its argument, if the call succeeds */
    DETAIL_BYTES_OF_MESSAGES,
    DETAIL_EXTENT,
    DETAIL_BREAK,
    DETAIL_SLEEP,
    DETAIL_CLOCK_SLEEP,
    DETAIL_EPOLL
};

/* How a call's arguments are decoded; all zero for an unknown call. Arguments count from 0. */
struct call_shape {
    enum family family;
    enum call_subject subject;
    enum call_detail detail;
    uint8_t subject_argument;
    uint8_t detail_argument;
    bool opens; /* it returns a new descriptor, which becomes its subject */
};

/* Fills in the shape of each number. */
void calls_describe(struct call_shape shapes[CALL_NUMBER_LIMIT]);

const char *family_name(enum family family);

#endif
