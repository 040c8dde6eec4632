#include "timem/base/cpuinfo.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAME_SIZE sizeof(struct cpu_name)

struct cpuinfo cpuinfo_read(void)
{
    struct cpuinfo cpuinfo = {""};
    fd_read_file("/proc/cpuinfo", cpuinfo.text, sizeof cpuinfo.text);
    return cpuinfo;
}

bool cpuinfo_has_smt(void)
{
    char active[4];
    return fd_read_file("/sys/devices/system/cpu/smt/active", active, sizeof active) > 0 &&
           active[0] == '1';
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

static bool find_number(const char *cpuinfo, const char *key, unsigned long *number)
{
    char value[NAME_SIZE];
    bool found = find_field(cpuinfo, key, value);
    *number = found ? strtoul(value, NULL, 0) : 0;
    return found;
}

/* Arm's CPUs give only the numbers of their maker and design. This names the server CPUs. */
static void name_arm_cpu(struct cpu_name *name, unsigned long maker, unsigned long part)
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
    snprintf(name->text, NAME_SIZE, "Arm implementer 0x%02lx, part 0x%03lx", maker, part);
    for (size_t i = 0; i < ARRAY_LENGTH(known); i++) {
        if (known[i].maker == maker && known[i].part == part) {
            snprintf(name->text, NAME_SIZE, "%s", known[i].name);
        }
    }
}

struct cpu_name cpuinfo_model(const char *cpuinfo)
{
    struct cpu_name name = {""};
    unsigned long maker;
    unsigned long part;
    if (find_number(cpuinfo, "CPU implementer", &maker) &&
        find_number(cpuinfo, "CPU part", &part)) {
        name_arm_cpu(&name, maker, part);
    } else if (!find_field(cpuinfo, "model name", name.text)) {
        find_field(cpuinfo, "cpu", name.text); /* POWER's key for the model's name */
    }
    return name;
}

struct cpu_name cpuinfo_id(const char *cpuinfo)
{
    struct cpu_name id = {""};
    char vendor[NAME_SIZE];
    unsigned long numbers[4];
    if (find_field(cpuinfo, "vendor_id", vendor) &&
        find_number(cpuinfo, "cpu family", &numbers[0]) &&
        find_number(cpuinfo, "model", &numbers[1])) {
        snprintf(id.text, NAME_SIZE, "%.32s-%02lX-%02lX", vendor, numbers[0], numbers[1]);
    } else if (find_number(cpuinfo, "CPU implementer", &numbers[0]) &&
               find_number(cpuinfo, "CPU part", &numbers[1]) &&
               find_number(cpuinfo, "CPU variant", &numbers[2]) &&
               find_number(cpuinfo, "CPU revision", &numbers[3])) {
        snprintf(id.text, NAME_SIZE, "Arm-%02lX-%03lX-r%lup%lu", numbers[0], numbers[1], numbers[2],
                 numbers[3]);
    }
    return id;
}
