#include "timem/model/profile.h"

#include "frame_kinds.h"
#include "timem/base/number.h"
#include "timem/base/tally.h"
#include "timem/base/utf8.h"
#include "timem/model/amount.h"
#include "timem/model/sample.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTIONS_LISTED 20

struct profile {
    struct tally frames; /* each entry's data is a frame, whose strings lie in the key */
    struct tally user_by_shlib;
    struct tally kernel_by_syscall;
    struct tally by_runtime;
    uint64_t samples;
    uint64_t truncated;
    uint64_t sampled_ns;
    uint64_t mpi_ns;
    uint64_t openmp_ns;
};

struct profile *profile_create(void)
{
    return calloc(1, sizeof(struct profile));
}

void profile_destroy(struct profile *profile)
{
    if (profile) {
        tally_free(&profile->frames);
        tally_free(&profile->user_by_shlib);
        tally_free(&profile->kernel_by_syscall);
        tally_free(&profile->by_runtime);
        free(profile);
    }
}

void frame_print_label(struct text *out, const char *function, const char *shlib_name,
                       uint64_t offset)
{
    text_add(out, function ? function : shlib_name);
    if (!function && offset != VALUE_UNKNOWN) {
        text_printf(out, "+0x%" PRIx64, offset);
    }
}

void frame_print_place(struct text *out, const char *file, uint64_t line)
{
    const char *slash = strrchr(file, '/');
    const char *name = slash ? slash + 1 : file;
    if (slash && strncmp(name, "__", 2) == 0) {
        slash = memrchr(file, '/', (size_t)(slash - file));
        name = slash ? slash + 1 : file;
    }
    text_add(out, name);
    if (line != 0) {
        text_printf(out, ":%" PRIu64, line);
    }
}

static void add_valid(struct text *key, const char *string)
{
    char *valid = utf8_repair(string ? string : "");
    text_add_bytes(key, valid ? valid : "", valid ? strlen(valid) + 1 : 0);
    key->failed |= !valid;
    free(valid);
}

/* The key is the library, the label, the function and the file, each with its NUL, and then the
 * numbers. */
static struct tally_entry *find_entry(struct profile *profile, const struct frame *wanted)
{
    const struct script_place *place = &wanted->place;
    struct text label = {0};
    frame_print_label(&label, wanted->function, wanted->shlib_name, wanted->offset);
    if (place->file) {
        text_add(&label, " (");
        frame_print_place(&label, place->file, place->line);
        text_add(&label, ")");
    }
    struct text key = {0};
    add_valid(&key, wanted->shlib_name);
    add_valid(&key, text_string(&label));
    add_valid(&key, place->file ? wanted->function : NULL);
    add_valid(&key, place->file);
    const uint64_t numbers[] = {wanted->offset, place->first_line, place->line};
    text_add_bytes(&key, (const char *)numbers, sizeof numbers);
    struct tally_entry *entry = key.failed || label.failed
                                    ? NULL
                                    : tally_add_bytes(&profile->frames, key.data, key.length, 0);
    text_free(&key);
    text_free(&label);
    return entry;
}

static const char *next_string(const char *string)
{
    return string + strlen(string) + 1;
}

/* Finds the frame that has the names, offset and place of `wanted`, or makes it. */
static struct frame *find_frame(struct profile *profile, const struct frame *wanted)
{
    struct frame *whole = NULL;
    if (wanted->place.line != 0) {
        struct frame function = *wanted;
        function.place.line = 0;
        whole = find_frame(profile, &function);
        if (!whole) {
            return NULL;
        }
    }
    struct frame *frame = malloc(sizeof *frame);
    struct tally_entry *entry = frame ? find_entry(profile, wanted) : NULL;
    if (!entry || entry->data) {
        free(frame);
        return entry ? entry->data : NULL;
    }
    const char *label = next_string(entry->key);
    *frame = (struct frame){
        .id = entry->index + 1,
        .function = wanted->function ? label : NULL,
        .shlib_name = entry->key,
        .offset = wanted->offset,
        .label = label,
        .place = wanted->place,
        .whole = whole ? whole : frame,
    };
    if (wanted->place.file) {
        frame->function = next_string(label);
        frame->place.file = next_string(frame->function);
    }
    frame_classify(frame);
    entry->data = frame;
    return frame;
}

struct frame *profile_frame(struct profile *profile, const char *function, const char *shlib_name,
                            uint64_t offset)
{
    return find_frame(
        profile, &(struct frame){.function = function, .shlib_name = shlib_name, .offset = offset});
}

struct frame *profile_script_frame(struct profile *profile, const char *function,
                                   const char *shlib_name, const struct script_place *place)
{
    return find_frame(profile, &(struct frame){.function = function,
                                               .shlib_name = shlib_name,
                                               .offset = VALUE_UNKNOWN,
                                               .place = *place});
}

