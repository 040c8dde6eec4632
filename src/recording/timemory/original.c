#include "original.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/records.h"

#include <stdio.h>
#include <string.h>

#define NAME_SIZE 80

/* It takes these from getrusage of its children, which is zero until the command has ended. */
static const enum metric_id known_only_at_exit[] = {
    METRIC_USER_NS,      METRIC_SYSTEM_NS,          METRIC_PEAK_RSS_BYTES,      METRIC_MAJOR_FAULTS,
    METRIC_MINOR_FAULTS, METRIC_VOLUNTARY_SWITCHES, METRIC_INVOLUNTARY_SWITCHES};

static const enum metric_id counted_twice[] = {METRIC_READ_CHARS, METRIC_WRITTEN_CHARS,
                                               METRIC_READ_BYTES, METRIC_WRITTEN_BYTES};

/* The file has no names, only a line of `repr` for each counter: its value and PAPI's label. */
static const char *name_counter(char name[NAME_SIZE], const char *repr, size_t index)
{
    static const char *const presets[][2] = {{"Total cycles", "PAPI_TOT_CYC"},
                                             {"Instr completed", "PAPI_TOT_INS"}};
    repr += strspn(repr, " 0123456789");
    int length = (int)u64_min(strcspn(repr, "\n"), NAME_SIZE / 2);
    snprintf(name, NAME_SIZE, "%.*s", length, repr);
    for (size_t i = 0; i < ARRAY_LENGTH(presets); i++) {
        if (strcmp(name, presets[i][0]) == 0) {
            snprintf(name, NAME_SIZE, "%s", presets[i][1]);
        }
    }
    if (length == 0) {
        snprintf(name, NAME_SIZE, "counter_%zu", index + 1);
    }
    repr = strchrnul(repr, '\n');
    return repr + (*repr != '\0');
}

/* Without a PMU it writes zeros. */
static bool counted_anything(const struct entry *entry)
{
    for (size_t i = 0; i < entry->event_count; i++) {
        if (entry->sample.values[METRIC_COUNT + i] != 0) {
            return true;
        }
    }
    return false;
}

static cJSON *header_of_layout(const struct entry *totals, const struct entry *first)
{
    struct layout layout = {0};
    for (size_t id = 0; id < METRIC_COUNT; id++) {
        layout.has[id] = totals->seen[id] || first->seen[id];
    }
    char names[COUNTERS_MAX][NAME_SIZE];
    const struct entry *counted = counted_anything(totals) ? totals : first;
    const char *repr = counted->counters_repr ? counted->counters_repr : "";
    size_t count = counted_anything(counted) ? counted->event_count : 0;
    for (size_t i = 0; i < count; i++) {
        repr = name_counter(names[i], repr, i);
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(names[earlier], names[i]) == 0) {
                name_counter(names[i], "", i);
            }
        }
        struct column column = column_of_event(names[i]);
        layout_add(&layout, &column);
    }
    return header_create(&layout);
}

cJSON *original_header(const cJSON *opening, size_t part, size_t part_count,
                       const struct entry *totals, const struct entry *first)
{
    cJSON *header = header_of_layout(totals, first);
    json_set(header, "written_by", json_text("timemory"));
    cJSON *config = json_set(header, "config", cJSON_Duplicate(json_get(opening, "config"), true));
    cJSON *command = json_set(header, "command", cJSON_CreateArray());
    const cJSON *words = json_get(opening, "command_line");
    for (const cJSON *word = words ? words->child : NULL; word; word = word->next) {
        cJSON *text = json_text(cJSON_IsString(word) ? word->valuestring : "");
        if (word == words->child) {
            json_set(config ? config : json_object_at(header, "config"), "program", text);
        } else {
            json_append(command, text);
        }
    }
    json_set(header, "cwd", cJSON_CreateNull());
    json_set(header, "host", cJSON_CreateNull());
    json_set(header, "pid", cJSON_CreateNull());

    uint64_t unix_ns = first->sample.unix_ns;
    uint64_t t_ns = first->sample.values[METRIC_T_NS];
    bool dated = unix_ns != VALUE_UNKNOWN && t_ns <= unix_ns;
    json_set(header, "started_unix_ns", json_u64(dated ? unix_ns - t_ns : VALUE_UNKNOWN));

    cJSON *job = json_object_at(header, "job");
    json_set(job, "id", cJSON_CreateNull());
    json_set(job, "step", cJSON_CreateNull());
    json_set(job, "rank", json_u64(part));
    json_set(job, "size", json_u64(part_count));
    json_set(job, "launcher", cJSON_CreateNull());
    json_object_at(header, "machine");
    return header;
}

