#include "timem/analyze/commands.h"

#if defined(HAVE_PPROF) && defined(HAVE_ZLIB)

#include "../common/gzip_stream.h"
#include "src/analyze/export/pprof.pb-c.h"
#include "stack_input.h"
#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/base/utf8.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define LABELS_MAX 5

/* Samples merge if all of this is equal. */
struct sample_key {
    uint64_t stack;
    uint64_t unix_ms; /* VALUE_UNKNOWN without --timestamps */
    uint64_t rank;    /* VALUE_UNKNOWN unless the job has several */
};

struct pprof {
    bool timestamps;
    struct tally samples;
    struct tally strings;
    uint64_t first_unix_ns;
    uint64_t last_unix_ns;
    uint64_t period_ns;
    FILE *file;
    struct text packed;
};

static void add_sample(void *context, const struct stack_sample *sample)
{
    struct pprof *pprof = context;
    const cJSON *job = json_get(sample->header, "job");
    uint64_t unix_ns = (uint64_t)json_get_i64(sample->header, "started_unix_ns", 0) + sample->t_ns;
    struct sample_key key = {
        .stack = sample->stack,
        .unix_ms = pprof->timestamps ? unix_ns / NS_PER_MS : VALUE_UNKNOWN,
        .rank = json_get_u64(job, "size") == 1 ? VALUE_UNKNOWN : json_get_u64(job, "rank"),
    };
    pprof->first_unix_ns = u64_min(pprof->first_unix_ns, u64_excess(unix_ns, sample->weight_ns));
    pprof->last_unix_ns = u64_max(pprof->last_unix_ns, unix_ns);
    pprof->period_ns = sample->weight_ns;
    tally_add_bytes(&pprof->samples, &key, sizeof key, sample->weight_ns);
}

static int64_t string_index(struct pprof *pprof, const char *string)
{
    char *valid = utf8_repair(string);
    size_t index = tally_add(&pprof->strings, valid, 0)->index;
    free(valid);
    return (int64_t)index;
}

/* Protocol buffers merge messages that follow one another, so the profile is written in parts and
 * is never whole in memory. */
static void write_part(struct pprof *pprof, const Pprof__Profile *part)
{
    char *bytes = text_reserve(&pprof->packed, pprof__profile__get_packed_size(part));
    fwrite(bytes, 1, pprof__profile__pack(part, (uint8_t *)bytes), pprof->file);
}

static void write_head(struct pprof *pprof)
{
    Pprof__Quantity count = PPROF__QUANTITY__INIT;
    Pprof__Quantity cpu = PPROF__QUANTITY__INIT;
    string_index(pprof, ""); /* must come first */
    count.name = string_index(pprof, "samples");
    count.unit = string_index(pprof, "count");
    cpu.name = string_index(pprof, "cpu");
    cpu.unit = string_index(pprof, "nanoseconds");

    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_sample_types = 2;
    part.sample_types = (Pprof__Quantity *[]){&count, &cpu};
    part.period_type = &cpu;
    part.period = (int64_t)pprof->period_ns;
    if (pprof->samples.count > 0) {
        part.start_unix_ns = (int64_t)pprof->first_unix_ns;
        part.duration_ns = (int64_t)(pprof->last_unix_ns - pprof->first_unix_ns);
    }
    write_part(pprof, &part);
}

struct labels {
    Pprof__Label items[LABELS_MAX];
    Pprof__Label *pointers[LABELS_MAX];
    size_t count;
};

static Pprof__Label *add_label(struct pprof *pprof, struct labels *labels, const char *key)
{
    Pprof__Label *label = &labels->items[labels->count];
    pprof__label__init(label);
    label->key = string_index(pprof, key);
    labels->pointers[labels->count++] = label;
    return label;
}

static void add_text_label(struct pprof *pprof, struct labels *labels, const char *key,
                           const char *text)
{
    if (text) {
        add_label(pprof, labels, key)->text = string_index(pprof, text);
    }
}

static void make_labels(struct pprof *pprof, struct labels *labels, const struct sample_key *key,
                        const struct stack *stack)
{
    add_text_label(pprof, labels, "comm", stack->comm);
    add_text_label(pprof, labels, "mode", stack->in_kernel ? "kernel" : "user");
    add_text_label(pprof, labels, "syscall_name", stack->syscall_name);
    if (key->rank != VALUE_UNKNOWN) {
        /* As text, because pprof drops a numeric label of 0. */
        char rank[NUMBER_SIZE];
        number_format_u64(rank, key->rank);
        add_text_label(pprof, labels, "rank", rank);
    }
    if (key->unix_ms != VALUE_UNKNOWN) {
        Pprof__Label *label = add_label(pprof, labels, "collected_at");
        label->number = (int64_t)key->unix_ms;
        label->unit = string_index(pprof, "milliseconds");
    }
}

/* The id after the last frame's stands for the callers that a truncated stack lacks. */
static uint64_t truncated_id(const struct stacks *stacks)
{
    return profile_frame_count(stacks_profile(stacks)) + 1;
}

