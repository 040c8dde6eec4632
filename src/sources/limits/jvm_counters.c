#include "jvm_counters.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/amount.h"
#include "timem/model/heap_rules.h"

#include <fnmatch.h>
#include <string.h>

#define SETTINGS_BYTES 2048

/* A JVM tries a full collection last of all before an OutOfMemoryError. */
#define JUST_ENDED_NS (500 * NS_PER_MS)

/* Both are in the machine's byte order. */
struct prologue {
    uint8_t magic[4];
    uint8_t byte_order, major_version, minor_version, is_accessible;
    uint32_t used, overflow, modified[2];
    uint32_t first_entry, entry_count;
};

struct entry {
    uint32_t length, name_offset, vector_length;
    uint8_t type, flags, unit, variability;
    uint32_t data_offset;
};

struct raw {
    uint64_t young_max, old_max, eden, used, collections;
    uint64_t frequency, ticks, collector_ticks, full_collections, full_end_ticks;
    bool was_asked; /* for the last collection */
    size_t settings_size;
    char settings[SETTINGS_BYTES + 1];
};

static void add_number(struct raw *raw, const char *name, uint64_t value)
{
    const struct {
        const char *pattern;
        uint64_t *sum;
    } sums[] = {{"sun.gc.generation.0.maxCapacity", &raw->young_max},
                {"sun.gc.generation.1.maxCapacity", &raw->old_max},
                {"sun.gc.generation.0.space.0.used", &raw->eden},
                {"sun.gc.generation.[01].space.?.used", &raw->used},
                {"sun.gc.collector.?.invocations", &raw->collections},
                {"sun.gc.collector.?.time", &raw->collector_ticks},
                {"sun.gc.collector.1.invocations", &raw->full_collections},
                {"sun.gc.collector.1.lastExitTime", &raw->full_end_ticks},
                {"sun.os.hrt.frequency", &raw->frequency},
                {"sun.os.hrt.ticks", &raw->ticks}};
    bool is_wanted = strncmp(name, "sun.gc.", 7) == 0 || strncmp(name, "sun.os.", 7) == 0;
    for (size_t i = 0; is_wanted && i < ARRAY_LENGTH(sums); i++) {
        if (fnmatch(sums[i].pattern, name, 0) == 0) {
            *sums[i].sum = amount_sum(*sums[i].sum, value);
        }
    }
}

static void add_text(struct raw *raw, const char *name, const char *text, size_t size)
{
    size = strnlen(text, size);
    if (strcmp(name, "java.rt.vmArgs") == 0 || strcmp(name, "java.rt.vmFlags") == 0) {
        size = u64_min(size, SETTINGS_BYTES - raw->settings_size);
        memcpy(raw->settings + raw->settings_size, text, size);
        raw->settings_size += size;
    } else if (strcmp(name, "sun.gc.lastCause") == 0) {
        raw->was_asked = memmem(text, size, "System.gc", strlen("System.gc")) != NULL;
    }
}

static bool read_entries(const char *file, size_t size, struct raw *raw)
{
    struct prologue prologue;
    if (size < sizeof prologue || memcmp(file, "\xca\xfe\xc0\xc0", 4) != 0) {
        return false;
    }
    memcpy(&prologue, file, sizeof prologue);
    size_t at = prologue.first_entry;
    for (size_t i = 0; i < prologue.entry_count && at <= size - sizeof(struct entry); i++) {
        struct entry entry;
        memcpy(&entry, file + at, sizeof entry);
        if (entry.length > size - at || entry.data_offset >= entry.length ||
            entry.name_offset >= entry.data_offset ||
            !memchr(file + at + entry.name_offset, 0, entry.data_offset - entry.name_offset)) {
            return false;
        }
        const char *name = file + at + entry.name_offset;
        const char *data = file + at + entry.data_offset;
        uint64_t value;
        if (entry.type == 'J' && entry.length - entry.data_offset >= sizeof value) {
            memcpy(&value, data, sizeof value);
            add_number(raw, name, value);
        } else if (entry.type == 'B') {
            add_text(raw, name, data, entry.length - entry.data_offset);
        }
        at += entry.length;
    }
    return prologue.major_version == 2;
}

static uint64_t ns_of(const struct raw *raw, uint64_t ticks)
{
    double ns = (double)ticks / (double)raw->frequency * (double)NS_PER_S;
    return ns < 0x1p62 ? (uint64_t)ns : 0;
}

bool jvm_counters_parse(const void *file, size_t size, struct jvm_counters *counters)
{
    struct raw raw = {0};
    if (!read_entries(file, size, &raw) || raw.frequency == 0 || raw.old_max == 0) {
        return false;
    }
    /* In G1, either generation may take the whole heap. */
    bool shares_heap = raw.young_max >> 20 == raw.old_max >> 20;
    uint64_t ticks = u64_max(raw.ticks, raw.full_end_ticks);
    *counters = (struct jvm_counters){
        .max_bytes = amount_sum(raw.old_max, shares_heap ? 0 : raw.young_max),
        .used_bytes = raw.used,
        .kept_bytes = u64_excess(raw.used, raw.eden),
        .collections = raw.collections,
        .percent = heap_rule_percent(heap_rule_find("java"), raw.settings, raw.settings_size),
        .age_ns = ns_of(&raw, ticks),
        .collector_ns = ns_of(&raw, raw.collector_ticks),
        .full_collections = raw.full_collections,
        .ended_in_full_collection = raw.full_collections > 0 && !raw.was_asked &&
                                    ns_of(&raw, ticks - raw.full_end_ticks) < JUST_ENDED_NS};
    return true;
}
