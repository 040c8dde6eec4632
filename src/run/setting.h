/* The setting in which a command runs: for whom, with what grant, and with how many threads. */
#ifndef TIMEM_RUN_SETTING_H
#define TIMEM_RUN_SETTING_H

#include "timem/model/job.h"

/* NULL if it is not known. It lasts until the next call. */
const char *setting_user(char *const *environment);

/* Adds `user`, `allocation`, `threading` and `terminal`, once the sources have added their parts.
 */
void setting_describe(char *const *environment, const struct job *job, bool has_terminal,
                      bool is_recorded, cJSON *header);

#endif
