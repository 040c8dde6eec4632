/* The screen shows one job in full, or a table if there is no single job to choose. */
#include "views.h"

#include "timem/base/wording.h"
#include "timem/report/render.h"

#include <stdlib.h>

#define PROBLEMS_MAX 3
#define PHASE_COLUMNS_MAX 16

/* The table's heading and its notes. */
#define TABLE_FRAME_LINES 3

static void add_heading(struct document *document, const struct live_job *job)
{
    const struct job_row *row = job->row;
    const struct live_run *shown = job->first;
    cJSON *header = follower_create_header(shown->file->follower);
    header_print_command(&document_add(document, BLOCK_TITLE, "Command")->text, header);
    cJSON_Delete(header);
    print_job_name(&document_add(document, BLOCK_LINE, "Job")->text, job);
    if (row->launches.count > 1) {
        document_say(document, ", %zu steps", row->launches.count);
    } else if (row->launches.items->is_of_ranks) {
        document_say(document, ", %zu rank%s", job->count, plural(job->count));
    }
    if (row->node_count > 1) {
        document_say(document, " on %zu nodes", row->node_count);
    } else if (shown->run->host) {
        document_say(document, " on %s", shown->run->host);
    }
    document_add(document, BLOCK_LINE, "State");
    say_state(document, job);
    if (job->phase_of) {
        document_add(document, BLOCK_LINE, "Phase");
        say_phase(document, job);
    }
    add_silence_line(document, job, "");
    add_missing_line(document, job, "");
}

/* What matters least comes last, since a small screen shows only the top. */
static void add_job(struct document *document, const struct live_job *job, struct terminal terminal)
{
    document_start_part(document, PART_HEADING);
    add_heading(document, job);
    document_start_part(document, PART_FIGURES);
    watch_add_charts(document, job, terminal);
    document_start_part(document, PART_FINDINGS);
    document_findings(document, &job->row->findings, SEVERITY_NOTE);
    document_start_part(document, PART_TABLES);
    watch_add_spread(document, job);
}

static void add_row(struct table *table, const struct live_job *job)
{
    static const char *const outcomes[] = {[OUTCOME_SUCCEEDED] = "ended",
                                           [OUTCOME_UNKNOWN] = "unknown",
                                           [OUTCOME_INCOMPLETE] = "incomplete",
                                           [OUTCOME_FAILED] = "failed"};
    bool has_ended = job->state == LIVE_ENDED;
    struct text cell = {0};
    print_job_name(&cell, job);
    table_cell(table, "%s", text_string(&cell));
    table_cell(table, "%s",
               has_ended                   ? outcomes[job->row->outcome]
               : job->state == LIVE_SILENT ? "silent"
                                           : "running");
    table_cell(table, "%s",
               human_duration((double)(has_ended ? job->row->wall_ns : job->t_ns)).text);
    for (enum resource resource = RESOURCE_CPU; resource <= RESOURCE_MEMORY; resource++) {
        table_cell(table, "%s%s", usage_mark(job, resource),
                   usage_human(resource, job->usage[resource]).text);
    }
    text_truncate(&cell, 0);
    if (job->row->findings.count > 0) {
        text_add(&cell, job->row->findings.items->id);
    } else if (job->phase_of) {
        wording_add_short(&cell, job->phase_of->phase.data, PHASE_COLUMNS_MAX);
    }
    table_cell(table, "%s", text_string(&cell));
    text_free(&cell);
}

