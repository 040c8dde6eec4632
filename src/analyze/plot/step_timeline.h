/* When each step ran, from `process` events: a row for a step, and a bar for a run of it. Its
 * memory is bounded, since the bars of a crowded row are joined. Start from {0}. */
#ifndef TIMEM_PLOT_STEP_TIMELINE_H
#define TIMEM_PLOT_STEP_TIMELINE_H

#include "program_stacks.h"

struct step_timeline {
    struct tally steps;
    struct idmap running; /* by pid */
};

/* These take `process` and `program` events. `origin` is the start of the run or window. */
void step_timeline_add_process(struct step_timeline *timeline, const cJSON *event, double origin);
void step_timeline_add_program(struct step_timeline *timeline, const cJSON *event);
void step_timeline_end_run(struct step_timeline *timeline, double end);

/* A step gets the colour that it has in `stacks`. */
void step_timeline_draw(struct step_timeline *timeline, struct picture *picture,
                        const struct program_stacks *stacks);
void step_timeline_free(struct step_timeline *timeline);

#endif
