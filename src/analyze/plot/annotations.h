/* What stands on the time axis of one run: phases, pauses and signals. */
#ifndef TIMEM_PLOT_ANNOTATIONS_H
#define TIMEM_PLOT_ANNOTATIONS_H

#include "label.h"

#include "timem/base/json.h"

#define NOTES_MAX 512

/* A signal is drawn at its start. Its end is the next signal's start, so that when there are too
 * many, those in a crowd are the ones left out. */
struct note {
    double start;
    double end;
    struct label text;
};

/* In time order. Past NOTES_MAX, the shortest are left out. */
struct notes {
    struct note *items;
    size_t count;
    size_t capacity;
    size_t left_out;
};

/* Start from {0}. */
struct annotations {
    struct notes phases;
    struct notes pauses;
    struct notes signals;
};

/* Keeps marks, signals and pauses, and ignores other events. */
void annotations_add_event(struct annotations *annotations, const cJSON *event);

/* Whether the latest pause lies, in part at least, between two times. */
bool annotations_paused(const struct annotations *annotations, double start, double end);

/* Ends the last phase, pause and signal at `end`. */
void annotations_finish(struct annotations *annotations, double end);

/* For ranks, which mostly share their notes: takes the phases and pauses of `other` where there are
 * none yet, and the signals that are not there already. */
void annotations_merge(struct annotations *annotations, struct annotations *other);

void annotations_free(struct annotations *annotations);

#endif
