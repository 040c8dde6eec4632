/* Speed-up: launches of one task at different counts of ranks or threads. */
#include "timem/job/job_list.h"

#include "timem/base/array.h"

#include <stdlib.h>
#include <string.h>

/* A run that failed or was cut short has done less than the task. */
static bool is_whole(const struct job_row *row)
{
    return row->outcome <= OUTCOME_UNKNOWN && row->run->task && row->wall_ns > 0 &&
           row->wall_ns != VALUE_UNKNOWN && !row->run->facts.needs.windowed &&
           !row->run->facts.needs.is_attached;
}

/* Threads that nothing counts are taken to fill their CPUs, as runtimes do by default. */
static uint64_t unstated_threads(const struct job_run *run)
{
    uint64_t seen = run->values[METRIC_THREADS];
    uint64_t cpus = run->width.allowed_cpus;
    uint64_t granted = (uint64_t)run->facts.allocation.cpus;
    cpus = granted > 0 && (cpus == 0 || granted < cpus) ? granted : cpus;
    return seen != VALUE_UNKNOWN && cpus > 0 && seen >= cpus ? cpus : 1;
}

static int by_task(const void *left, const void *right)
{
    const struct scaling_point *a = left;
    const struct scaling_point *b = right;
    int order = a->run->task == b->run->task ? 0 : strcmp(a->run->task, b->run->task);
    return order ? order : COMPARE(a->run->input_bytes, b->run->input_bytes);
}

static int by_width(const void *left, const void *right)
{
    const struct scaling_point *a = left;
    const struct scaling_point *b = right;
    int order =
        COMPARE((double)a->ranks * (double)a->threads, (double)b->ranks * (double)b->threads);
    order = order ? order : COMPARE(a->ranks, b->ranks);
    order = order ? order : COMPARE(a->wall_ns, b->wall_ns);
    return order ? order : COMPARE(a->run->order, b->run->order);
}

static int by_falling_time(const void *left, const void *right)
{
    const struct scaling_point *a = ((const struct scaling_series *)left)->points;
    const struct scaling_point *b = ((const struct scaling_series *)right)->points;
    int order = COMPARE(b->wall_ns, a->wall_ns);
    return order ? order : by_task(a, b);
}

/* Leaves one point for each width, and gives their count. */
static size_t fold_repeats(struct scaling_point *points, size_t count)
{
    size_t kept = 0;
    qsort(points, count, sizeof *points, by_width);
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct scaling_point point = points[first];
        while (end < count && points[end].ranks == point.ranks &&
               points[end].threads == point.threads) {
            end++;
        }
        point.runs = end - first;
        point.wall_ns = (points[first + (point.runs - 1) / 2].wall_ns +
                         points[first + point.runs / 2].wall_ns) /
                        2;
        points[kept++] = point;
    }
    return kept;
}

static void add_series(struct scaling *scaling, struct scaling_point *points, size_t count)
{
    bool has_ranks = false;
    for (size_t i = 0; i < count; i++) {
        has_ranks |= points[i].ranks > 1;
    }
    /* The other threads of an MPI rank are mostly the library's. */
    for (struct scaling_point *point = points; point < points + count; point++) {
        uint64_t stated = point->run->width.threads;
        point->threads = stated > 0 ? stated : has_ranks ? 1 : unstated_threads(point->run);
    }
    count = fold_repeats(points, count);
    for (struct scaling_point *point = points; point < points + count; point++) {
        point->speedup = (double)points->wall_ns / (double)point->wall_ns;
        point->efficiency = point->speedup * (double)points->ranks * (double)points->threads /
                            ((double)point->ranks * (double)point->threads);
    }
    if (count > 1) {
        scaling->series[scaling->count++] = (struct scaling_series){points, count};
    }
}

bool scaling_add(struct scaling *scaling, const struct job *job)
{
    const struct job_row *rows = job->steps ? job->steps : &job->row;
    for (const struct job_row *row = rows; row < rows + job->row.launches.count; row++) {
        if (!is_whole(row)) {
            continue;
        }
        if (!ARRAY_RESERVE(scaling->points, scaling->capacity, scaling->point_count + 1)) {
            return false;
        }
        scaling->points[scaling->point_count++] =
            (struct scaling_point){.run = row->run,
                                   .ranks = u64_max(row->size, row->run->width.ranks),
                                   .wall_ns = row->wall_ns};
    }
    return true;
}

bool scaling_finish(struct scaling *scaling)
{
    struct scaling_point *points = scaling->points;
    size_t count = scaling->point_count;
    scaling->series = calloc(count / 2 + 1, sizeof *scaling->series);
    if (!scaling->series || count == 0) {
        return scaling->series != NULL;
    }
    qsort(points, count, sizeof *points, by_task);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_task(&points[first], &points[end]) == 0) {
            end++;
        }
        add_series(scaling, points + first, end - first);
    }
    qsort(scaling->series, scaling->count, sizeof *scaling->series, by_falling_time);
    return true;
}

void scaling_free(struct scaling *scaling)
{
    free(scaling->series);
    free(scaling->points);
}
