/* Slurm's lists of hosts, such as "a7,b[01-04,09]". */
#ifndef TIMEM_RUN_HOST_LIST_H
#define TIMEM_RUN_HOST_LIST_H

#include <stdbool.h>

bool host_list_has(const char *list, const char *host);

#endif
