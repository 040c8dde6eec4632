#include "roster.h"

#include "picture.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct label roster_command_of(const struct reader *reader)
{
    struct text command = {0};
    header_print_command(&command, reader_header(reader));
    struct label label = label_of(text_string(&command));
    text_free(&command);
    return label;
}

static struct label job_identity(const cJSON *job)
{
    const char *id = json_get_text(job, "id");
    const char *step = json_get_text(job, "step");
    return label_printf("%" PRIu64 " %s %s", json_get_u64(job, "size"), id ? id : "",
                        step ? step : "");
}

static int compare_ranks(const void *left, const void *right)
{
    const struct roster_entry *a = left;
    const struct roster_entry *b = right;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static int compare_places(const void *left, const void *right)
{
    const struct roster_entry *a = left;
    const struct roster_entry *b = right;
    return (a->input > b->input) - (a->input < b->input);
}

/* Launchers need not give a job an id, so a rank that comes twice is the sign of two jobs. */
static void order_ranks(struct roster *roster)
{
    qsort(roster->entries, roster->count, sizeof *roster->entries, compare_ranks);
    for (size_t i = 1; i < roster->count; i++) {
        roster->one_job &= roster->entries[i].rank != roster->entries[i - 1].rank;
    }
    if (!roster->one_job) {
        qsort(roster->entries, roster->count, sizeof *roster->entries, compare_places);
    }
}

static size_t measure_common_folder(const struct report_request *request)
{
    const char *first = request->inputs[0].path;
    size_t length = strlen(first);
    for (size_t i = 0; i < request->input_count; i++) {
        while (length > 0 &&
               (first[length - 1] != '/' || strncmp(first, request->inputs[i].path, length) != 0)) {
            length--;
        }
    }
    return length;
}

static bool add_entry(struct roster *roster, const struct input *input, struct reader *reader)
{
    const cJSON *job = json_get(reader_header(reader), "job");
    struct label command = roster_command_of(reader);
    if (roster->count == 0) {
        uint64_t size = json_get_u64(job, "size");
        roster->job_size = size == VALUE_UNKNOWN ? 0 : size;
        roster->command = command;
        roster->job = job_identity(job);
    }
    uint64_t rank = json_get_u64(job, "rank");
    roster->entries[roster->count++] = (struct roster_entry){input, rank, reader};
    roster->one_job &=
        rank != VALUE_UNKNOWN && strcmp(job_identity(job).text, roster->job.text) == 0;
    roster->one_command &= strcmp(command.text, roster->command.text) == 0;
    if (!layout_union_add(&roster->columns, reader_layout(reader), NULL)) {
        log_error("out of memory");
        return false;
    }
    return true;
}

bool roster_read(struct roster *roster, const struct report_request *request)
{
    *roster = (struct roster){.entries = calloc(request->input_count, sizeof *roster->entries),
                              .window = &request->window,
                              .one_job = true,
                              .one_command = true,
                              .common_folder = measure_common_folder(request)};
    if (!roster->entries) {
        log_error("out of memory");
        return false;
    }
    /* A few inputs stay open. Of many, only the header is read for now. */
    bool few = request->input_count <= RUNS_MAX;
    for (size_t i = 0; i < request->input_count; i++) {
        struct reader *reader = NULL;
        if (reader_open(&request->inputs[i], few ? roster->window : NULL, &reader) < 0) {
            continue;
        }
        if (!add_entry(roster, &request->inputs[i], reader)) {
            return false;
        }
        if (!few) {
            reader_close(roster_open(roster, roster->count - 1));
        }
    }
    roster->one_job &= roster->count > 1;
    if (roster->one_job) {
        order_ranks(roster);
    }
    return true;
}

struct reader *roster_open(struct roster *roster, size_t index)
{
    struct roster_entry *entry = &roster->entries[index];
    struct reader *reader = entry->reader;
    entry->reader = NULL;
    return reader || reader_open(entry->input, roster->window, &reader) >= 0 ? reader : NULL;
}

struct label roster_name(const struct roster *roster, size_t index)
{
    const struct roster_entry *entry = &roster->entries[index];
    if (roster->one_job) {
        return label_printf("rank %" PRIu64, entry->rank);
    }
    const char *name = input_name(entry->input) + roster->common_folder;
    const char *suffix = strstr(name, ".json");
    int length = (int)(suffix && suffix > name ? (size_t)(suffix - name) : strlen(name));
    if (entry->input->part > 0) {
        return label_printf("%.*s, part %zu", length, name, entry->input->part + 1);
    }
    return label_printf("%.*s", length, name);
}

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++) {
        if (roster->entries[i].reader) {
            reader_close(roster->entries[i].reader);
        }
    }
    free(roster->entries);
    layout_union_free(&roster->columns);
}
