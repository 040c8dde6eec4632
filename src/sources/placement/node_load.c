#include "node_load.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"

#include <string.h>
#include <unistd.h>

uint64_t node_load_read(struct node_load *load, const cpu_set_t *cpus)
{
    uint64_t sum = 0;
    if (fd_read_file("/proc/stat", load->text, sizeof load->text) <= 0) {
        return 0;
    }
    for (const char *at = load->text; (at = strstr(at, "\ncpu")) != NULL;) {
        /* A line of /proc/stat starts with the CPU's number, and its user, nice and system time. */
        uint64_t numbers[4];
        size_t count = 0;
        for (at += strlen("\ncpu"); count < 4 && number_scan_u64(&at, &numbers[count]);) {
            count++;
        }
        if (count == 4 && numbers[0] < CPU_SETSIZE) {
            uint64_t ticks = numbers[1] + numbers[2] + numbers[3];
            sum += CPU_ISSET(numbers[0], cpus) ? u64_excess(ticks, load->ticks[numbers[0]]) : 0;
            load->ticks[numbers[0]] = ticks;
        }
    }
    return sum * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}
