/* The setting in which a command runs: for whom, with what grant, and with how many threads. */
#ifndef TIMEM_RUN_SETTING_H
#define TIMEM_RUN_SETTING_H

#include "timem/model/job_identity.h"

#include <sys/types.h>

struct setting {
    char **const *environment; /* where the list is kept, as setenv moves it */
    uid_t uid;
    bool has_terminal;
};

/* NULL if it is not known. It lasts until the next call. */
const char *setting_user(char *const *environment, uid_t uid);

/* Adds `user`, `allocation`, `threading` and `terminal`, once the sources have added
 * their parts. */
void setting_describe(const struct setting *setting, const struct job_identity *job,
                      bool is_recorded, cJSON *header);

/* Reads a file for each process above `pid`, so a held command is released first. */
void setting_add_ancestors(pid_t pid, cJSON *header);

#endif
