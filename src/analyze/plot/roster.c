#include "roster.h"

#include "../grouping.h"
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

/* Without the common folder or the suffix. */
static void print_path(struct text *out, const struct roster *roster, const struct input *input)
{
    const char *name = input_name(input) + roster->common_folder;
    const char *suffix = strcasestr(name, ".json");
    text_add_bytes(out, name, suffix && suffix > name ? (size_t)(suffix - name) : strlen(name));
    if (input->part > 0) {
        text_printf(out, ", part %zu", input->part + 1);
    }
}

static bool list_names(struct roster *roster)
{
    struct text path = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < roster->count; i++) {
        text_truncate(&path, 0);
        print_path(&path, roster, roster->entries[i].input);
        names_add(&roster->names, text_string(&path));
    }
    text_free(&path);
    return ok;
}

static bool add_entry(struct roster *roster, struct grouping *grouping, const struct input *input,
                      struct reader *reader)
{
    struct label command = roster_command_of(reader);
    if (roster->count == 0) {
        roster->command = command;
    }
    roster->entries[roster->count++] = (struct roster_entry){.input = input, .reader = reader};
    roster->one_command &= strcmp(command.text, roster->command.text) == 0;
    return grouping_add(grouping, input, reader_header(reader)) &&
           layout_union_add(&roster->columns, reader_layout(reader), NULL);
}

static bool order_ranks(struct roster *roster, const struct group *group)
{
    struct roster_entry *ranks = calloc(group->count, sizeof *ranks);
    if (!ranks) {
        return false;
    }
    for (size_t i = 0; i < group->count; i++) {
        ranks[i] = roster->entries[group->members[i]->index];
        ranks[i].rank = group->members[i]->job.rank;
    }
    for (size_t i = 0; i < group->duplicate_count; i++) {
        const struct member *duplicate = group->members[group->count + i];
        grouping_warn_of_duplicate(duplicate);
        reader_close(roster->entries[duplicate->index].reader);
    }
    uint64_t size = group->members[0]->job.size;
    free(roster->entries);
    roster->entries = ranks;
    roster->count = group->count;
    roster->one_job = group->count > 1;
    roster->job_size = size == VALUE_UNKNOWN ? 0 : size;
    return true;
}

bool roster_read(struct roster *roster, const struct report_request *request, bool *is_unreadable)
{
    *roster = (struct roster){.inputs = request->inputs,
                              .entries = calloc(request->input_count, sizeof *roster->entries),
                              .window = &request->window,
                              .one_command = true,
                              .common_folder = measure_common_folder(request)};
    struct grouping grouping = {0};
    bool ok = roster->entries != NULL;
    /* A few inputs stay open. Of many, only the header is read for now. */
    bool few = request->input_count <= RUNS_MAX;
    for (size_t i = 0; ok && i < request->input_count; i++) {
        struct reader *reader = NULL;
        if (reader_open(&request->inputs[i], few ? roster->window : NULL, &reader) < 0) {
            roster->unreadable++;
            is_unreadable[i] = true;
            continue;
        }
        ok = add_entry(roster, &grouping, &request->inputs[i], reader);
        if (!few) {
            reader_close(roster_open(roster, roster->count - 1));
        }
    }
    ok = ok && grouping_finish(&grouping) &&
         (grouping.group_count != 1 || order_ranks(roster, grouping.groups)) &&
         (roster->one_job || list_names(roster));
    if (!ok) {
        log_error("out of memory");
    }
    grouping_free(&grouping);
    return ok;
}

void roster_remove(struct roster *roster, size_t index)
{
    struct roster_entry *entry = &roster->entries[index];
    memmove(entry, entry + 1, (--roster->count - index) * sizeof *entry);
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
    struct text path = {0};
    print_path(&path, roster, entry->input);
    struct label name = names_shorten(&roster->names, text_string(&path));
    text_free(&path);
    return name;
}

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++) {
        if (roster->entries[i].reader) {
            reader_close(roster->entries[i].reader);
        }
    }
    free(roster->entries);
    names_free(&roster->names);
    layout_union_free(&roster->columns);
}