static uint32_t line_in(const cJSON *object, const char *key)
{
    uint64_t line = json_get_u64(object, key);
    return line <= UINT32_MAX ? (uint32_t)line : 0;
}

struct frame *profile_frame_from_json(struct profile *profile, const cJSON *object)
{
    const char *function = json_get_text(object, "function");
    const char *shlib_name = json_get_text(object, "shlib_name");
    shlib_name = shlib_name ? shlib_name : SHLIB_UNKNOWN;
    const struct script_place place = {json_get_text(object, "file"), line_in(object, "first_line"),
                                       line_in(object, "line")};
    return place.file && function
               ? profile_script_frame(profile, function, shlib_name, &place)
               : profile_frame(profile, function, shlib_name, json_get_u64(object, "offset"));
}

size_t profile_frame_count(const struct profile *profile)
{
    return profile->frames.count;
}

const struct frame *profile_frame_at(const struct profile *profile, uint64_t id)
{
    return profile->frames.entries[id - 1]->data;
}

const char *stack_attribute(const struct stack *stack)
{
    if (!stack->in_kernel) {
        return stack->frames[0]->shlib_name;
    }
    return stack->syscall_name ? stack->syscall_name : "[none]";
}

bool profile_add(struct profile *profile, const struct stack *stack, uint64_t weight_ns)
{
    struct tally *counts = stack->in_kernel ? &profile->kernel_by_syscall : &profile->user_by_shlib;
    if (!tally_add(counts, stack_attribute(stack), 1) ||
        !tally_add(&profile->by_runtime, stack_runtime(stack), 1)) {
        return false;
    }
    profile->samples++;
    profile->truncated += stack->truncated;
    profile->sampled_ns += weight_ns;
    stack->frames[0]->whole->self_ns += weight_ns;
    bool in_mpi = false;
    bool is_owned = false;
    for (size_t i = 0; i < stack->depth; i++) {
        struct frame *frame = stack->frames[i]->whole;
        frame->own_ns += frame->is_users && !is_owned ? weight_ns : 0;
        is_owned |= frame->is_users;
        in_mpi |= frame->is_mpi;
        if (frame->last_sample != profile->samples) {
            frame->last_sample = profile->samples;
            frame->total_ns += weight_ns;
        }
    }
    profile->mpi_ns += in_mpi ? weight_ns : 0;
    profile->openmp_ns += !in_mpi && stack_is_in_openmp(stack) ? weight_ns : 0;
    return true;
}

uint64_t profile_sample_count(const struct profile *profile)
{
    return profile->samples;
}

static bool merge_counts(struct tally *counts, const cJSON *by_name)
{
    bool merged = true;
    for (const cJSON *item = cJSON_IsObject(by_name) ? by_name->child : NULL; item;
         item = item->next) {
        merged &= tally_add(counts, item->string, amount_as(item)) != NULL;
    }
    return merged;
}

static bool merge_frame(struct profile *profile, const struct frame *other)
{
    struct frame *frame = find_frame(profile, other);
    if (frame) {
        frame->self_ns = amount_sum(frame->self_ns, other->self_ns);
        frame->total_ns = amount_sum(frame->total_ns, other->total_ns);
        frame->own_ns = amount_sum(frame->own_ns, other->own_ns);
    }
    return frame != NULL;
}

/* `mark` is this summary's alone. A function can be in both of its lists, and counts once. */
static bool merge_rows(struct profile *profile, const cJSON *rows, uint64_t mark)
{
    for (const cJSON *row = rows ? rows->child : NULL; row; row = row->next) {
        struct frame *frame = profile_frame_from_json(profile, row);
        if (!frame) {
            return false;
        }
        if (frame->last_sample != mark) {
            frame->last_sample = mark;
            frame->self_ns = amount_sum(frame->self_ns, amount_get(row, "self_ns"));
            frame->total_ns = amount_sum(frame->total_ns, amount_get(row, "total_ns"));
        }
        frame->own_ns = amount_sum(frame->own_ns, amount_get(row, "own_ns"));
    }
    return true;
}

