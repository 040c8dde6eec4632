/* The running process that timem attaches to, as /proc describes it. */
#ifndef TIMEM_RUN_TARGET_H
#define TIMEM_RUN_TARGET_H

#include "timem/base/text.h"

#include <limits.h>
#include <sys/types.h>

/* A file of strings that each end in a NUL, and a list of them that ends in NULL. */
struct words {
    struct text text;
    char **list;
};

struct target {
    pid_t pid;
    int stat_fd; /* stays with this process, whoever gets its pid later */
    uid_t uid;
    bool has_terminal;
    bool shares_cgroup;    /* with timem */
    char folder[PATH_MAX]; /* empty if unknown */
    char **command;        /* with its secrets masked */
    struct words environment;
};

/* Reads the description of process `pid`. Returns false, after saying why, if it cannot be
 * measured. Close the target either way. */
bool target_open(struct target *target, pid_t pid);
void target_close(struct target *target);

bool target_is_alive(const struct target *target);

#endif
