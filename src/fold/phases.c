#include "phases.h"

#include "timem/base/array.h"
#include "timem/fold/fold.h"

#include <stdlib.h>
#include <string.h>

/* Later phases are summed into one more, and so are later names. */
#define PHASES_LISTED_MAX 2000

/* One phase, or the sum of several. In a list it ends with the layout's last value. */
struct phase {
    uint64_t name; /* VALUE_UNKNOWN before the first mark, and for a sum of different names */
    uint64_t marks;
    uint64_t from_ns;
    uint64_t to_ns;
    uint64_t values[LAYOUT_MAX];
};

static size_t phase_size(const struct layout *layout)
{
    return offsetof(struct phase, values) + layout_count(layout) * sizeof(uint64_t);
}

static struct phase get(const struct phase_list *list, size_t index, const struct layout *layout)
{
    struct phase phase = {0};
    if (index < list->count) {
        memcpy(&phase, list->bytes + index * phase_size(layout), phase_size(layout));
    }
    return phase;
}

static bool extend(struct phase_list *list, size_t count, const struct layout *layout)
{
    size_t size = phase_size(layout);
    if (count > list->count && array_reserve(&list->bytes, &list->capacity, count, size)) {
        memset(list->bytes + list->count * size, 0, (count - list->count) * size);
        list->count = count;
    }
    return count <= list->count;
}

static void merge(struct phase *sum, const struct phase *phase, const struct layout *layout)
{
    if (sum->marks == 0) {
        *sum = *phase;
        return;
    }
    for (size_t id = 0; id < layout_count(layout); id++) {
        uint64_t a = sum->values[id];
        uint64_t b = phase->values[id];
        if (layout_column(layout, id)->kind == KIND_COUNTER) {
            sum->values[id] = a == VALUE_UNKNOWN || b == VALUE_UNKNOWN ? VALUE_UNKNOWN : a + b;
        } else if (a == VALUE_UNKNOWN || (b != VALUE_UNKNOWN && b > a)) {
            sum->values[id] = b;
        }
    }
    sum->name = sum->name == phase->name ? sum->name : VALUE_UNKNOWN;
    sum->marks += phase->marks;
    sum->to_ns = phase->to_ns;
}

static void merge_at(struct phase_fold *phases, struct phase_list *list, size_t index,
                     const struct phase *phase)
{
    size_t size = phase_size(phases->layout);
    struct phase sum = get(list, index, phases->layout);
    merge(&sum, phase, phases->layout);
    if (extend(list, index + 1, phases->layout)) {
        memcpy(list->bytes + index * size, &sum, size);
    } else {
        phases->failed = true;
    }
}

static size_t place_in_order(const struct phase_fold *phases)
{
    return u64_min(phases->in_order.count, PHASES_LISTED_MAX);
}

static size_t place_by_name(const struct phase_fold *phases, uint64_t name)
{
    return name < phases->names.count ? (size_t)name + 1 : 0;
}

static struct phase open_phase(const struct phase_fold *phases)
{
    struct sample totals;
    struct phase phase = {.name = phases->open.name,
                          .marks = phases->is_marked,
                          .from_ns = phases->open.t_ns,
                          .to_ns = phases->interval.highest.values[METRIC_T_NS]};
    interval_totals(&phases->interval, phases->layout, &totals);
    memcpy(phase.values, totals.values, layout_count(phases->layout) * sizeof *phase.values);
    return phase;
}

/* The last sample ends one phase and starts the next, for each mark that it has reached. */
static void reach_marks(struct phase_fold *phases, const struct sample *last)
{
    uint64_t now = last->values[METRIC_T_NS];
    size_t done = 0;
    for (;
         done < phases->waiting_count && now != VALUE_UNKNOWN && phases->waiting[done].t_ns <= now;
         done++) {
        struct phase phase = open_phase(phases);
        if (phase.marks > 0) {
            merge_at(phases, &phases->by_name, place_by_name(phases, phase.name), &phase);
        }
        if (phase.marks > 0 || phase.to_ns > phase.from_ns) {
            merge_at(phases, &phases->in_order, place_in_order(phases), &phase);
        }
        phases->is_inexact |= phases->waiting[done].t_ns != now;
        phases->is_marked = true;
        phases->open = (struct phase_mark){now, phases->waiting[done].name};
        interval_begin(&phases->interval, last);
        interval_add(&phases->interval, last, phases->layout);
    }
    if (done > 0) {
        phases->waiting_count -= done;
        memmove(phases->waiting, phases->waiting + done,
                phases->waiting_count * sizeof *phases->waiting);
    }
}

void phase_fold_start(struct phase_fold *phases, const struct layout *layout, uint64_t origin_ns)
{
    phases->layout = layout;
    phases->open = (struct phase_mark){origin_ns, VALUE_UNKNOWN};
    interval_begin_run(&phases->interval, origin_ns);
}

void phase_fold_free(struct phase_fold *phases)
{
    free(phases->in_order.bytes);
    free(phases->by_name.bytes);
    free(phases->waiting);
    tally_free(&phases->names);
}

