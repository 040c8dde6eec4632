#include "run_list.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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

/* The run's path, without the common folder or the suffix. The caller frees it. */
static struct text short_path(const struct run_list *list, size_t index)
{
    const struct input *input = &list->loaded->request->inputs[list->runs[index]->order];
    const char *name = input_name(input) + list->common_folder;
    const char *suffix = strcasestr(name, ".json");
    struct text path = {0};
    text_add_bytes(&path, name, suffix && suffix > name ? (size_t)(suffix - name) : strlen(name));
    if (input->part > 0) {
        text_printf(&path, ", part %zu", input->part + 1);
    }
    return path;
}

/* A column that is null throughout is included, so that asking for it can be answered with why. */
static void find_columns(struct run_list *list)
{
    const struct layout *all = &list->loaded->set.columns.layout;
    for (size_t column = 0; column < layout_count(all); column++) {
        size_t i = 0;
        while (i < list->count && !list->runs[i]->origins[column].is_listed) {
            i++;
        }
        if (i < list->count && !column_is_derived(column)) {
            layout_add(&list->columns, layout_column(all, column));
        }
    }
}

static void add_runs(struct run_list *list, struct job_run *const *runs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!run_is_left_out(runs[i])) {
            list->runs[list->count++] = runs[i];
            list->one_command &= runs[i]->command == list->runs[0]->command;
        }
    }
}

void run_list_create(struct run_list *list, const struct loaded *loaded)
{
    const struct report_request *request = loaded->request;
    const struct run_set *set = &loaded->set;
    list->loaded = loaded;
    run_set_warn_of_left_out(set);
    list->are_ranks = set->launch_count == 1 && set->launches->count > 1;
    list->are_steps =
        set->job_count == 1 && set->launch_count > 1 && request->paths && !request->paths[1];
    list->runs = calloc(set->count + 1, sizeof *list->runs);
    list->count = 0;
    list->one_command = true;
    if (list->are_ranks || list->are_steps) {
        for (size_t i = 0; i < set->launch_count; i++) {
            add_runs(list, set->launches[i].runs, set->launches[i].count);
        }
    } else {
        add_runs(list, set->runs, set->count);
    }
    find_columns(list);
    list->common_folder = measure_common_folder(request);
    for (size_t i = 0; !list->are_ranks && i < list->count; i++) {
        struct text path = short_path(list, i);
        names_add(&list->names, text_string(&path));
        text_free(&path);
    }
}

void run_list_remove(struct run_list *list, size_t index)
{
    memmove(&list->runs[index], &list->runs[index + 1],
            (--list->count - index) * sizeof *list->runs);
}

struct label run_list_name(const struct run_list *list, size_t index)
{
    if (list->are_ranks) {
        return label_printf("rank %" PRIu64, list->runs[index]->job.rank);
    }
    const struct job_run *run = list->runs[index];
    const struct launch *launch = &list->loaded->set.launches[run->launch];
    if (list->are_steps && run->job.step) {
        return launch->is_of_ranks ? label_printf("%s, rank %" PRIu64, launch->name, run->job.rank)
                                   : label_of(launch->name);
    }
    struct text path = short_path(list, index);
    struct label name = names_shorten(&list->names, text_string(&path));
    text_free(&path);
    return name;
}

void run_list_free(struct run_list *list)
{
    free(list->runs);
    names_free(&list->names);
}
