#include "quantity.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/base/text.h"

#include <stdlib.h>
#include <string.h>

/* The kernel accounts for time in steps of up to 10 ms, so ten of them make a window. A little less
 * is asked for, or jitter would pair up the ticks of a 10 Hz recording. */
#define TIME_WINDOW_NS (95 * NS_PER_MS)
/* Other counters are exact, but are not read at the very instant that their sample names. */
#define COUNT_WINDOW_NS (9 * NS_PER_MS)

/* Less than this is a program loading its libraries and printing a few lines. */
#define NOTABLE_BYTES (1 << 20)

#define HEAT_MAPS_MAX 8
#define CPU_SUM METRIC_COUNT

enum group_id {
    CPU,
    MEMORY,
    IO,
    STORAGE,
    NETWORK,
    TASKS,
    FAULTS,
    SWITCHES,
    CGROUP,
    GROUP_COUNT
};

static const struct group {
    const char *name;
    const char *title;
    enum detail detail;
} groups[GROUP_COUNT] = {
    [CPU] = {"cpu", "CPU use", DETAIL_BRIEF},
    [MEMORY] = {"memory", "Memory", DETAIL_BRIEF},
    [IO] = {"io", "I/O through system calls", DETAIL_BRIEF},
    [STORAGE] = {"storage", "Storage I/O", DETAIL_USUAL},
    [NETWORK] = {"network", "The node's network", DETAIL_USUAL},
    [TASKS] = {"tasks", "Tasks", DETAIL_FULL},
    [FAULTS] = {"faults", "Page faults", DETAIL_FULL},
    [SWITCHES] = {"switches", "Context switches", DETAIL_FULL},
    [CGROUP] = {"cgroup", "The cgroup's memory", DETAIL_FULL},
};

/* A metric that is not listed here gets a chart of its own, under its name. */
static const struct member {
    enum metric_id metric;
    enum group_id group;
    enum role role;
    const char *label;
    const char *title;
} members[] = {
    {CPU_SUM, CPU, ROLE_MAIN, "total", "CPU use"},
    {METRIC_SYSTEM_NS, CPU, ROLE_EXTRA, "system", "CPU in the kernel"},
    {METRIC_USER_NS, CPU, ROLE_NAMED, "user", "CPU in user mode"},
    {METRIC_RSS_BYTES, MEMORY, ROLE_MAIN, "resident", "Resident memory"},
    {METRIC_PSS_BYTES, MEMORY, ROLE_MAIN, "PSS", "Proportional memory, PSS"},
    {METRIC_SWAP_BYTES, MEMORY, ROLE_MAIN, "swapped", "Swapped memory"},
    {METRIC_PEAK_RSS_BYTES, MEMORY, ROLE_PEAK, "largest process's peak", "Largest process's peak"},
    {METRIC_VM_BYTES, MEMORY, ROLE_NAMED, "virtual", "Virtual memory"},
    {METRIC_READ_CHARS, IO, ROLE_MAIN, "read", "Read through system calls"},
    {METRIC_WRITTEN_CHARS, IO, ROLE_MAIN, "written", "Written through system calls"},
    {METRIC_READ_BYTES, STORAGE, ROLE_MAIN, "read", "Read from storage"},
    {METRIC_WRITTEN_BYTES, STORAGE, ROLE_MAIN, "written", "Written to storage"},
    {METRIC_NET_RX_BYTES, NETWORK, ROLE_MAIN, "received", "Received by the node"},
    {METRIC_NET_TX_BYTES, NETWORK, ROLE_MAIN, "sent", "Sent by the node"},
    {METRIC_THREADS, TASKS, ROLE_MAIN, "threads", "Threads"},
    {METRIC_PROCESSES, TASKS, ROLE_MAIN, "processes", "Processes"},
    {METRIC_MINOR_FAULTS, FAULTS, ROLE_MAIN, "minor", "Minor page faults"},
    {METRIC_MAJOR_FAULTS, FAULTS, ROLE_MAIN, "major", "Major page faults"},
    {METRIC_VOLUNTARY_SWITCHES, SWITCHES, ROLE_MAIN, "voluntary", "Voluntary switches"},
    {METRIC_INVOLUNTARY_SWITCHES, SWITCHES, ROLE_MAIN, "involuntary", "Involuntary switches"},
    {METRIC_CGROUP_MEMORY_BYTES, CGROUP, ROLE_MAIN, "with page cache", "The cgroup's memory"},
    {METRIC_CGROUP_TMPFS_BYTES, CGROUP, ROLE_MAIN, "tmpfs", "The cgroup's tmpfs"},
};