static void add_table(struct document *document, const struct live_job *jobs, size_t count,
                      size_t height)
{
    struct table table = {0};
    static const char *const headings[] = {"State", "Time", "CPU", "Memory", ""};
    table_column(&table, "Job", ALIGN_PATH);
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(&table, headings[i], i > 0 && *headings[i] ? ALIGN_RIGHT : ALIGN_LEFT);
    }
    size_t used = document->count + (document->count > 0) + TABLE_FRAME_LINES;
    size_t room = u64_max(u64_excess(height, used), 1);
    size_t shown = 0;
    bool shows_ended = false;
    for (enum live_state state = 0; state < LIVE_STATE_COUNT; state++) {
        for (size_t i = 0; i < count && shown < room; i++) {
            if (jobs[i].state == state) {
                add_row(&table, &jobs[i]);
                shows_ended |= state == LIVE_ENDED;
                shown++;
            }
        }
    }
    if (shown < count) {
        table_note(&table, "and %zu more", count - shown);
    }
    if (shows_ended) {
        table_note(&table, "A job that has ended shows its mean CPU and its peak memory");
    }
    document_start_part(document, PART_TABLES);
    document_table(document, &table);
}

/* The only job that runs; or else the only one that ran while we watched. NULL if there is none. */
static const struct live_job *choose_job(const struct live_job *jobs, size_t count)
{
    const struct live_job *running = NULL;
    const struct live_job *seen = NULL;
    size_t running_count = 0;
    size_t seen_count = 0;
    for (const struct live_job *job = jobs; job < jobs + count; job++) {
        if (job->state == LIVE_RUNNING) {
            running = job;
            running_count++;
        } else if (job->was_seen_growing || count == 1) {
            seen = job;
            seen_count++;
        }
    }
    return running_count == 1 ? running : running_count == 0 && seen_count == 1 ? seen : NULL;
}

static void add_other_jobs(struct document *document, const struct live_job *jobs, size_t count,
                           const struct live_job *chosen)
{
    size_t counts[LIVE_STATE_COUNT] = {0};
    for (const struct live_job *job = jobs; job < jobs + count; job++) {
        counts[job->state] += job != chosen;
    }
    document_start_part(document, PART_NOTES);
    if (counts[LIVE_ENDED] > 0) {
        document_line(document, NULL, "%zu other job%s ended", counts[LIVE_ENDED],
                      counts[LIVE_ENDED] == 1 ? " has" : "s have");
    }
    if (counts[LIVE_SILENT] > 0) {
        document_line(document, NULL, "The files of %zu other job%s stopped growing unfinished",
                      counts[LIVE_SILENT], plural(counts[LIVE_SILENT]));
    }
}

static void add_problems(struct document *document, const struct watchlist *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        const char *problem = watchlist_problem(list, i);
        if (problem && count++ < PROBLEMS_MAX) {
            document_line(document, NULL, "%s: %s", list->runs[i]->path, problem);
        }
    }
    if (count > PROBLEMS_MAX) {
        document_line(document, NULL, "and %zu more files with problems", count - PROBLEMS_MAX);
    }
}

void watch_screen_print(struct text *out, const struct watchlist *list, struct terminal terminal,
                        size_t height)
{
    struct document document = {0};
    if (list->looked_count < list->count) {
        document_line(&document, NULL, "Reading file %zu of %zu", list->looked_count + 1,
                      list->count);
    }
    if (watchlist_awaits_ranks(list)) {
        document_line(&document, NULL, AWAITING_RANKS);
    }
    add_problems(&document, list);
    size_t count = list->set.job_count;
    struct live_job *jobs = calloc(count + 1, sizeof *jobs);
    for (size_t i = 0; i < count; i++) {
        jobs[i] = live_job_of(list, &list->jobs[i]);
    }
    const struct live_job *chosen = choose_job(jobs, count);
    if (chosen) {
        add_job(&document, chosen, terminal);
        add_other_jobs(&document, jobs, count, chosen);
    } else if (count > 0) {
        add_table(&document, jobs, count, height);
    } else if (document.count == 0) {
        document_line(&document, NULL, "No recording yet");
    }
    render_text(out, &document,
                &(struct text_style){.width = terminal.width, .colour = terminal.colour});
    document_clear(&document);
    for (size_t i = 0; i < count; i++) {
        free(jobs[i].runs);
    }
    free(jobs);
}