static void write_sample(struct pprof *pprof, const struct stacks *stacks,
                         const struct tally_entry *entry)
{
    struct sample_key key;
    memcpy(&key, entry->key, sizeof key);
    const struct stack *stack = stacks_at(stacks, key.stack);
    uint64_t ids[STACK_DEPTH_MAX + 1];
    for (size_t i = 0; i < stack->depth; i++) {
        ids[i] = stack->frames[i]->id;
    }
    ids[stack->depth] = truncated_id(stacks);
    struct labels labels = {0};
    make_labels(pprof, &labels, &key, stack);

    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_location_ids = stack->depth + stack->truncated;
    sample.location_ids = ids;
    sample.n_values = 2;
    sample.values = (int64_t[]){(int64_t)entry->count, (int64_t)entry->sum};
    sample.n_labels = labels.count;
    sample.labels = labels.pointers;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_samples = 1;
    part.samples = (Pprof__Sample *[]){&sample};
    write_part(pprof, &part);
}

/* A function is written with the frame that stands for all its lines. */
static void write_frame(struct pprof *pprof, const struct frame *frame, uint64_t mapping_id)
{
    const struct script_place *place = &frame->place;
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = frame->whole->id;
    function.name = string_index(pprof, place->file ? frame->function : frame->label);
    function.file_name = string_index(pprof, place->file ? place->file : "");
    function.first_line = place->first_line;
    Pprof__Line line = PPROF__LINE__INIT;
    line.function_id = function.id;
    line.line = place->line;
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = frame->id;
    location.mapping_id = mapping_id;
    location.address = frame->offset == VALUE_UNKNOWN ? 0 : frame->offset;
    location.n_lines = 1;
    location.lines = (Pprof__Line *[]){&line};

    Pprof__Profile part = PPROF__PROFILE__INIT;
    part.n_functions = frame->whole == frame;
    part.n_locations = 1;
    part.functions = (Pprof__Function *[]){&function};
    part.locations = (Pprof__Location *[]){&location};
    write_part(pprof, &part);
}

/* Writes a mapping at its first use. `has_functions` keeps pprof from looking for the file. */
static uint64_t mapping_id_of(struct pprof *pprof, struct tally *mappings, const char *shlib_name)
{
    const struct tally_entry *entry = tally_add(mappings, shlib_name, 0);
    if (entry->count == 1) {
        Pprof__Mapping mapping = PPROF__MAPPING__INIT;
        mapping.id = entry->index + 1;
        mapping.file_name = string_index(pprof, shlib_name);
        mapping.has_functions = true;
        Pprof__Profile part = PPROF__PROFILE__INIT;
        part.n_mappings = 1;
        part.mappings = (Pprof__Mapping *[]){&mapping};
        write_part(pprof, &part);
    }
    return entry->index + 1;
}

static void write_frames(struct pprof *pprof, const struct stacks *stacks)
{
    struct tally mappings = {0};
    /* pprof takes the first mapping for the program, which is where a whole stack begins. */
    for (size_t i = 0; mappings.count == 0 && i < stacks_count(stacks); i++) {
        const struct stack *stack = stacks_at(stacks, i);
        const char *outermost = stack->frames[stack->depth - 1]->shlib_name;
        if (!stack->truncated && !strstr(outermost, ".so")) {
            mapping_id_of(pprof, &mappings, outermost);
        }
    }
    for (uint64_t id = 1; id < truncated_id(stacks); id++) {
        const struct frame *frame = profile_frame_at(stacks_profile(stacks), id);
        uint64_t mapping_id = mapping_id_of(pprof, &mappings, frame->shlib_name);
        write_frame(pprof, frame, mapping_id);
    }
    struct frame truncated = {
        .id = truncated_id(stacks), .label = TRUNCATED_LABEL, .whole = &truncated};
    write_frame(pprof, &truncated, 0);
    tally_free(&mappings);
}

static void write_strings(struct pprof *pprof)
{
    for (size_t i = 0; i < pprof->strings.count; i++) {
        Pprof__Profile part = PPROF__PROFILE__INIT;
        part.n_strings = 1;
        part.strings = (char *[]){pprof->strings.entries[i]->key};
        write_part(pprof, &part);
    }
}

static bool write_profile(struct pprof *pprof, const struct stacks *stacks, FILE *out)
{
    pprof->file = gzip_stream_open(fileno(out), "the profile");
    if (!pprof->file) {
        return false;
    }
    write_head(pprof);
    for (size_t i = 0; i < pprof->samples.count; i++) {
        write_sample(pprof, stacks, pprof->samples.entries[i]);
    }
    write_frames(pprof, stacks);
    write_strings(pprof);
    if (fclose(pprof->file) != 0) {
        log_error("cannot write the profile: %s", strerror(errno));
        return false;
    }
    return true;
}

enum report_status report_export_pprof(const struct report_request *request)
{
    struct pprof pprof = {.timestamps = request->timestamps, .first_unix_ns = UINT64_MAX};
    struct stacks *stacks = stack_input_read(request, add_sample, &pprof);
    bool done = stacks && write_profile(&pprof, stacks, request->out);
    stacks_destroy(stacks);
    tally_free(&pprof.samples);
    tally_free(&pprof.strings);
    text_free(&pprof.packed);
    return done ? REPORT_OK : REPORT_TROUBLE;
}

#else

enum report_status report_export_pprof(const struct report_request *request)
{
    (void)request;
    log_error("this timem-report was built without protobuf-c or zlib, which pprof needs; "
              "`--format folded` needs neither");
    return REPORT_TROUBLE;
}

#endif
