#include "wakeup.h"

#include "timem/base/clock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SIGNALLED = 1,
    HAS_RECORD = 2,
    WANTS_RECORD = 4,
};

void wakeup_signal(struct wakeup *wakeup)
{
    if (!(atomic_fetch_or(&wakeup->state, SIGNALLED) & SIGNALLED)) {
        syscall(SYS_futex, &wakeup->state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    }
}

void wakeup_note_record(struct wakeup *wakeup)
{
    if (atomic_fetch_or(&wakeup->state, HAS_RECORD) & WANTS_RECORD) {
        wakeup_signal(wakeup);
    }
}

bool wakeup_reset(struct wakeup *wakeup)
{
    return atomic_exchange(&wakeup->state, 0) & HAS_RECORD;
}

void wakeup_await(struct wakeup *wakeup, uint64_t timeout_ns)
{
    uint64_t until_ns = clock_boot_ns() + timeout_ns;
    uint32_t state;
    for (uint64_t now_ns;
         !((state = wakeup->state) & SIGNALLED) && (now_ns = clock_boot_ns()) < until_ns;) {
        struct timespec left = clock_timespec(until_ns - now_ns);
        syscall(SYS_futex, &wakeup->state, FUTEX_WAIT_PRIVATE, state, &left, NULL, 0);
    }
}

void wakeup_await_record(struct wakeup *wakeup)
{
    uint32_t state = 0;
    if (atomic_compare_exchange_strong(&wakeup->state, &state, WANTS_RECORD)) {
        while (wakeup->state == WANTS_RECORD) {
            syscall(SYS_futex, &wakeup->state, FUTEX_WAIT_PRIVATE, WANTS_RECORD, NULL, NULL, 0);
        }
    }
}