/* One quantity that the recordings have, and the group that selects it, if any. */
struct offer {
    struct quantity quantity;
    const char *group_name;
    enum detail detail;
};

struct catalog {
    struct offer offers[LAYOUT_MAX + 1];
    size_t count;
};

static struct quantity describe_column(const struct column *metric, enum metric_id id)
{
    bool rate = metric->kind == KIND_COUNTER;
    struct quantity quantity = {
        .name = id == CPU_SUM ? "cpu" : metric->name,
        .title = metric->help,
        .origin = id == CPU_SUM ? FROM_CPU_SUM : FROM_METRIC,
        .metric = id,
        .measure = rate ? MEASURE_RATE : MEASURE_COUNT,
        .window_ns = rate ? COUNT_WINDOW_NS : 0,
        /* The switches of reaped descendants arrive all at once, in the last sample. */
        .skips_exit = metric->kind == KIND_GAUGE || id == METRIC_VOLUNTARY_SWITCHES ||
                      id == METRIC_INVOLUNTARY_SWITCHES,
    };
    if (metric->unit == UNIT_BYTES) {
        quantity.measure = rate ? MEASURE_BYTE_RATE : MEASURE_BYTES;
    } else if (metric->unit == UNIT_NS && rate) {
        quantity.measure = MEASURE_TIME_SHARE;
        quantity.window_ns = TIME_WINDOW_NS;
    }
    return quantity;
}

static struct quantity describe_metric(enum metric_id id)
{
    return describe_column(&metrics[id == CPU_SUM ? METRIC_USER_NS : id], id);
}

static void list_offers(struct catalog *catalog, const struct layout *layout)
{
    bool listed[METRIC_COUNT + 1] = {[METRIC_T_NS] = true};
    for (const struct member *member = members; member < members + ARRAY_LENGTH(members);
         member++) {
        listed[member->metric] = true;
        if (!layout->has[member->metric == CPU_SUM ? METRIC_USER_NS : member->metric]) {
            continue;
        }
        const struct group *group = &groups[member->group];
        struct quantity quantity = describe_metric(member->metric);
        quantity.title = member->title;
        quantity.label = member->label;
        quantity.group = group->title;
        quantity.role = member->role;
        quantity.measure = member->group == CPU ? MEASURE_CPUS : quantity.measure;
        catalog->offers[catalog->count++] = (struct offer){quantity, group->name, group->detail};
    }
    for (const struct column *column = layout->added; column < layout->added + layout->added_count;
         column++) {
        struct quantity quantity = describe_column(column, METRIC_T_NS);
        quantity.origin = FROM_ADDED;
        quantity.title = column->is_event || column->instance ? column->name : column->help;
        quantity.window_ns = column->kind == KIND_COUNTER ? TIME_WINDOW_NS : 0;
        catalog->offers[catalog->count++] =
            (struct offer){quantity, column->is_event ? "counters" : NULL, DETAIL_USUAL};
    }
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        if (layout->has[id] && !listed[id]) {
            catalog->offers[catalog->count++] =
                (struct offer){describe_metric(id), NULL, DETAIL_FULL};
        }
    }
}

static struct quantity *choose(struct selection *selection, const struct offer *offer)
{
    for (size_t i = 0; i < selection->count; i++) {
        struct quantity *chosen = &selection->quantities[i];
        if (chosen->name == offer->quantity.name) {
            return chosen;
        }
    }
    selection->quantities[selection->count] = offer->quantity;
    return &selection->quantities[selection->count++];
}

