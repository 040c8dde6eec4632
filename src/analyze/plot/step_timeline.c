#include "step_timeline.h"

#include "timem/base/array.h"
#include "timem/model/accounts.h"
#include "timem/model/amount.h"
#include "timem/model/command_brief.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ROWS_DRAWN 20
#define BARS_IN_ROW 128
#define NAME_COLUMNS 26
#define COMMAND_COLUMNS 70

struct run {
    double start;
    double end;
    uint64_t count; /* of runs that were joined */
    char *command;  /* NULL if there are several, or without --commands */
};

struct step {
    struct run *runs;
    size_t count;
    size_t capacity;
    double gap; /* runs that are closer than this are joined, once there are too many */
    double cpu;
    bool was_seen; /* by a sample */
};

struct running {
    struct step *step;
    struct run run;
    bool is_fork;
};

static struct step *find_step(struct step_timeline *timeline, const char *name)
{
    if (!name || (timeline->steps.count >= PROGRAMS_MAX && !tally_find(&timeline->steps, name))) {
        return NULL;
    }
    struct tally_entry *entry = tally_add(&timeline->steps, name, 0);
    if (!entry->data) {
        entry->data = calloc(1, sizeof(struct step));
    }
    return entry->data;
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct run *)a)->start, ((const struct run *)b)->start);
}

static void forget_command(struct run *run)
{
    free(run->command);
    run->command = NULL;
}

static void absorb(struct run *earlier, struct run *later)
{
    earlier->end = fmax(earlier->end, later->end);
    earlier->count += later->count;
    forget_command(earlier);
    forget_command(later);
}

static void join_runs(struct step *step)
{
    qsort(step->runs, step->count, sizeof *step->runs, by_start);
    for (bool is_first = true; step->count > BARS_IN_ROW / 2; is_first = false) {
        step->gap = is_first ? step->gap : fmax(2 * step->gap, 1e-5);
        struct run *last = step->runs;
        for (struct run *run = last + 1; run < step->runs + step->count; run++) {
            if (run->start - last->end >= step->gap) {
                *++last = *run;
                continue;
            }
            absorb(last, run);
        }
        step->count = (size_t)(last - step->runs) + 1;
    }
}

/* The step takes over the run's `command`. */
static void add_run(struct step *step, struct run run)
{
    if (step->count == BARS_IN_ROW) {
        join_runs(step);
    }
    ARRAY_RESERVE(step->runs, step->capacity, step->count + 1);
    step->runs[step->count++] = run;
}

static struct run begin_run(const cJSON *event, double start)
{
    struct text command = {0};
    if (json_get(event, "arguments")) {
        command_add_brief(&command, event, COMMAND_COLUMNS);
    }
    return (struct run){start, start, 1, command.data};
}

static void free_running(void *state)
{
    struct running *running = state;
    free(running->run.command);
    free(running);
}

static void end_run(struct running *running, double end)
{
    running->run.end = fmax(running->run.start, end);
    add_run(running->step, running->run);
    running->run.command = NULL;
}

void step_timeline_add_process(struct step_timeline *timeline, const cJSON *event, double origin)
{
    const char *action = json_get_text(event, "action");
    uint64_t pid = amount_get(event, "pid");
    double time = seconds_of(amount_get(event, "t_ns"));
    if (!action) {
        return;
    }
    struct running *earlier = idmap_take(&timeline->running, pid);
    bool is_exec = strcmp(action, "exec") == 0;
    bool was_known = earlier != NULL;
    /* The moment between a fork and its exec is no run of the parent's step. */
    if (earlier && !(is_exec && earlier->is_fork)) {
        end_run(earlier, time);
    }
    if (earlier) {
        free_running(earlier);
    }
    struct step *step =
        find_step(timeline, json_get_text(event, json_get(event, "step") ? "step" : "name"));
    if (step && strcmp(action, "exit") != 0) {
        struct running *running = malloc(sizeof *running);
        idmap_put(&timeline->running, pid, running);
        bool has_parent =
            idmap_get(&timeline->running, amount_get(event, "parent_pid")) || origin > 0;
        bool is_fork = !is_exec && has_parent && !cJSON_IsTrue(json_get(event, "sampled"));
        *running = (struct running){step, begin_run(event, time), is_fork};
    } else if (step && !was_known && origin > 0) {
        end_run(&(struct running){step, begin_run(event, origin), false}, time);
    }
}

