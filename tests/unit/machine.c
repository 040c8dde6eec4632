#include "timem/base/cpuinfo.h"
#include "timem/base/number.h"

#include <criterion/criterion.h>

Test(machine, each_architecture_names_its_cpu)
{
    static const char *const cases[][2] = {
        {"processor\t: 0\ncpu family\t: 25\nmodel\t\t: 1\nmodel name\t: AMD EPYC 7763\ncpu MHz\t: "
         "1\n",
         "AMD EPYC 7763"},
        {"processor\t: 0\nFeatures\t: fp sve\nCPU implementer\t: 0x46\nCPU architecture: 8\n"
         "CPU variant\t: 0x1\nCPU part\t: 0x001\n",
         "Fujitsu A64FX"},
        {"CPU implementer\t: 0x51\nCPU part\t: 0x001\n", "Arm implementer 0x51, part 0x001"},
        {"processor\t: 0\ncpu\t\t: POWER9, altivec supported\n", "POWER9, altivec supported"},
        {"cpu family\t: 25\nmodel name\t: cut sho", NULL},
        {"CPU implementer\t: 0x41\nCPU part\t: 0xd", NULL},
        {"", NULL},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct cpu_name model = cpuinfo_model(cases[i][0]);
        cr_expect_str_eq(model.text, cases[i][1] ? cases[i][1] : "");
    }
}
