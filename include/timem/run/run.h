/* One run of a command, from the fork to the report. */
#ifndef TIMEM_RUN_H
#define TIMEM_RUN_H

#include "timem/model/config.h"

/* Returns the wait status with which timem is to end. */
int run_command(const struct config *config);

#endif
