#include "cpus.h"

#include "timem/base/cpu_list.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/sources/thread_list.h"

#include <string.h>
#include <unistd.h>

void cpus_find(struct cpus *cpus, pid_t running_pid)
{
    const size_t size = sizeof cpus->online;
    char list[4096];
    memset(cpus, 0, sizeof *cpus);
    if (fd_read_file("/sys/devices/system/cpu/online", list, sizeof list) <= 0) {
        strcpy(list, "0-");
        number_format_u64(list + 2, (uint64_t)sysconf(_SC_NPROCESSORS_CONF) - 1);
    }
    cpu_list_parse(list, size, cpus->online);
    if (!thread_list_find_cpus(running_pid, size, cpus->own)) {
        memcpy(cpus->own, cpus->online, size);
    }
    /* Containers can show a shortened list of online CPUs. */
    CPU_OR_S(size, cpus->online, cpus->online, cpus->own);
    cpus->own_count = (size_t)CPU_COUNT_S(size, cpus->own);
    cpus->other_count = (size_t)CPU_COUNT_S(size, cpus->online) - cpus->own_count;
}

bool cpus_is_online(const struct cpus *cpus, int cpu)
{
    return CPU_ISSET_S(cpu, sizeof cpus->online, cpus->online);
}

bool cpus_is_own(const struct cpus *cpus, int cpu)
{
    return CPU_ISSET_S(cpu, sizeof cpus->own, cpus->own);
}
