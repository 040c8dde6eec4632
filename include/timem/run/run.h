/* One run, from the fork or the attachment to the report. */
#ifndef TIMEM_RUN_H
#define TIMEM_RUN_H

#include "timem/base/text.h"
#include "timem/model/config.h"

/* These carry out a whole run, and return the wait status with which timem is to end. */
int run_command(const struct config *config);
int run_attached(const struct config *asked);

/* Appends what this machine lets timem measure. False if its counters count wrongly. */
bool run_check_machine(struct text *out);

#endif
