#include "bell.h"

#include "timem/base/clock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    RUNG = 1,
    HAS_NEWS = 2,
    WANTS_NEWS = 4,
};

void bell_ring(struct bell *bell)
{
    if (!(atomic_fetch_or(&bell->state, RUNG) & RUNG)) {
        syscall(SYS_futex, &bell->state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    }
}

void bell_note(struct bell *bell)
{
    if (atomic_fetch_or(&bell->state, HAS_NEWS) & WANTS_NEWS) {
        bell_ring(bell);
    }
}

bool bell_reset(struct bell *bell)
{
    return atomic_exchange(&bell->state, 0) & HAS_NEWS;
}

void bell_await(struct bell *bell, uint64_t timeout_ns)
{
    uint64_t until_ns = clock_boot_ns() + timeout_ns;
    uint32_t state;
    for (uint64_t now_ns;
         !((state = bell->state) & RUNG) && (now_ns = clock_boot_ns()) < until_ns;) {
        struct timespec left = clock_timespec(until_ns - now_ns);
        syscall(SYS_futex, &bell->state, FUTEX_WAIT_PRIVATE, state, &left, NULL, 0);
    }
}

void bell_await_news(struct bell *bell)
{
    uint32_t state = 0;
    if (atomic_compare_exchange_strong(&bell->state, &state, WANTS_NEWS)) {
        while (bell->state == WANTS_NEWS) {
            syscall(SYS_futex, &bell->state, FUTEX_WAIT_PRIVATE, WANTS_NEWS, NULL, NULL, 0);
        }
    }
}