void step_timeline_add_program(struct step_timeline *timeline, const cJSON *event)
{
    struct step *step = find_step(timeline, json_get_text(event, "name"));
    if (step) {
        step->cpu += seconds_of(amount_get(event, "cpu_ns"));
        step->was_seen |= amount_get(event, "processes") > 0;
    }
}

void step_timeline_end_run(struct step_timeline *timeline, double end)
{
    for (size_t i = 0; i < timeline->running.capacity; i++) {
        if (timeline->running.slots[i].value) {
            end_run(timeline->running.slots[i].value, end);
        }
    }
    idmap_free(&timeline->running, free_running);
    timeline->running = (struct idmap){0};
}

/* Sorts the steps by falling time, on the clock or the CPU, and returns how many have bars. A step
 * with samples but no start or exit ran from before the window until after it. */
static size_t rank_steps(struct step_timeline *timeline, const struct picture *picture)
{
    size_t count = 0;
    for (size_t i = 0; i < timeline->steps.count; i++) {
        struct tally_entry *entry = timeline->steps.entries[i];
        struct step *step = entry->data;
        if (step->count == 0 && step->was_seen) {
            add_run(step, (struct run){picture->start, picture->end, 1, NULL});
        }
        if (step->count == 0) {
            continue;
        }
        count++;
        qsort(step->runs, step->count, sizeof *step->runs, by_start);
        double seconds = step->cpu;
        for (const struct run *run = step->runs; run < step->runs + step->count; run++) {
            seconds += run->count == 1 ? run->end - run->start : 0;
        }
        entry->sum = 1 + (uint64_t)fmin(seconds * 1e6, 1e18);
    }
    tally_sort(&timeline->steps);
    return count;
}

static int by_first_run(const void *a, const void *b)
{
    const struct tally_entry *x = *(struct tally_entry *const *)a;
    const struct tally_entry *y = *(struct tally_entry *const *)b;
    int order = by_start(((struct step *)x->data)->runs, ((struct step *)y->data)->runs);
    return order ? order : COMPARE(x->index, y->index);
}

void step_timeline_draw(struct step_timeline *timeline, struct picture *picture,
                        const struct program_stacks *stacks)
{
    size_t count = rank_steps(timeline, picture);
    size_t rows = u64_min(count, ROWS_DRAWN);
    if (rows == 0) {
        return;
    }
    struct panel *panel = picture_add_panel(picture, label_of("Timeline of the steps"),
                                            (struct measure){SCALE_COUNT, ""});
    panel_make_heat(panel, rows, 1);
    panel->bars = calloc(rows * BARS_IN_ROW, sizeof *panel->bars);
    qsort(timeline->steps.entries, rows, sizeof *timeline->steps.entries, by_first_run);
    for (size_t row = 0; row < rows; row++) {
        const struct tally_entry *entry = timeline->steps.entries[row];
        const struct step *step = entry->data;
        struct label name = label_of(entry->key);
        panel->heat.row_labels[row] = label_fit(name.text, NAME_COLUMNS);
        for (const struct run *run = step->runs; run < step->runs + step->count; run++) {
            struct label text = run->count > 1
                                    ? label_printf("%.0f runs of %s", (double)run->count, name.text)
                                    : label_of(run->command ? run->command : name.text);
            panel->bars[panel->bar_count++] = (struct bar){
                row, program_stacks_colour(stacks, entry->key), {run->start, run->end, text}};
        }
    }
    if (rows < count) {
        picture_add_caption(
            picture, label_printf("The timeline has the %zu longest of %zu steps.", rows, count));
    }
}

void step_timeline_free(struct step_timeline *timeline)
{
    for (size_t i = 0; i < timeline->steps.count; i++) {
        struct step *step = timeline->steps.entries[i]->data;
        for (size_t k = 0; k < step->count; k++) {
            free(step->runs[k].command);
        }
        free(step->runs);
    }
    tally_free(&timeline->steps);
    idmap_free(&timeline->running, free_running);
}