static void choose_defaults(struct selection *selection, const struct catalog *catalog,
                            enum detail detail)
{
    for (const struct offer *offer = catalog->offers; offer < catalog->offers + catalog->count;
         offer++) {
        if (offer->detail > detail || offer->quantity.role == ROLE_NAMED) {
            continue;
        }
        struct quantity *quantity = choose(selection, offer);
        quantity->leads = quantity->metric == CPU_SUM || quantity->metric == METRIC_RSS_BYTES;
        quantity->mapped = quantity->leads;
        if (quantity->measure == MEASURE_BYTE_RATE && detail != DETAIL_FULL) {
            quantity->floor = NOTABLE_BYTES;
        }
    }
    selection->waits = selection->flame = true;
}

/* False if the word names nothing. */
static bool choose_word(struct selection *selection, const struct catalog *catalog,
                        const char *word)
{
    bool all = strcmp(word, "all") == 0;
    bool waits = strcmp(word, "waits") == 0;
    bool flame = strcmp(word, "flame") == 0;
    selection->waits |= all || waits;
    selection->waits_named |= waits;
    selection->flame |= all || flame;
    selection->flame_named |= flame;

    size_t found = 0;
    for (const struct offer *offer = catalog->offers; offer < catalog->offers + catalog->count;
         offer++) {
        bool in_group = offer->group_name && strcmp(word, offer->group_name) == 0;
        bool by_name = strcmp(word, offer->quantity.name) == 0;
        if (all || by_name || (in_group && offer->quantity.role != ROLE_NAMED)) {
            struct quantity *quantity = choose(selection, offer);
            quantity->role = all ? ROLE_MAIN : quantity->role;
            quantity->named |= by_name;
            quantity->leads |= found++ == 0;
        }
    }
    return found > 0 || all || waits || flame;
}

static void refuse_word(const struct catalog *catalog, const char *word)
{
    struct text group_names = {0};
    struct text names = {0};
    const char *group = "";
    for (const struct offer *offer = catalog->offers; offer < catalog->offers + catalog->count;
         offer++) {
        if (offer->group_name && strcmp(group, offer->group_name) != 0) {
            group = offer->group_name;
            text_printf(&group_names, "%s, ", group);
        }
        if (offer->quantity.origin != FROM_CPU_SUM) {
            text_printf(&names, "%s%s", names.length ? ", " : "", offer->quantity.name);
        }
    }
    bool known = metric_find(word) != METRIC_COUNT || strcmp(word, "counters") == 0;
    for (size_t i = 0; i < GROUP_COUNT; i++) {
        known |= strcmp(word, groups[i].name) == 0;
    }
    log_error("--metrics: '%.100s' %s. Choose from the groups %swaits, flame and all, or from %s",
              word,
              metric_find(word) == METRIC_T_NS ? "is the time axis"
              : known                          ? "was not recorded"
                                               : "is unknown",
              text_string(&group_names), text_string(&names));
    text_free(&group_names);
    text_free(&names);
}

static bool choose_list(struct selection *selection, const struct catalog *catalog,
                        const char *list)
{
    char *words = strdup(list);
    if (!words) {
        log_error("out of memory");
        return false;
    }
    char *rest = NULL;
    const char *word = strtok_r(words, ", ", &rest);
    word = word ? word : "";
    while (word && choose_word(selection, catalog, word)) {
        word = strtok_r(NULL, ", ", &rest);
    }
    bool understood = word == NULL;
    if (!understood) {
        refuse_word(catalog, word);
    }
    free(words);

    size_t maps = 0;
    for (size_t i = 0; i < selection->count; i++) {
        struct quantity *quantity = &selection->quantities[i];
        bool prominent = quantity->named || quantity->role == ROLE_MAIN;
        quantity->mapped = prominent && maps++ < HEAT_MAPS_MAX;
    }
    return understood;
}

bool selection_make(struct selection *selection, const struct layout *layout, const char *list,
                    enum detail detail)
{
    struct catalog catalog = {0};
    list_offers(&catalog, layout);
    *selection = (struct selection){0};
    if (list) {
        return choose_list(selection, &catalog, list);
    }
    choose_defaults(selection, &catalog, detail);
    return true;
}
