#include "frame.h"

#include "timem/base/table.h"
#include "timem/base/wording.h"
#include "timem/report/screen.h"

#include <inttypes.h>
#include <string.h>

#define OUTLIERS_MAX 6
#define SPREAD_LINES_MAX 5
#define PROBLEMS_MAX 3
#define JOB_NAME_COLUMNS 24
#define JOB_PHASE_COLUMNS 16

static void print_heading(struct text *out, const struct job_status *job, struct terminal terminal)
{
    const struct member *first = job->ranks->member;
    text_add(out, terminal.colour ? "Command   \033[1m" : "Command   ");
    size_t start = out->length;
    header_print_command(out, job->ranks->run->content.header);
    wording_shorten(out, start, terminal.width - SCREEN_LABEL_WIDTH);
    text_add(out, terminal.colour ? "\033[0m\n" : "\n");

    start = out->length;
    text_add(out, "Job       ");
    job_status_print_name(out, job);
    if (job->is_of_ranks) {
        text_printf(out, ", %zu rank%s", job->count, plural(job->count));
    }
    if (job->node_count > 1) {
        text_printf(out, " on %zu nodes", job->node_count);
    } else if (first->host) {
        text_add(out, " on ");
        text_add_printable(out, first->host);
    }
    text_add(out, "\nState     ");
    job_status_print_state(out, job);
    if (job->phase_of && job->state != RANK_ENDED) {
        text_add(out, "\nPhase     ");
        job_status_print_phase(out, job);
    }
    text_add(out, "\n");
    wording_wrap(out, start, terminal.width, SCREEN_LABEL_WIDTH);
}

/* What matters least comes last, since a small screen shows only the top. */
static void print_job(struct text *out, const struct job_status *job, struct terminal terminal,
                      size_t height)
{
    print_heading(out, job, terminal);
    size_t start = out->length;
    job_status_print_gaps(out, job);
    wording_wrap(out, start, terminal.width, 0);
    charts_print(screen_next_part(out), job, terminal);

    start = screen_next_part(out)->length;
    findings_print(out, &job->findings, "", SEVERITY_NOTE);
    wording_wrap(out, start, terminal.width, 0);
    size_t taken = wording_count_lines(screen_next_part(out)) + SPREAD_LINES_MAX;
    spread_print(out, job, u64_min(u64_max(u64_excess(height, taken), 2), OUTLIERS_MAX));
}

static void add_row(struct table *table, const struct job_status *job)
{
    static const char *const states[] = {"running", "silent", "ended"};
    struct text cell = {0};
    job_status_print_name(&cell, job);
    /* Paths differ at their ends. */
    const char *name = text_string(&cell);
    const char *slash = strrchr(name, '/');
    table_cell(table, "%s", slash && wording_width(name) > JOB_NAME_COLUMNS ? slash + 1 : name);
    bool has_failed = false;
    for (size_t i = 0; i < job->count; i++) {
        has_failed |= ending_is_failure(&job->ranks[i].run->content.facts.ending);
    }
    table_cell(table, "%s", has_failed && job->state == RANK_ENDED ? "failed" : states[job->state]);
    table_cell(table, "%s", human_duration((double)job->t_ns).text);
    for (enum resource resource = RESOURCE_CPU; resource <= RESOURCE_MEMORY; resource++) {
        text_truncate(&cell, 0);
        usage_print(&cell, resource, job->usage[resource]);
        table_cell(table, "%s", text_string(&cell));
    }
    text_truncate(&cell, 0);
    if (job->findings.count > 0) {
        text_add(&cell, job->findings.items->id);
    } else if (job->phase_of && job->state != RANK_ENDED) {
        wording_add_short(&cell, job->phase_of->content.phase.data, JOB_PHASE_COLUMNS);
    }
    table_cell(table, "%s", text_string(&cell));
    table->failed |= cell.failed;
    text_free(&cell);
}

static void print_jobs(struct text *out, const struct frame *frame, size_t height)
{
    struct table table = {0};
    static const char *const headings[] = {"Job", "State", "Time", "CPU", "Memory", ""};
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(&table, headings[i], i >= 2 && *headings[i] ? ALIGN_RIGHT : ALIGN_LEFT);
    }
    size_t room = u64_max(u64_excess(height, wording_count_lines(out) + 3), 1);
    size_t shown = 0;
    bool shows_ended = false;
    for (enum rank_state state = 0; state < RANK_STATE_COUNT; state++) {
        for (size_t i = 0; i < frame->job_count && shown < room; i++) {
            if (frame->jobs[i].state == state) {
                add_row(&table, &frame->jobs[i]);
                shows_ended |= state == RANK_ENDED;
                shown++;
            }
        }
    }
    if (shown < frame->job_count) {
        table_note(&table, "and %zu more", frame->job_count - shown);
    }
    if (shows_ended) {
        table_note(&table, "A job that has ended shows its mean CPU and its peak memory");
    }
    table_print(out, &table);
}

/* The only one that runs; or else the only one that ran while we watched. NULL if there is none. */
static const struct job_status *choose_job(const struct frame *frame)
{
    const struct job_status *running = NULL;
    const struct job_status *seen = NULL;
    size_t running_count = 0;
    size_t seen_count = 0;
    for (const struct job_status *job = frame->jobs; job < frame->jobs + frame->job_count; job++) {
        if (job->state == RANK_RUNNING) {
            running = job;
            running_count++;
        } else if (job->was_seen_growing || frame->job_count == 1) {
            seen = job;
            seen_count++;
        }
    }
    return running_count == 1 ? running : running_count == 0 && seen_count == 1 ? seen : NULL;
}

static void print_others(struct text *out, const struct frame *frame,
                         const struct job_status *chosen)
{
    size_t counts[RANK_STATE_COUNT] = {0};
    for (const struct job_status *job = frame->jobs; job < frame->jobs + frame->job_count; job++) {
        counts[job->state] += job != chosen;
    }
    if (counts[RANK_ENDED] > 0) {
        text_printf(out, "%zu other job%s ended\n", counts[RANK_ENDED],
                    counts[RANK_ENDED] == 1 ? " has" : "s have");
    }
    if (counts[RANK_SILENT] > 0) {
        text_printf(out, "The files of %zu other job%s stopped growing without an end\n",
                    counts[RANK_SILENT], plural(counts[RANK_SILENT]));
    }
}

static void print_problems(struct text *out, const struct watchlist *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        const char *problem = watchlist_problem(list, i);
        if (problem && count++ < PROBLEMS_MAX) {
            text_add_printable(out, list->runs[i]->input.path);
            text_printf(out, ": %s\n", problem);
        }
    }
    if (count > PROBLEMS_MAX) {
        text_printf(out, "and %zu more files with problems\n", count - PROBLEMS_MAX);
    }
}

void frame_print(struct text *out, const struct frame *frame, struct terminal terminal,
                 size_t height)
{
    const struct watchlist *list = frame->list;
    if (list->looked_count < list->count) {
        text_printf(out, "Reading file %zu of %zu\n", list->looked_count + 1, list->count);
    }
    print_problems(out, list);
    wording_wrap(out, 0, terminal.width, 4);
    const struct job_status *chosen = choose_job(frame);
    if (chosen) {
        print_job(screen_next_part(out), chosen, terminal, height);
        print_others(screen_next_part(out), frame, chosen);
    } else if (frame->job_count > 0) {
        print_jobs(screen_next_part(out), frame, height);
    } else if (out->length == 0) {
        text_add(out, "No recording yet\n");
    }
    screen_finish(out);
}
