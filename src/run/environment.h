/* The variables of a process: timem's own (`environ`), or a copy of another's. */
#ifndef TIMEM_RUN_ENVIRONMENT_H
#define TIMEM_RUN_ENVIRONMENT_H

#include <stdint.h>

/* `environment` is a list of "NAME=value" that ends in NULL. Gives NULL for a variable that is
 * unset or empty, and for a NULL `name`, which suits tables with gaps. */
const char *environment_text(char *const *environment, const char *name);

/* VALUE_UNKNOWN unless the variable is a whole number. */
uint64_t environment_number(char *const *environment, const char *name);

#endif
