#include "machine.h"

#include "timem/base/cpu_list.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/text.h"
#include "timem/model/sample.h"
#include "timem/sources/thread_list.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define CPUS_MAX 8192
#define NAME_SIZE 256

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

/* Finds the value of the first whole line "KEY : VALUE". */
static bool find_field(const char *cpuinfo, const char *key, char value[NAME_SIZE])
{
    for (const char *line = cpuinfo, *end; (end = strchr(line, '\n')); line = end + 1) {
        if (strncmp(line, key, strlen(key)) == 0) {
            const char *rest = line + strlen(key);
            rest += strspn(rest, " \t");
            if (strncmp(rest, ": ", 2) == 0) {
                snprintf(value, NAME_SIZE, "%.*s", (int)(end - rest - 2), rest + 2);
                return true;
            }
        }
    }
    return false;
}

/* Arm's CPUs give only the numbers of their maker and design. This names the server CPUs. */
static cJSON *name_arm_cpu(unsigned long maker, unsigned long part)
{
    static const struct {
        unsigned long maker;
        unsigned long part;
        const char *name;
    } known[] = {
        {0x41, 0xd07, "Arm Cortex-A57"},        {0x41, 0xd08, "Arm Cortex-A72"},
        {0x41, 0xd0c, "Arm Neoverse N1"},       {0x41, 0xd40, "Arm Neoverse V1"},
        {0x41, 0xd49, "Arm Neoverse N2"},       {0x41, 0xd4f, "Arm Neoverse V2"},
        {0x41, 0xd84, "Arm Neoverse V3"},       {0x41, 0xd8e, "Arm Neoverse N3"},
        {0x43, 0x0af, "Cavium ThunderX2"},      {0x46, 0x001, "Fujitsu A64FX"},
        {0x48, 0xd01, "HiSilicon Kunpeng 920"}, {0xc0, 0xac3, "Ampere AmpereOne"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(known); i++) {
        if (known[i].maker == maker && known[i].part == part) {
            return json_text(known[i].name);
        }
    }
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "Arm implementer 0x%02lx, part 0x%03lx", maker, part);
    return json_text(name);
}

cJSON *machine_cpu_model(const char *cpuinfo)
{
    char value[NAME_SIZE];
    char part[NAME_SIZE];
    if (find_field(cpuinfo, "CPU implementer", value) && find_field(cpuinfo, "CPU part", part)) {
        return name_arm_cpu(strtoul(value, NULL, 0), strtoul(part, NULL, 0));
    }
    /* POWER has a different key for the model's name. */
    bool found = find_field(cpuinfo, "model name", value) || find_field(cpuinfo, "cpu", value);
    return json_text(found ? value : NULL);
}

void machine_describe(cJSON *machine, const struct utsname *system)
{
    struct sysinfo memory;
    char cpuinfo[2048];
    fd_read_file("/proc/cpuinfo", cpuinfo, sizeof cpuinfo);
    json_set(machine, "cpu_model", machine_cpu_model(cpuinfo));
    json_set(machine, "cpus", json_i64(sysconf(_SC_NPROCESSORS_ONLN)));
    json_set(machine, "memory_bytes",
             json_u64(sysinfo(&memory) == 0 ? (uint64_t)memory.totalram * memory.mem_unit
                                            : VALUE_UNKNOWN));
    json_set(machine, "kernel", json_text(system->release));
    json_set(machine, "architecture", json_text(system->machine));
}
