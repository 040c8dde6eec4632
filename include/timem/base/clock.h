/* Clocks, in nanoseconds. */
#ifndef TIMEM_CLOCK_H
#define TIMEM_CLOCK_H

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* The clock of every t_ns: it never steps, and goes on through a suspend. */
uint64_t clock_boot_ns(void);
uint64_t clock_unix_ns(void);

/* The wall clock less the boot clock, modulo 2^64. NTP slews both alike, so only a step changes it.
 */
uint64_t clock_wall_offset_ns(void);

/* The time until the wall clock next reaches a multiple of `span_ns`, which is the same moment for
 * all ranks. */
uint64_t clock_until_multiple(uint64_t span_ns);

/* The kinds of CPU clock, numbered as the kernel packs them with a pid into a clock id. The sampled
 * clocks charge each scheduler tick, whole, to whoever is running at that instant. */
enum cpu_clock {
    SAMPLED_TOTAL,
    SAMPLED_USER,
    EXACT_TOTAL
};

/* A process's CPU clock; pid 0 is the caller. */
clockid_t clock_of_process(pid_t pid, enum cpu_clock kind);

/* Reads a clock. Returns UINT64_MAX if it cannot be read, as when its process is gone. */
uint64_t clock_read_ns(clockid_t clock);

struct timespec clock_timespec(uint64_t ns);

#endif