uint64_t original_period_ns(const cJSON *header)
{
    double frequency = json_get_real(json_get(header, "config"), "sample_freq");
    return frequency > 1e-9 ? (uint64_t)((double)NS_PER_S / frequency + 0.5) : 0;
}

void original_mend_sample(struct sample *sample)
{
    for (size_t i = 0; i < ARRAY_LENGTH(known_only_at_exit); i++) {
        uint64_t *value = &sample->values[known_only_at_exit[i]];
        *value = *value ? *value : VALUE_UNKNOWN;
    }
}

/* Its total is the last sample plus the reading at exit. Gives whether anything was changed. */
static bool undo_double_count(uint64_t *total, uint64_t last, uint64_t laps)
{
    if (*total == VALUE_UNKNOWN || *total == 0) {
        return false;
    }
    if (last == VALUE_UNKNOWN) {
        last = laps > 1 ? *total / 2 : 0;
    }
    bool doubled = last > 0 && last <= *total / 2;
    *total -= doubled ? last : 0;
    return doubled;
}

static void flag_faults(const struct history_read *history, cJSON *summary)
{
    summary_add_note(summary, "written by timemory's timem: it has no exit status, and its history "
                              "has no CPU time, peak memory, faults or context switches");
    for (size_t i = 0; history->samples && i < ARRAY_LENGTH(known_only_at_exit); i++) {
        summary_set_unavailable(summary, metrics[known_only_at_exit[i]].name,
                                "in the history only, where timemory's timem writes zeros");
    }
    summary_set_lower_bound(summary, metrics[METRIC_PEAK_RSS_BYTES].name,
                            "timemory's timem takes a KiB for 1000 bytes, which is 2.3% low");
    for (size_t id = 0; id < METRIC_COUNT; id++) {
        if (history->layout->has[id] &&
            json_get_u64(json_get(summary, "totals"), metrics[id].name) == VALUE_UNKNOWN) {
            summary_set_unavailable(summary, metrics[id].name,
                                    "timemory's timem did not record it");
        }
        if (history->layout->has[id] && metrics[id].kind == KIND_GAUGE && !history->samples) {
            summary_set_lower_bound(summary, metrics[id].name,
                                    "timemory's timem keeps the last reading, not the highest");
        }
    }
}

cJSON *original_summary(const struct entry *stated, const struct history_read *history)
{
    bool has_totals = stated->sample.values[METRIC_T_NS] != VALUE_UNKNOWN;
    struct sample totals = has_totals ? stated->sample : *history->totals;
    for (size_t id = 0; id < METRIC_COUNT; id++) {
        uint64_t *total = &totals.values[id];
        uint64_t sampled = history->totals->values[id];
        if (metrics[id].kind == KIND_GAUGE &&
            (*total == 0 || (sampled != VALUE_UNKNOWN && sampled > *total))) {
            *total = sampled;
        }
    }
    bool mended[ARRAY_LENGTH(counted_twice)];
    for (size_t i = 0; i < ARRAY_LENGTH(counted_twice); i++) {
        enum metric_id id = counted_twice[i];
        mended[i] = has_totals && undo_double_count(&totals.values[id], history->totals->values[id],
                                                    stated->laps);
    }
    cJSON *summary = summary_create(history->layout, &totals);
    json_set(summary, "complete", cJSON_CreateBool(has_totals && !history->is_torn));
    summary_set_counts(summary,
                       &(struct sample_counts){history->samples, VALUE_UNKNOWN, VALUE_UNKNOWN, 0});
    for (size_t i = 0; i < ARRAY_LENGTH(counted_twice); i++) {
        if (mended[i]) {
            summary_set_estimate(
                summary, metrics[counted_twice[i]].name,
                "timemory's timem doubles its I/O totals; the double count was taken out");
        }
    }
    flag_faults(history, summary);
    return summary;
}