bool profile_merge(struct profile *profile, const cJSON *part, const struct profile *whole)
{
    const cJSON *samples = json_get(part, "samples");
    profile->samples = amount_sum(profile->samples, amount_get(samples, "count"));
    profile->truncated = amount_sum(profile->truncated, amount_get(part, "truncated_samples"));
    profile->sampled_ns = amount_sum(profile->sampled_ns, amount_get(part, "sampled_ns"));
    profile->mpi_ns =
        u64_min(amount_sum(profile->mpi_ns, amount_get(part, "mpi_ns")), profile->sampled_ns);
    profile->openmp_ns = u64_min(amount_sum(profile->openmp_ns, amount_get(part, "openmp_ns")),
                                 profile->sampled_ns - profile->mpi_ns);
    bool merged = merge_counts(&profile->user_by_shlib,
                               json_get(json_get(samples, "user"), "by_shlib_name")) &&
                  merge_counts(&profile->kernel_by_syscall,
                               json_get(json_get(samples, "kernel"), "by_syscall_name")) &&
                  merge_counts(&profile->by_runtime, json_get(samples, "by_runtime"));
    for (size_t i = 0; whole && i < whole->frames.count; i++) {
        merged &= merge_frame(profile, whole->frames.entries[i]->data);
    }
    return merged &&
           (whole || (merge_rows(profile, json_get(part, "functions"), profile->samples) &&
                      merge_rows(profile, json_get(part, "user_functions"), profile->samples)));
}

static void add_by_name(cJSON *mode, const char *key, struct tally *counts)
{
    cJSON *by_name = json_object_at(mode, key);
    tally_sort(counts);
    for (size_t i = 0; i < counts->count; i++) {
        /* json_set would search the object each time, and a build can run 100,000 programs. */
        char *name = utf8_repair(counts->entries[i]->key);
        cJSON *count = json_u64(counts->entries[i]->sum);
        if (!cJSON_AddItemToObject(by_name, name, count)) {
            cJSON_Delete(count);
        }
        free(name);
    }
}

static void add_counts(cJSON *mode, const char *key, struct tally *counts)
{
    uint64_t total = 0;
    for (size_t i = 0; i < counts->count; i++) {
        total += counts->entries[i]->sum;
    }
    json_set(mode, "count", json_u64(total));
    add_by_name(mode, key, counts);
}

static uint64_t rank_ns(const struct frame *frame, bool of_user)
{
    return of_user ? frame->own_ns : frame->self_ns;
}

static bool ranks_before(const struct frame *a, const struct frame *b, bool of_user)
{
    return rank_ns(a, of_user) != rank_ns(b, of_user) ? rank_ns(a, of_user) > rank_ns(b, of_user)
                                                      : strcmp(a->label, b->label) < 0;
}

static cJSON *list_top_functions(const struct profile *profile, bool of_user)
{
    const struct frame *top[FUNCTIONS_LISTED + 1];
    size_t count = 0;
    for (size_t i = 0; i < profile->frames.count; i++) {
        const struct frame *frame = profile->frames.entries[i]->data;
        if (rank_ns(frame, of_user) == 0) {
            continue;
        }
        size_t at = count;
        for (; at > 0 && ranks_before(frame, top[at - 1], of_user); at--) {
            top[at] = top[at - 1];
        }
        top[at] = frame;
        count += count < FUNCTIONS_LISTED;
    }
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++) {
        cJSON *row = json_append(list, cJSON_CreateObject());
        json_set(row, "function", json_text(top[i]->function));
        json_set(row, "shlib_name", json_text(top[i]->shlib_name));
        json_set(row, "offset", json_u64(top[i]->offset));
        if (top[i]->place.file) {
            json_set(row, "file", json_text(top[i]->place.file));
            json_set(row, "first_line", json_u64(top[i]->place.first_line));
        }
        json_set(row, "self_ns", json_u64(top[i]->self_ns));
        json_set(row, "total_ns", json_u64(top[i]->total_ns));
        if (of_user) {
            json_set(row, "own_ns", json_u64(top[i]->own_ns));
        }
    }
    return list;
}

cJSON *profile_summarize(struct profile *profile, bool kernel_sampled)
{
    cJSON *summary = cJSON_CreateObject();
    cJSON *samples = json_object_at(summary, "samples");
    json_set(samples, "count", json_u64(profile->samples));
    add_counts(json_object_at(samples, "user"), "by_shlib_name", &profile->user_by_shlib);
    if (kernel_sampled || profile->kernel_by_syscall.count > 0) {
        add_counts(json_object_at(samples, "kernel"), "by_syscall_name",
                   &profile->kernel_by_syscall);
    }
    add_by_name(samples, "by_runtime", &profile->by_runtime);
    json_set(summary, "truncated_samples", json_u64(profile->truncated));
    json_set(summary, "sampled_ns", json_u64(profile->sampled_ns));
    json_set(summary, "mpi_ns", json_u64(profile->mpi_ns));
    json_set(summary, "openmp_ns", json_u64(profile->openmp_ns));
    json_set(summary, "application_ns",
             json_u64(profile->sampled_ns - profile->mpi_ns - profile->openmp_ns));
    json_set(summary, "functions", list_top_functions(profile, false));
    json_set(summary, "user_functions", list_top_functions(profile, true));
    return summary;
}
