/* Which CPU this is, from /proc/cpuinfo. */
#ifndef TIMEM_CPUINFO_H
#define TIMEM_CPUINFO_H

#include <stdbool.h>

/* The start of the file, which describes the first CPU. */
struct cpuinfo {
    char text[2048];
};
struct cpuinfo cpuinfo_read(void);

/* Empty if the file does not tell. */
struct cpu_name {
    char text[256];
};

/* For people: "AMD EPYC 7763". */
struct cpu_name cpuinfo_model(const char *cpuinfo);

/* For tables, with numbers in hexadecimal: "GenuineIntel-06-8F", or "Arm-41-D49-r0p3". */
struct cpu_name cpuinfo_id(const char *cpuinfo);

/* Whether a core runs several threads. */
bool cpuinfo_has_smt(void);

#endif
