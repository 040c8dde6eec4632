/* Programs that start work for others, known by their names. */
#ifndef TIMEM_LAUNCHERS_H
#define TIMEM_LAUNCHERS_H

enum launcher_kind {
    LAUNCHER_STEP,      /* a scheduler's daemons start the tasks */
    LAUNCHER_BATCH,     /* submits a job */
    LAUNCHER_REMOTE,    /* runs a command on another machine, or only carries data there */
    LAUNCHER_CONTAINER, /* a daemon starts the command */
    LAUNCHER_MPI        /* starts its own node's ranks itself, usually */
};

struct launcher_program {
    const char *name; /* as the kernel has it: at most 15 bytes */
    enum launcher_kind kind;

    /* A command line with timem in the right place. NULL for an MPI launcher's daemon, which a
     * program without a launcher may start too. */
    const char *example;
};

/* NULL for any other program. */
const struct launcher_program *launcher_program_find(const char *name);

#endif
