/* Preloaded into timem, this makes a short run look long. From the moment that the sampling timer
 * is first set, the boot clock and the wall clock change together:
 *
 *   CLOCK_AGE      seconds by which they jump ahead
 *   CLOCK_SPEED    how many times as fast they then run (1)
 *
 * The timer follows them. It removes itself from the environment, so the job runs without it. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_S INT64_C(1000000000)

static int64_t age_ns;
static int64_t speed;
static _Atomic int64_t since_ns;

__attribute__((constructor)) static void read_settings(void)
{
    const char *age = getenv("CLOCK_AGE");
    const char *factor = getenv("CLOCK_SPEED");
    age_ns = age ? strtol(age, NULL, 10) * NS_PER_S : 0;
    speed = factor ? strtol(factor, NULL, 10) : 1;
    unsetenv("LD_PRELOAD");
}

static int64_t to_ns(struct timespec time)
{
    return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static struct timespec from_ns(int64_t ns)
{
    return (struct timespec){ns / NS_PER_S, ns % NS_PER_S};
}

static int64_t real_boot_ns(void)
{
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_BOOTTIME, &now);
    return to_ns(now);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (since_ns && (clock == CLOCK_BOOTTIME || clock == CLOCK_REALTIME)) {
        int64_t gained_ns = speed > 1 ? (speed - 1) * (real_boot_ns() - since_ns) : 0;
        *now = from_ns(to_ns(*now) + age_ns + gained_ns);
    }
    return result;
}

int timer_settime(timer_t timer, int flags, const struct itimerspec *asked, struct itimerspec *old)
{
    struct itimerspec setting = *asked;
    int64_t period_ns = to_ns(asked->it_interval);
    if (period_ns && (flags & TIMER_ABSTIME)) {
        since_ns = since_ns ? since_ns : real_boot_ns();
        int64_t first_ns = to_ns(asked->it_value) - since_ns - age_ns;
        first_ns = first_ns < 0 ? first_ns % period_ns : first_ns;
        setting = (struct itimerspec){from_ns(period_ns / speed),
                                      from_ns(since_ns + first_ns / speed + 1)};
    }
    int (*real)(timer_t, int, const struct itimerspec *, struct itimerspec *);
    *(void **)&real = dlsym(RTLD_NEXT, "timer_settime");
    return real(timer, flags, &setting, old);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
