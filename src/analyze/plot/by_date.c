#include "by_date.h"

#include "timem/base/array.h"
#include "timem/base/clock.h"
#include "timem/base/date.h"
#include "timem/job/past_runs.h"

#include <math.h>
#include <stdlib.h>

#define HISTORY_RUNS_MIN 5
#define SPANS_MAX 4096

/* Runs without a name that follow each other within a day are more likely repeats to overlay. */
#define UNNAMED_SPAN_MIN_S 86400

/* The dated runs of one name. */
struct course {
    struct namesakes runs;
    double wall_s; /* of them all */
};

/* What the local clock showed, in seconds since 1970. */
static double clock_seconds(const struct past_run *run)
{
    struct tm fields = {0};
    localtime_r(&(time_t){(time_t)(run->started_unix_ns / NS_PER_S)}, &fields);
    return seconds_of(run->started_unix_ns) + (double)fields.tm_gmtoff;
}

static struct course measure_course(struct namesakes runs)
{
    while (runs.count > 0 && runs.items->started_unix_ns == 0) {
        runs = (struct namesakes){runs.items + 1, runs.count - 1};
    }
    struct course course = {runs, 0};
    for (size_t i = 0; i < runs.count; i++) {
        course.wall_s += seconds_of(runs.items[i].needs->wall_ns);
    }
    return course;
}

/* The tasks of one array, and other runs that ran side by side, are no history. */
static bool is_history(struct course course)
{
    if (course.runs.count < HISTORY_RUNS_MIN) {
        return false;
    }
    const struct past_run *first = course.runs.items;
    const struct past_run *last = first + course.runs.count - 1;
    double span_s = seconds_of(last->started_unix_ns - first->started_unix_ns);
    return span_s > (HISTORY_RUNS_MIN - 2) * course.wall_s / (double)course.runs.count &&
           (first->has_name || span_s >= UNNAMED_SPAN_MIN_S) &&
           !(first->run->job.array_id && first->run->job.array_id == last->run->job.array_id);
}

static int by_time_taken(const void *left, const void *right)
{
    const struct course *a = left;
    const struct course *b = right;
    int order = COMPARE(b->wall_s, a->wall_s);
    return order ? order : COMPARE(a->runs.items, b->runs.items);
}

static double wall_of(const struct past_run *run)
{
    return seconds_of(run->needs->wall_ns);
}

static double memory_of(const struct past_run *run)
{
    return (double)run->needs->memory_high_bytes;
}

/* A run that did not finish would look like a fall, so it gets no point. */
static void add_line(struct picture *picture, struct panel *panel, struct namesakes runs,
                     double figure(const struct past_run *), double unit)
{
    struct series series = {.limit = SPANS_MAX};
    double at = 0;
    for (const struct past_run *run = runs.items; run < runs.items + runs.count; run++) {
        double value = figure(run) / unit;
        at = fmax(at, clock_seconds(run));
        picture->start = fmin(picture->start, at);
        picture->end = fmax(picture->end, at);
        if (run->is_finished && value > 0) {
            series_add(&series,
                       (struct span){at, at, value, (float)value, (float)value, .instant = true});
        }
    }
    panel_add_line(panel, label_of(""), panel->line_count, &series);
}

static void draw_courses(struct picture *picture, const struct course *courses, size_t count)
{
    double mean_s = courses->wall_s / (double)courses->runs.count;
    double unit_s = mean_s >= 7200 ? 3600 : mean_s >= 120 ? 60 : 1;
    struct measure time = unit_s == 1    ? (struct measure){SCALE_NUMBER, "s"}
                          : unit_s == 60 ? (struct measure){SCALE_NUMBER, "min"}
                                         : (struct measure){SCALE_NUMBER, "h"};
    picture->is_by_date = true;
    picture->start = INFINITY;
    picture->lane_count = count;
    picture_add_panel(picture, label_of("Wall time"), time);
    picture_add_panel(picture, label_of("Memory needed"), (struct measure){SCALE_BINARY, "B"});
    for (size_t i = 0; i < count; i++) {
        add_line(picture, &picture->panels[0], courses[i].runs, wall_of, unit_s);
        add_line(picture, &picture->panels[1], courses[i].runs, memory_of, 1);
        if (count > 1) {
            picture->lanes[i].name = label_of(courses[i].runs.items->name);
            picture->lanes[i].label =
                label_printf("%s (%zu runs)", picture->lanes[i].name.text, courses[i].runs.count);
        }
    }
    picture->end = fmax(picture->end, picture->start + 1);
}

static void write_words(struct picture *picture, const struct course *courses, size_t total)
{
    size_t drawn = 0;
    uint64_t first_ns = UINT64_MAX;
    uint64_t last_ns = 0;
    for (const struct course *course = courses; course < courses + picture->lane_count; course++) {
        for (size_t i = 0; i < course->runs.count; i++) {
            drawn += course->runs.items[i].is_finished;
        }
        first_ns = u64_min(first_ns, course->runs.items->started_unix_ns);
        last_ns = u64_max(last_ns, course->runs.items[course->runs.count - 1].started_unix_ns);
    }
    picture->title = label_of(picture->lane_count > 1 ? "Runs by date" : courses->runs.items->name);
    picture->subtitle =
        label_printf("%zu runs, from %s to %s", drawn, human_date(first_ns, "%F %R").text,
                     human_date(last_ns, "%F %R").text);
    if (drawn < total) {
        picture_add_caption(
            picture, label_printf("Not drawn: %zu unfinished, or of other names.", total - drawn));
    }
    picture_add_caption(picture,
                        label_of("For what went on inside the runs: --metrics cpu,memory"));
}

bool by_date_draw(struct picture *picture, const struct run_set *set)
{
    bool is_one_users = set->job_count > 1;
    for (size_t i = 1; i < set->count; i++) {
        is_one_users &= set->runs[i]->user == set->runs[0]->user;
    }
    struct past_runs runs = {0};
    if (is_one_users) {
        past_runs_of_set(&runs, set);
    }
    struct course *courses = calloc(runs.count + 1, sizeof *courses);
    size_t count = 0;
    size_t covered = 0;
    for (struct namesakes group = {0}; past_runs_next(&runs, past_run_compare_names, &group);) {
        courses[count] = measure_course(group);
        if (is_history(courses[count])) {
            covered += courses[count++].runs.count;
        }
    }
    bool is_drawn = covered > runs.count / 2;
    if (is_drawn) {
        qsort(courses, count, sizeof *courses, by_time_taken);
        draw_courses(picture, courses, u64_min(count, RUNS_MAX));
        write_words(picture, courses, runs.count);
    }
    free(courses);
    past_runs_free(&runs);
    return is_drawn;
}
