/* Profile: made from `frame` and `stack` events. It keeps each function, and no stack. */
#include "timem/tables/profile.h"

#include "table_type.h"
#include "timem/base/wording.h"
#include "timem/model/records.h"
#include "timem/model/stack_decoder.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define FUNCTIONS_STORED 50
#define FUNCTIONS_SHOWN 10

/* A few of the user's own functions come first, if each has this part of the samples. */
#define LEADING_MAX 5
#define LEADING_DIVISOR 100

struct function {
    const char *function;
    const char *shlib_name;
    uint64_t offset;
    const char *file;
    uint64_t first_line;
    uint64_t self_ns;
    uint64_t total_ns;
    uint64_t own_ns;
    uint64_t listed_in_ns; /* in a job's table, the sampled time of the runs that list it */
};

struct profiling {
    struct profile_counts counts;
    uint64_t user_samples, kernel_samples, application_ns;
    struct row_list functions, user_functions;
    uint64_t lost_samples, unrecorded_samples, throttles, unwatched_cpu_ns, stopped_cpu_ns,
        python_dropped_samples;
    const char *kernel_unavailable, *python_unavailable, *unread_file;
    uint64_t unread_file_samples;

    bool lacks_functions;
    bool lacks_losses;
    bool has_bad_events;
    struct stack_decoder decoder;
};

static uint64_t self_of(const void *row)
{
    return ((const struct function *)row)->self_ns;
}

static uint64_t own_of(const void *row)
{
    return amount_sum(0, ((const struct function *)row)->own_ns);
}

/* The context is the sampled time. */
static void show_share(struct cell *cell)
{
    cell_add_share(cell, cell->number, (double)*(const uint64_t *)cell->context);
}

/* A run that does not list the function may still have spent any time below it. */
static void show_total(struct cell *cell)
{
    const struct function *row = cell->row;
    text_add(&cell->text, row->listed_in_ns < *(const uint64_t *)cell->context ? ">=" : "");
    show_share(cell);
}

static void show_name(struct cell *cell)
{
    const struct function *row = cell->row;
    const char *shlib_name = row->shlib_name ? row->shlib_name : SHLIB_UNKNOWN;
    frame_print_label(&cell->text, row->function, shlib_name, row->offset);
    if (row->function && row->file) {
        text_add(&cell->text, "  (");
        frame_print_place(&cell->text, row->file, amount_sum(0, row->first_line));
        text_add(&cell->text, ")");
    } else if (row->function) {
        text_printf(&cell->text, *shlib_name == '[' ? "  %s" : "  (%s)", shlib_name);
    }
}

static const struct row_field function_fields[] = {
    {FIELD(function, function, KEY), SHOWN_BY(3, "function", NAME, show_name)},
    {FIELD(function, shlib_name, KEY)},
    {FIELD(function, offset, KEY), .absence = NULL_IF_UNKNOWN},
    {FIELD(function, file, KEY), .absence = OMIT_IF_UNKNOWN},
    {FIELD(function, first_line, KEY), .absence = OMIT_IF_UNKNOWN},
    {FIELD(function, self_ns, SUM), SHOWN_BY(1, "self", RIGHT, show_share)},
    {FIELD(function, total_ns, SUM), SHOWN_BY(2, "total", RIGHT, show_total)},
    {FIELD(function, own_ns, SUM), .absence = OMIT_IF_UNKNOWN},
    {FIELD(function, listed_in_ns, SUM), .absence = OMIT_IF_UNKNOWN},
};

#define FUNCTION_TYPE(size_of)                                                                     \
    {                                                                                              \
        ROW_TYPE(function, function_fields), .sizes = {size_of}, .held_max = 4096,                 \
                                             .stored_max = FUNCTIONS_STORED,                       \
                                             .shown_max = FUNCTIONS_SHOWN                          \
    }
static const struct row_type function_type = FUNCTION_TYPE(self_of);
static const struct row_type user_function_type = FUNCTION_TYPE(own_of);

#define AT(key, member) FIELD_AT(profiling, "profile." key, member, SUM)
#define SUM(member) AT(#member, member)

