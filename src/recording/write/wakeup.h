/* How the threads that make records wake the writer. Unlike a semaphore's in glibc 2.28, its
 * timeout does not grow when the wall clock is set back. */
#ifndef TIMEM_WRITE_WAKEUP_H
#define TIMEM_WRITE_WAKEUP_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Start from {0}. */
struct wakeup {
    _Atomic uint32_t state;
};

void wakeup_signal(struct wakeup *wakeup);

/* There is a new record. This wakes the writer only from wakeup_await_record. */
void wakeup_note_record(struct wakeup *wakeup);

/* For the writer: clears the signals and notes so far, and returns whether a record was noted. */
bool wakeup_reset(struct wakeup *wakeup);

/* Both return once there has been a signal since the reset. The first also does when the time is
 * up, and the second once there is a note. */
void wakeup_await(struct wakeup *wakeup, uint64_t timeout_ns);
void wakeup_await_record(struct wakeup *wakeup);

#endif
