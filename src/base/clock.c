#include "timem/base/clock.h"

clockid_t clock_of_process(pid_t pid, enum cpu_clock kind)
{
    return (clockid_t)(~(unsigned)pid << 3 | kind);
}

uint64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;
    if (clock_gettime(clock, &now) != 0) {
        return UINT64_MAX;
    }
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t clock_boot_ns(void)
{
    return clock_read_ns(CLOCK_BOOTTIME);
}

uint64_t clock_unix_ns(void)
{
    return clock_read_ns(CLOCK_REALTIME);
}

uint64_t clock_wall_offset_ns(void)
{
    /* An interrupt between the two clock reads would look like a step of the wall clock, so try
     * again. */
    for (int tries = 1;; tries++) {
        uint64_t before_ns = clock_boot_ns();
        uint64_t unix_ns = clock_unix_ns();
        uint64_t after_ns = clock_boot_ns();
        if (after_ns - before_ns < 5 * NS_PER_US || tries == 3) {
            return unix_ns - after_ns;
        }
    }
}

uint64_t clock_until_multiple(uint64_t span_ns)
{
    return span_ns - clock_unix_ns() % span_ns;
}

struct timespec clock_timespec(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / NS_PER_S), .tv_nsec = (long)(ns % NS_PER_S)};
}
