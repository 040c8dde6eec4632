/* How the threads that make records wake the writer. Unlike a semaphore's in glibc 2.28, its
 * timeout does not grow when the wall clock is set back. */
#ifndef TIMEM_WRITE_BELL_H
#define TIMEM_WRITE_BELL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros at first. */
struct bell {
    _Atomic uint32_t state;
};

void bell_ring(struct bell *bell);

/* There is a new record. This wakes the writer only from bell_await_news. */
void bell_note(struct bell *bell);

/* The writer's. Forgets the rings and notes so far, and gives whether there was a note. */
bool bell_reset(struct bell *bell);

/* Both return once it has been rung since the reset. The first also does when the time is up, and
 * the second once there is a note. */
void bell_await(struct bell *bell, uint64_t timeout_ns);
void bell_await_news(struct bell *bell);

#endif
