/* The variables of a process: timem's own (`environ`), or a copy of another's. */
#ifndef TIMEM_RUN_ENVIRONMENT_H
#define TIMEM_RUN_ENVIRONMENT_H

#include <stdint.h>

/* The value of a variable. `environment` is a list of "NAME=value" that ends in NULL. Returns NULL
 * if the variable is unset or empty, or if `name` is NULL, which suits tables with gaps. */
const char *environment_text(char *const *environment, const char *name);

/* The value of a variable as a whole number, or VALUE_UNKNOWN if it is not one. */
uint64_t environment_number(char *const *environment, const char *name);

#endif
