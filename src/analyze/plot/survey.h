/* All that is kept of the inputs once each has been read. */
#ifndef TIMEM_PLOT_SURVEY_H
#define TIMEM_PLOT_SURVEY_H

#include "history.h"
#include "many_runs.h"

#include "timem/model/quality.h"

/* One quantity over all inputs. */
struct observed {
    bool has_values;
    double size;              /* the highest total of a counter, or peak of a level */
    struct label reason;      /* why it was unavailable, if a summary says */
    enum certainty certainty; /* the worst of any known total */
    struct label doubt;       /* why that is not exact */
    struct many_runs runs;
};

#define FAILED_NAMED_MAX 3

/* Set the first member and zero the rest. */
struct survey {
    bool *is_unreadable; /* a flag for each input */
    struct roster roster;
    struct selection selection;
    bool has_many;                      /* ranks, or more runs than can overlay */
    struct history histories[RUNS_MAX]; /* unless it has many */
    struct observed *observed;          /* one for each quantity */
    struct wait_map waits;
    struct program_stacks stacks; /* of one run, or of a job's ranks */
    struct step_timeline timeline;

    uint64_t samples;
    uint64_t missed;
    uint64_t dropped;
    bool lacks_events;
    size_t unreadable_runs;
    size_t empty_runs;
    size_t failed_runs;
    size_t incomplete_runs;
    struct text failed_names; /* the first few */
    struct label ending;      /* of the last run read */
};

/* Also sets the picture's times, lanes and flame. Logs what fails; free the survey either way. */
bool survey_read(struct survey *survey, struct picture *picture,
                 const struct report_request *request, const struct medium *medium);
void survey_free(struct survey *survey);

#endif