static const struct row_field fields[] = {
    {AT("samples.count", counts.samples)},
    {AT("samples.user.count", user_samples)},
    {AT("samples.user.by_shlib_name", counts.user_by_shlib)},
    {AT("samples.kernel.count", kernel_samples), .absence = NULL_IF_UNKNOWN},
    {AT("samples.kernel.by_syscall_name", counts.kernel_by_syscall)},
    {AT("samples.by_runtime", counts.by_runtime)},
    {AT("truncated_samples", counts.truncated)},
    {AT("sampled_ns", counts.sampled_ns)},
    {AT("mpi_ns", counts.mpi_ns)},
    {AT("openmp_ns", counts.openmp_ns)},
    {SUM(application_ns)},
    {SUM(functions), .rows = &function_type},
    {SUM(user_functions), .rows = &user_function_type},
#define STACK_FIELD_COUNT 13 /* The stacks tell those, and only the recorder knows the rest. */
    {SUM(lost_samples)},
    {SUM(unrecorded_samples)},
    {SUM(throttles)},
    {SUM(unwatched_cpu_ns)},
    {SUM(stopped_cpu_ns)},
    {SUM(python_dropped_samples)},
    {FIELD_AT(profiling, "profile.kernel_unavailable", kernel_unavailable, FIRST)},
    {FIELD_AT(profiling, "profile.python_unavailable", python_unavailable, FIRST)},
    {FIELD_AT(profiling, "profile.unread_file", unread_file, FIRST), .absence = OMIT_IF_UNKNOWN},
    {SUM(unread_file_samples), .absence = OMIT_IF_UNKNOWN},
};
static const struct row_type profiling_type = {ROW_TYPE(profiling, fields)};
static const struct row_type stacks_type = {sizeof(struct profiling), fields,
                                            .field_count = STACK_FIELD_COUNT};

static bool is_recorded(const cJSON *header)
{
    return json_get(header, "profile") != NULL;
}

static struct profile *profile_of(struct profiling *profiling)
{
    struct stack_decoder *decoder = &profiling->decoder;
    decoder->profile = decoder->profile ? decoder->profile : profile_create();
    return decoder->profile;
}

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    (void)run, (void)type;
    struct profiling *profiling = state;
    struct stack stack;
    uint64_t weight_ns;
    int result = profile_of(profiling)
                     ? stack_decode(&profiling->decoder, event, &stack, &weight_ns)
                     : -ENOMEM;
    profiling->has_bad_events |= result == -EBADMSG;
    return result != -ENOMEM;
}

/* Gives the self time of the rows that a run lists. */
static uint64_t note_listed(struct row_list *list, const cJSON *items, uint64_t sampled_ns)
{
    uint64_t self_ns = 0;
    const cJSON *item;
    cJSON_ArrayForEach(item, items)
    {
        struct function listed;
        row_read(&function_type, &listed, item);
        struct function *row = row_list_find(list, &function_type, &listed);
        if (row && listed.listed_in_ns == VALUE_UNKNOWN) {
            row->listed_in_ns = amount_sum(row->listed_in_ns, sampled_ns);
        }
        self_ns = amount_sum(self_ns, listed.self_ns);
        row_free(&function_type, &listed);
    }
    return self_ns;
}

static bool merge(void *state, const cJSON *header, const cJSON *summary, enum merge_order order)
{
    (void)header, (void)order;
    struct profiling *profiling = state;
    const cJSON *part = json_get(summary, "profile");
    uint64_t sampled_ns = amount_get(part, "sampled_ns");
    note_listed(&profiling->user_functions, json_get(part, "user_functions"), sampled_ns);
    profiling->lacks_functions |=
        note_listed(&profiling->functions, json_get(part, "functions"), sampled_ns) < sampled_ns;
    profiling->lacks_losses |= !json_get(part, "lost_samples");
    return true;
}

static cJSON *write_part(const struct row_type *type, struct profiling *part, cJSON *summary)
{
    struct profile_counts *counts = &part->counts;
    tally_sort(&counts->user_by_shlib);
    tally_sort(&counts->kernel_by_syscall);
    tally_sort(&counts->by_runtime);
    part->application_ns = u64_excess(counts->sampled_ns, counts->mpi_ns + counts->openmp_ns);
    cJSON *written = json_get(row_write(type, part, summary), "profile");
    if (part->kernel_samples == VALUE_UNKNOWN) {
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(written, "samples"), "kernel");
    }
    return written;
}

/* Python imports in _find_and_load, and runs a package's __init__.py as "<module>". The package
 * with the most time is the outermost, which is the one that the user asked for. */
static void write_imports(const struct profile *profile, cJSON *part)
{
    uint64_t total_ns = 0;
    const struct frame *slowest = NULL;
    for (uint64_t id = 1; id <= profile_frame_count(profile); id++) {
        const struct frame *frame = profile_frame_at(profile, id);
        if (!frame->place.file || !frame->function) {
            continue;
        }
        if (strcmp(frame->function, "_find_and_load") == 0) {
            total_ns = u64_max(total_ns, frame->total_ns);
        } else if (strcmp(frame->function, "<module>") == 0 && !frame->is_users &&
                   frame->total_ns > (slowest ? slowest->total_ns : 0)) {
            slowest = frame;
        }
    }
    if (total_ns == 0 || !slowest) {
        return;
    }
    const char *packages = strstr(slowest->place.file, "-packages/");
    const char *name = packages ? packages + strlen("-packages/") : NULL;
    struct text package = {0};
    text_add_bytes(&package, name ? name : "", name ? strcspn(name, "/.") : 0);
    cJSON *imports = json_object_at(part, "imports");
    json_set(imports, "total_ns", json_u64(total_ns));
    json_set(imports, "slowest", json_text(name ? text_string(&package) : NULL));
    text_free(&package);
}

