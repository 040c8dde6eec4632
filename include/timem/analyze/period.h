/* --since and --until: choosing jobs by their start. */
#ifndef TIMEM_ANALYZE_PERIOD_H
#define TIMEM_ANALYZE_PERIOD_H

#include "timem/analyze/commands.h"
#include "timem/recording/inputs.h"

/* Either text may be NULL. Logs a bad one. */
bool period_parse(struct period *period, const char *since, const char *until);

/* Keeps the inputs of the jobs that started in the period, and those that cannot be read, for the
 * command to report. A job stays whole. False, which is logged, if none is left. */
bool period_choose(const struct period *period, struct inputs *inputs);

#endif
