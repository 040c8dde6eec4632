#include "machine.h"

#include "timem/base/cpu_list.h"
#include "timem/base/cpuinfo.h"
#include "timem/base/number.h"
#include "timem/base/text.h"
#include "timem/model/sample.h"
#include "timem/sources/thread_list.h"

#include <sched.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define CPUS_MAX 8192

void machine_describe_allowed_cpus(cJSON *machine, pid_t pid)
{
    cpu_set_t sets[CPUS_MAX / CPU_SETSIZE];
    bool known = thread_list_find_cpus(pid, sizeof sets, sets);
    size_t count = known ? (size_t)CPU_COUNT_S(sizeof sets, sets) : 0;
    char list[3 * CPUS_MAX];
    cpu_list_format(list, sizeof list, known ? sizeof sets : 0, sets);
    json_set(machine, "allowed_cpus", json_u64(known ? count : VALUE_UNKNOWN));
    json_set(machine, "allowed_cpu_list", json_text(*list ? list : NULL));
}

void machine_describe(cJSON *machine, const struct utsname *system)
{
    struct sysinfo memory;
    struct cpuinfo cpuinfo = cpuinfo_read();
    struct cpu_name model = cpuinfo_model(cpuinfo.text);
    json_set(machine, "cpu_model", json_text(*model.text ? model.text : NULL));
    json_set(machine, "cpus", json_i64(sysconf(_SC_NPROCESSORS_ONLN)));
    json_set(machine, "memory_bytes",
             json_u64(sysinfo(&memory) == 0 ? (uint64_t)memory.totalram * memory.mem_unit
                                            : VALUE_UNKNOWN));
    json_set(machine, "kernel", json_text(system->release));
    json_set(machine, "architecture", json_text(system->machine));
}
