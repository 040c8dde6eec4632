/* The table of jobs that the page sorts and filters. A cell is its text or, if it sorts by a
 * number, [text, number]. What is not known is "". */
#include "parts.h"

#include "timem/base/date.h"
#include "timem/base/wording.h"
#include "timem/report/figures.h"
#include "timem/report/render.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define JOB_COLUMNS 26

void print_finding_title(struct text *out, const char *id)
{
    size_t start = out->length;
    while (*id) {
        size_t length = strcspn(id, "_");
        if (strncmp(id, "cpu", 3) == 0 || strncmp(id, "gpu", 3) == 0) {
            text_printf(out, "%cPU%.*s", toupper((unsigned char)*id), (int)length - 3, id + 3);
        } else if (length == 2 && strncmp(id, "io", 2) == 0) {
            text_add(out, "I/O");
        } else {
            text_add_bytes(out, id, length);
        }
        text_add(out, id[length] ? " " : "");
        id += length + (id[length] == '_');
    }
    if (out->length > start) {
        out->data[start] = (char)toupper((unsigned char)out->data[start]);
    }
}

/* Takes the text. */
static cJSON *create_printable(struct text *text)
{
    struct text printable = {0};
    text_add_printable(&printable, text_string(text));
    cJSON *item = json_text(text_string(&printable));
    text_free(&printable);
    text_free(text);
    return item;
}

static void add_text(cJSON *list, const char *string)
{
    struct text text = {0};
    text_add(&text, string ? string : "");
    json_append(list, create_printable(&text));
}

static void add_number(cJSON *cells, const char *mark, struct human shown, double value)
{
    if (isnan(value)) {
        add_text(cells, NULL);
        return;
    }
    cJSON *cell = json_append(cells, cJSON_CreateArray());
    struct text text = {0};
    text_printf(&text, "%s%s", mark, shown.text);
    json_append(cell, create_printable(&text));
    json_append(cell, json_real((float)value));
}

static void add_share(cJSON *cells, struct use use)
{
    add_number(cells, "", render_percent(use_fraction(use)), use_fraction(use));
}

static void add_job_id(cJSON *cells, const struct job_run *run)
{
    struct text text = {0};
    job_identity_print_task(&text, &run->job);
    if (text.length == 0) {
        wording_add_path(&text, run->job.id ? run->job.id : run->path, JOB_COLUMNS);
    }
    json_append(cells, create_printable(&text));
}

static const struct {
    const char *heading;
    const char *filter; /* the words for all of its values, if the page offers a choice of them */
} columns[] = {{"Job", NULL},
               {"Name", "All names"},
               {"User", "All users"},
               {"Started", NULL},
               {"Time", NULL},
               {"CPU time", NULL},
               {"CPU use", NULL},
               {"Memory", NULL},
               {"Memory use", NULL},
               {"Idle CPU-h", NULL},
               {"Idle GiB-h", NULL},
               {"Idle GPU-h", NULL},
               {"Result", "All results"}};

/* In the order of `columns`. */
static cJSON *create_cells(const struct job_row *row)
{
    struct weights weights = job_row_weights(row);
    struct idle_hours idle = weights_idle_hours(weights);
    double wall_ns = figure_real(weights.wall_ns);
    double cpu_ns = figure_real(weights.cpu_ns);
    double memory_bytes = figure_real(weights.memory_bytes);
    cJSON *cells = cJSON_CreateArray();
    add_job_id(cells, row->run);
    add_text(cells, job_row_name(row));
    add_text(cells, row->run->user);
    add_text(cells, row->started_unix_ns > 0
                        ? human_date(row->started_unix_ns, "%Y-%m-%d %H:%M").text
                        : NULL);
    add_number(cells, "", human_duration(wall_ns), wall_ns);
    add_number(cells, quality_sign(row->cpu_quality), human_duration(cpu_ns), cpu_ns);
    add_share(cells, row->efficiency.cpu);
    add_number(cells, row->memory_is_bound ? "<=" : "", human_bytes(memory_bytes), memory_bytes);
    add_share(cells, row->efficiency.memory);
    add_number(cells, "", human_hours(idle.cpu), idle.cpu);
    add_number(cells, "", human_hours(idle.gib), idle.gib);
    add_number(cells, "", human_hours(idle.gpu), idle.gpu);
    struct text outcome = {0};
    text_add(&outcome, row->outcome == OUTCOME_FAILED ? "failed: " : "");
    print_outcome(&outcome, row);
    json_append(cells, create_printable(&outcome));
    return cells;
}

/* [title, severity, text, remedy, the site's note] */
static cJSON *create_finding(const struct job_row *row, const struct finding *finding)
{
    cJSON *item = cJSON_CreateArray();
    struct text text = {0};
    print_finding_title(&text, finding->id);
    json_append(item, create_printable(&text));
    add_text(item, severity_name(finding->severity));
    if (finding->launch_count == 0 && finding->rank_count > 1 && finding->rank_count == row->size) {
        text_printf(&text, "On all %" PRIu64 " ranks", row->size);
    } else {
        render_finding_subject(&text, finding);
    }
    text_add(&text, text.length > 0 ? ": " : "");
    finding_print_sentences(&text, finding);
    text_add(&text, ".");
    json_append(item, create_printable(&text));
    add_text(item, finding->remedy.data);
    add_text(item, finding->site_note);
    return item;
}

static void add_line(cJSON *lines, const char *label, const char *text)
{
    if (text && *text) {
        cJSON *line = json_append(lines, cJSON_CreateArray());
        add_text(line, label);
        add_text(line, text);
    }
}

static cJSON *create_job_at(const void *of, size_t index)
{
    const struct job_list *list = of;
    const struct job_row *row = &list->rows[index];
    cJSON *entry = cJSON_CreateObject();
    json_set(entry, "cells", create_cells(row));
    json_set(entry, "failed", cJSON_CreateBool(row->outcome == OUTCOME_FAILED));
    cJSON *findings = json_set(entry, "findings", cJSON_CreateArray());
    for (size_t i = 0; i < row->findings.count; i++) {
        json_append(findings, create_finding(row, &row->findings.items[i]));
    }
    cJSON *facts = json_set(entry, "facts", cJSON_CreateArray());
    add_line(facts, "Command", row->run->command);
    add_line(facts, "Account", row->run->job.account);
    add_line(facts, "Partition", row->run->job.partition);
    add_line(facts, "File", row->run->path);

    struct job *job = job_create(list->set, row->launches);
    struct document request = {0};
    if (job) {
        report_add_request(&request, job);
    }
    cJSON *reasons = json_set(entry, "reasons", cJSON_CreateArray());
    for (size_t i = 0; i < request.count; i++) {
        const struct block *block = &request.blocks[i];
        if (block->kind == BLOCK_REQUEST) {
            cJSON *pair = json_set(entry, "request", cJSON_CreateArray());
            add_text(pair, block->label.data);
            json_append(pair, json_text(text_string(&block->text)));
        } else {
            add_line(reasons, block->label.data, block->text.data);
        }
    }
    document_clear(&request);
    job_destroy(job);
    return entry;
}

void report_add_job_table(struct document *document, const struct job_list *list)
{
    cJSON *headings = cJSON_CreateArray();
    for (size_t i = 0; i < ARRAY_LENGTH(columns); i++) {
        cJSON *column = json_append(headings, cJSON_CreateArray());
        add_text(column, columns[i].heading);
        add_text(column, columns[i].filter);
    }
    document_data(document, "columns", headings);
    document_add(document, BLOCK_DATA, "jobs")->items =
        (struct block_items){create_job_at, list, list->count};
}