cJSON *profile_summarize(struct profile *profile, bool kernel_sampled, cJSON *summary)
{
    struct profiling part = {.counts = *profile_counts(profile)};
    for (size_t i = 0; i < part.counts.user_by_shlib.count; i++) {
        part.user_samples += part.counts.user_by_shlib.entries[i]->sum;
    }
    part.kernel_samples = kernel_sampled || part.counts.samples > part.user_samples
                              ? part.counts.samples - part.user_samples
                              : VALUE_UNKNOWN;
    for (uint64_t id = 1; id <= profile_frame_count(profile); id++) {
        const struct frame *frame = profile_frame_at(profile, id);
        const struct script_place *place = &frame->place;
        struct function row = {frame->function,
                               frame->shlib_name,
                               frame->offset,
                               place->file,
                               place->file ? place->first_line : VALUE_UNKNOWN,
                               frame->self_ns,
                               frame->total_ns,
                               VALUE_UNKNOWN,
                               VALUE_UNKNOWN};
        if (row.self_ns > 0) {
            row_list_append(&part.functions, &function_type, &row);
        }
        if ((row.own_ns = frame->own_ns) > 0) {
            row_list_append(&part.user_functions, &user_function_type, &row);
        }
    }
    cJSON *written = write_part(&stacks_type, &part, summary);
    write_imports(profile, written);
    row_list_free(&part.functions, &function_type);
    row_list_free(&part.user_functions, &user_function_type);
    return written;
}

static const char *summarize_job(struct profiling *profiling, cJSON *summary)
{
    write_part(&profiling_type, profiling, summary);
    if (profiling->lacks_losses) {
        summary_set_lower_bound(summary, "profile.lost_samples",
                                "only a whole, finished rank counts its losses");
    }
    bool is_short = false;
    for (size_t i = 0; i < profiling->functions.count && i < FUNCTIONS_SHOWN; i++) {
        const struct function *row = profiling->functions.entries[i].row;
        is_short |= row->listed_in_ns < profiling->counts.sampled_ns;
    }
    return profiling->lacks_functions && is_short
               ? "Some ranks' files name only their busiest functions, so these shares may be low"
               : NULL;
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    struct profiling *profiling = state;
    if (!run) {
        return summarize_job(profiling, summary);
    }
    struct profile *profile = profile_of(profiling);
    if (!profile || (profile_counts(profile)->samples == 0 && events_were_dropped(summary))) {
        return "this file lacks the stacks, which only a .jsonl recording holds";
    }
    profile_summarize(profile, cJSON_IsTrue(json_get(json_get(run->header, "profile"), "kernel")),
                      summary);
    return profiling->has_bad_events ? "Stack events that are malformed were left out" : NULL;
}

static void release(void *state)
{
    struct stack_decoder *decoder = &((struct profiling *)state)->decoder;
    stack_decoder_forget(decoder);
    profile_destroy(decoder->profile);
}

static void add_functions(struct table *table, const struct profiling *profiling)
{
    const struct row_list *users = &profiling->user_functions;
    uint64_t sampled_ns = profiling->counts.sampled_ns;
    struct row_list rows = {0};
    for (size_t i = 0; i < users->count && i < LEADING_MAX &&
                       own_of(users->entries[i].row) >= sampled_ns / LEADING_DIVISOR;
         i++) {
        row_list_get(&rows, &function_type, users->entries[i].row);
    }
    for (size_t i = 0; i < profiling->functions.count; i++) {
        row_list_get(&rows, &function_type, profiling->functions.entries[i].row);
    }
    struct row_type type = function_type;
    type.shown_max = u64_min(type.shown_max, rows.count);
    for (size_t i = 0; i < users->count; i++) {
        row_list_get(&rows, &function_type, users->entries[i].row);
    }
    row_view_add_all(&(struct row_view){table, &type, &rows, &sampled_ns}, false);
    row_list_free(&rows, &function_type);
}

static void tabulate(struct table *table, void *state, const cJSON *summary)
{
    const struct profiling *profiling = state;
    uint64_t count = profiling->counts.samples;
    bool has_losses = profiling->lost_samples > 0 || profiling->unwatched_cpu_ns > 0 ||
                      profiling->stopped_cpu_ns > 0;
    if (count == 0) {
        table_title(table, "Profile: no samples%s",
                    has_losses ? "" : "; a thread must run for a whole period to get one");
    } else {
        table_title(table, "Profile: %" PRIu64 " sample%s, %s of CPU time", count, plural(count),
                    human_duration((double)profiling->counts.sampled_ns).text);
        add_functions(table, profiling);
    }
    profile_add_notes(table, summary, has_losses);
}

const struct table_type profile_table = {
    .key = "profile",
    .label = "Profile",
    .state = &profiling_type,
    .is_recorded = is_recorded,
    .events = {"frame", "stack"},
    .fold = fold,
    .resume = cannot_resume, /* stacks name frames by ids that earlier events gave */
    .merge = merge,
    .summarize = summarize,
    .release = release,
    .tabulate = tabulate,
};
