/* monitor N: like a node's monitor, takes N of CPU 0's counters from everyone. It prints "ready"
 * once it has them. For root. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TIME_LIMIT_S 120

int main(int argc, char **argv)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_HARDWARE,
                                   .config = PERF_COUNT_HW_INSTRUCTIONS,
                                   .pinned = 1};
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
        if (syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0) < 0) {
            perror("monitor");
            return 1;
        }
    }
    dprintf(STDOUT_FILENO, "ready\n");
    sleep(TIME_LIMIT_S);
    return 0;
}
