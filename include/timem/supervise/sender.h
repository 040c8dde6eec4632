/* The process that sent timem a signal, and whether it may still send the command a copy. */
#ifndef TIMEM_SUPERVISE_SENDER_H
#define TIMEM_SUPERVISE_SENDER_H

#include "timem/base/clock.h"

#include <stdbool.h>

/* The longest that a sender may take between timem and the witness. */
#define SENDER_LONG_WAIT_NS (100 * NS_PER_MS)

enum sender_kind {
    SENDER_ORDINARY,
    SENDER_DAEMON, /* goes through a job's processes one by one, and may sleep between them */
    SENDER_TIMEOUT /* timeout(1), which signals its child and then its own group */
};

struct sender {
    pid_t pid;
    enum sender_kind kind;
    uint64_t cpu_ns; /* its CPU time when timem took the signal */
};

/* `pid` is the signal's si_pid. */
struct sender sender_identify(pid_t pid);

/* How much longer to wait for a sender whose signal came `waited_ns` ago; 0 once it is done. If
 * `is_pressed`, another sender's signal is waiting behind this one. */
uint64_t sender_time_left(const struct sender *sender, uint64_t waited_ns, bool is_pressed);

#endif
