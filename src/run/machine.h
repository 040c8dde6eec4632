/* The header's description of the machine. */
#ifndef TIMEM_RUN_MACHINE_H
#define TIMEM_RUN_MACHINE_H

#include "timem/base/json.h"

#include <sys/types.h>
#include <sys/utsname.h>

/* Adds the CPUs that the running job `pid` may use or, for a `pid` of 0, that timem may. */
void machine_describe_allowed_cpus(cJSON *machine, pid_t pid);

/* Adds everything else about the machine. */
void machine_describe(cJSON *machine, const struct utsname *system);

#endif
