/* The runs to be plotted, in the order in which they are drawn, and their short names. */
#ifndef TIMEM_PLOT_RUN_LIST_H
#define TIMEM_PLOT_RUN_LIST_H

#include "../common/load.h"
#include "names.h"

/* Start from {0}. It must not move once it is read. */
struct run_list {
    const struct loaded *loaded;
    const struct job_run *
        *runs; /* by launch and rank for one job, otherwise as given; without copies */
    size_t count;
    bool are_ranks; /* of one launch */
    bool are_steps; /* of one job, in a folder; they share its time axis. Named files overlay. */
    bool one_command;
    struct layout columns; /* that any run has */

    size_t common_folder; /* the length of the folder with which every path starts */
    struct names names;
};

/* Borrows `loaded`. */
void run_list_create(struct run_list *list, const struct loaded *loaded);
void run_list_remove(struct run_list *list, size_t index);
void run_list_free(struct run_list *list);

/* "rank 3", or the part of the run's path that tells it from the others. */
struct label run_list_name(const struct run_list *list, size_t index);

#endif
