/* CPU and memory over time, stacked by the few largest programs, from `program` events. The ranks
 * of a job add up. Start from {0}. */
#ifndef TIMEM_PLOT_PROGRAM_STACKS_H
#define TIMEM_PLOT_PROGRAM_STACKS_H

#include "picture.h"

#include "timem/base/tally.h"

/* The colour of all that are not among the largest. */
#define COLOUR_OF_OTHERS (RUNS_MAX - 1)

struct program_stacks {
    struct tally programs;
    size_t layer_count; /* the first of `programs`, once drawn */
};

/* `origin` is the start of the run or window. */
void program_stacks_add(struct program_stacks *stacks, const cJSON *event, double origin,
                        const struct annotations *annotations);
void program_stacks_end_run(struct program_stacks *stacks, double end,
                            const struct annotations *annotations);

void program_stacks_draw(struct program_stacks *stacks, struct picture *picture, size_t columns,
                         bool of_ranks);

/* The colour of a program's layer. Call it after program_stacks_draw. */
size_t program_stacks_colour(const struct program_stacks *stacks, const char *name);

void program_stacks_free(struct program_stacks *stacks);

#endif
