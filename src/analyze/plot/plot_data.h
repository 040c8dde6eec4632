/* All that is kept of the inputs once each has been read. */
#ifndef TIMEM_PLOT_DATA_H
#define TIMEM_PLOT_DATA_H

#include "history.h"
#include "many_runs.h"

#include "timem/model/quality.h"

/* What the inputs hold of one quantity. */
struct quantity_data {
    bool has_values;
    double size;                 /* the highest total of a counter, or peak of a level */
    struct label reason;         /* why it was unavailable, if a summary says */
    enum certainty certainty;    /* the worst of any known total */
    struct label inexact_reason; /* why that is not exact */
    struct many_runs runs;
};

/* Set the first member and zero the rest. */
struct plot_data {
    bool *is_unreadable; /* a flag for each input */
    struct run_list list;
    struct selection selection;
    bool has_many;                      /* ranks, or more runs than can overlay */
    bool has_too_many_jobs;             /* for charts to tell anything, so no samples are read */
    struct history histories[RUNS_MAX]; /* one for each run, or with many, for the present one */
    struct quantity_data *quantities;   /* one for each quantity */
    struct wait_map waits;
    struct program_stacks stacks; /* of one run, or of a job's ranks */
    struct step_timeline timeline;

    uint64_t samples;
    uint64_t missed;
    uint64_t dropped;
    bool lacks_events;
    size_t unreadable_runs;
    size_t empty_runs;
};

/* Reads the inputs, and sets the picture's times, lanes and flame; of a history of runs, it makes
 * the whole picture. Logs what fails. The data must be freed either way. */
bool plot_data_read(struct plot_data *data, struct picture *picture, const struct loaded *loaded,
                    const struct medium *medium);
void plot_data_free(struct plot_data *data);

#endif