void phase_fold_add_sample(struct phase_fold *phases, const struct sample *last)
{
    interval_add(&phases->interval, last, phases->layout);
    reach_marks(phases, last);
}

void phase_fold_add_mark(struct phase_fold *phases, const char *text, uint64_t t_ns,
                         const struct sample *last)
{
    /* Only a run without samples can have this many marks waiting, and it has no phases. */
    if (phases->waiting_count > PHASES_LISTED_MAX) {
        return;
    }
    const struct tally_entry *entry = tally_find(&phases->names, text);
    if (!entry && phases->names.count <= PHASES_LISTED_MAX) {
        entry = tally_add(&phases->names, text, 0);
        phases->failed |= !entry;
    }
    if (!ARRAY_RESERVE(phases->waiting, phases->waiting_capacity, phases->waiting_count + 1)) {
        phases->failed = true;
        return;
    }
    phases->waiting[phases->waiting_count++] =
        (struct phase_mark){t_ns, entry ? entry->index : VALUE_UNKNOWN};
    reach_marks(phases, last);
}

static void append(cJSON *list, const struct phase_fold *phases, const struct phase *phase)
{
    struct sample totals;
    memcpy(totals.values, phase->values, sizeof totals.values);
    cJSON *item = json_append(list, cJSON_CreateObject());
    const struct tally *names = &phases->names;
    json_set(item, "name",
             json_text(phase->name < names->count ? names->entries[phase->name]->key : NULL));
    json_set(item, "marks", json_u64(phase->marks));
    json_set(item, "from_ns", json_u64(phase->from_ns));
    json_set(item, "to_ns", json_u64(phase->to_ns));
    json_set(item, "cpu_ns", json_u64(sample_cpu_ns(&totals)));
    summary_set_totals(item, phases->layout, &totals);
}

/* Appends the list's phase at `index`, with `open` merged into it unless that is NULL. */
static void append_at(cJSON *out, const struct phase_fold *phases, const struct phase_list *list,
                      size_t index, const struct phase *open)
{
    struct phase phase = get(list, index, phases->layout);
    if (open) {
        merge(&phase, open, phases->layout);
    }
    if (phase.marks > 0 || phase.to_ns > phase.from_ns) {
        append(out, phases, &phase);
    }
}

void phase_fold_summarize(const struct phase_fold *phases, cJSON *summary)
{
    struct phase open = open_phase(phases);
    /* The mark that ends a window starts nothing inside it. */
    bool counts = phases->is_marked && open.to_ns > open.from_ns;
    cJSON *list = json_set(summary, "phases", cJSON_CreateArray());
    for (size_t i = 0; i <= place_in_order(phases); i++) {
        append_at(list, phases, &phases->in_order, i,
                  counts && i == place_in_order(phases) ? &open : NULL);
    }
    if (cJSON_GetArraySize(list) > PHASES_UNSUMMED_MAX) {
        list = json_set(summary, "phase_sums", cJSON_CreateArray());
        if (get(&phases->in_order, 0, phases->layout).marks == 0) {
            append_at(list, phases, &phases->in_order, 0, NULL);
        }
        for (size_t name = 0; name <= phases->names.count; name++) {
            size_t i = place_by_name(phases, name);
            append_at(list, phases, &phases->by_name, i,
                      counts && i == place_by_name(phases, open.name) ? &open : NULL);
        }
    }
    if (phases->is_inexact) {
        summary_add_note(summary,
                         "a mark has no sample of its own: its phase starts at a later one");
    }
}

static void code_list(struct phase_list *list, const struct layout *layout, struct codec *codec)
{
    size_t count = list->count;
    codec_count(codec, &count, PHASES_LISTED_MAX + 2);
    codec->failed |= !extend(list, count, layout);
    if (list->count > 0) {
        codec_plain(codec, list->bytes, list->count * phase_size(layout));
    }
}

void phase_fold_code(struct phase_fold *phases, struct codec *codec, cJSON *names)
{
    for (size_t i = 0; codec->out && i < phases->names.count; i++) {
        codec->failed |= !json_append(names, json_text(phases->names.entries[i]->key));
    }
    for (const cJSON *name = codec->out ? NULL : cJSON_GetArrayItem(names, 0);
         name && !codec->failed; name = name->next) {
        codec->failed = !cJSON_IsString(name) || phases->names.count > PHASES_LISTED_MAX ||
                        !tally_add(&phases->names, name->valuestring, 0);
    }
    code_list(&phases->in_order, phases->layout, codec);
    code_list(&phases->by_name, phases->layout, codec);
    codec_plain(codec, &phases->open, sizeof phases->open);
    codec_flag(codec, &phases->is_marked);
    codec_flag(codec, &phases->is_inexact);
    codec_flag(codec, &phases->interval.awaits_peaks);
    codec_values(codec, &phases->interval.base, phases->layout);
    codec_values(codec, &phases->interval.highest, phases->layout);
    /* A checkpoint follows a sample, which has reached every mark before it. */
    codec->failed |= phases->failed || phases->waiting_count > 0;
}
