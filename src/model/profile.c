#include "timem/model/profile.h"

#include "frame_kinds.h"
#include "timem/base/number.h"
#include "timem/base/tally.h"
#include "timem/base/utf8.h"
#include "timem/model/sample.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct profile {
    struct tally frames; /* each entry's data is a frame, whose strings lie in the key */
    struct profile_counts counts;
};

struct profile *profile_create(void)
{
    return calloc(1, sizeof(struct profile));
}

void profile_destroy(struct profile *profile)
{
    if (profile) {
        tally_free(&profile->frames);
        tally_free(&profile->counts.user_by_shlib);
        tally_free(&profile->counts.kernel_by_syscall);
        tally_free(&profile->counts.by_runtime);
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
    struct tally *counts =
        stack->in_kernel ? &profile->counts.kernel_by_syscall : &profile->counts.user_by_shlib;
    if (!tally_add(counts, stack_attribute(stack), 1) ||
        !tally_add(&profile->counts.by_runtime, stack_runtime(stack), 1)) {
        return false;
    }
    profile->counts.samples++;
    profile->counts.truncated += stack->truncated;
    profile->counts.sampled_ns += weight_ns;
    stack->frames[0]->whole->self_ns += weight_ns;
    bool in_mpi = false;
    bool is_owned = false;
    for (size_t i = 0; i < stack->depth; i++) {
        struct frame *frame = stack->frames[i]->whole;
        frame->own_ns += frame->is_users && !is_owned ? weight_ns : 0;
        is_owned |= frame->is_users;
        in_mpi |= frame->is_mpi;
        if (frame->last_sample != profile->counts.samples) {
            frame->last_sample = profile->counts.samples;
            frame->total_ns += weight_ns;
        }
    }
    profile->counts.mpi_ns += in_mpi ? weight_ns : 0;
    profile->counts.openmp_ns += !in_mpi && stack_is_in_openmp(stack) ? weight_ns : 0;
    return true;
}

struct profile_counts *profile_counts(struct profile *profile)
{
    return &profile->counts;
}
