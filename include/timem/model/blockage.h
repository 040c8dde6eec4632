/* A long wait of one process, what it waits for, and how to say that in words. */
#ifndef TIMEM_BLOCKAGE_H
#define TIMEM_BLOCKAGE_H

#include "timem/base/json.h"
#include "timem/base/syscall_names.h"
#include "timem/model/sample.h"

/* A later kind tells more about why a job stands still. */
enum blocker_kind {
    BLOCKER_CHILD,
    BLOCKER_OTHER,
    BLOCKER_FUTEX,
    BLOCKER_TIMER,
    BLOCKER_TERMINAL,
    BLOCKER_PIPE,
    BLOCKER_SOCKET,
    BLOCKER_FILE,
    BLOCKER_LOCK,
    BLOCKER_KINDS
};

/* What a thread waits for. An empty text or an id of 0 is unknown. Texts may hold any bytes. */
struct blocker {
    enum blocker_kind kind;
    char call[SYSCALL_NAME_SIZE];
    char object[512];    /* a path or an address */
    uint64_t holder_pid; /* has the lock or the other end, or is the child; a thread for a mutex */
    char holder_name[48];
    uint64_t holders; /* how many of the job's processes do; VALUE_UNKNOWN if that is not known */
};

struct blockage {
    uint64_t pid;
    uint64_t tid;
    char name[48];
    struct blocker blocker;
    uint64_t from_ns;
    uint64_t seen_ns; /* the last time at which it is known to have held */
    bool has_ended;
};

/* "sort (12)". */
void blockage_print_process(struct text *out, const struct blockage *blockage);

/* "to read a pipe held by gzip (11)". Without `with_ids`, similar waits get the same text. */
void blockage_print_blocker(struct text *out, const struct blockage *blockage, bool with_ids);

/* Appends "sort (12) waits to read a pipe held by gzip (11)" for the most telling of the summary's
 * waits that held at `at_ns`. False if there is none. */
bool blockages_print_at(struct text *out, const cJSON *summary, uint64_t at_ns);

#endif
