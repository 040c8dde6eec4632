/* Works out a call's columns from its arguments and result, while its thread is stopped. What the
 * job does not let us read is left unknown. */
#ifndef TIMEM_TRACE_DECODE_H
#define TIMEM_TRACE_DECODE_H

#include "calls.h"
#include "inspect.h"
#include "registers.h"

/* A call from its entry to its exit. */
struct call {
    struct call_stop entry;
    struct call_shape shape;
    pid_t pid;
    pid_t tid;
    uint64_t entry_ns;
    uint64_t gap_ns;
    uint64_t filter_epoch;

    /* The members below are filled in by decode.c. */
    struct decoded {
        char comm[COMM_SIZE];
        bool comm_unknown;
        bool file_unknown;
        int failure; /* the errno that left a column unknown, or 0 */
        int fd;
        uint64_t bytes;
        uint64_t address_space_bytes;
        uint64_t requested_sleep_ns;
        uint64_t epoll_events;
    } decoded;
    struct text file; /* reused from call to call */

    /* Of a call that copied between descriptors: the second one's path; otherwise empty. */
    struct text other_file;
};

void decode_entry(struct inspector *inspector, struct call *call);

/* Fills in the columns that depend on a call's result. `old_break` is where the process's heap
 * ended before the call, or 0 if that is not known. */
void decode_exit(struct inspector *inspector, struct call *call, int64_t result,
                 uint64_t old_break);

/* Appends `path` to `folder`, leaving out "." and repeated slashes. */
void decode_join_path(struct text *folder, const char *path);

#endif
