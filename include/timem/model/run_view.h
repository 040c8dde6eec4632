/* A recording, or a window of one, decoded once. Reports ask this, not the JSON, what a run used,
 * how far to trust it and how it ended. */
#ifndef TIMEM_RUN_VIEW_H
#define TIMEM_RUN_VIEW_H

#include "timem/model/allocation.h"
#include "timem/model/ending.h"
#include "timem/model/job_identity.h"
#include "timem/model/quality.h"
#include "timem/model/records.h"

/* It borrows from both records, and needs no freeing. */
struct run_view {
    const cJSON *header;
    const cJSON *summary; /* for the parts that sources add */
    bool is_window;
    struct ending ending;
    struct job_identity job;
    struct allocation allocation;

    struct layout layout;
    struct sample totals;
    struct quality quality[LAYOUT_MAX]; /* of each total */
    double covered[LAYOUT_MAX];         /* the share of the CPU time in runs that have the total */
};

void run_view_decode(struct run_view *view, const cJSON *header, const cJSON *summary);

/* Of user plus system time. */
struct quality run_view_cpu_quality(const struct run_view *view);

/* Appends a text that is the same for all runs whose column of that metric measured the same node,
 * cgroup or device. A device goes by its uuid where the header has one, because schedulers number
 * GPUs afresh for each task. */
void run_view_print_owner(struct text *out, const struct run_view *view, size_t index);

/* The uuid that the header's `gpus` give the column's instance, or NULL. */
const char *run_view_device_uuid(const struct run_view *view, const struct column *column);

#endif
