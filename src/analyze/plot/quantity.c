#include "quantity.h"

#include "timem/base/number.h"
#include "timem/base/text.h"
#include "timem/model/added_columns.h"
#include "timem/model/devices.h"
#include "timem/report/column_labels.h"

#include <stdlib.h>
#include <string.h>

/* Less than this is a program loading its libraries and printing a few lines. */
#define NOTABLE_BYTES (1 << 20)

#define HEAT_MAPS_MAX 8

const struct column cpu_column = {.name = "cpu", .unit = UNIT_NS, .kind = KIND_COUNTER};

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

/* Only what a header cannot say: which columns belong on one chart, and in what order. Any other
 * gets a chart under its own help, which the instances of one metric share. */
static const struct member {
    const struct column *column;
    enum group_id group;
    enum role role;
    const char *label;
    const char *title;
} members[] = {
    {&cpu_column, CPU, ROLE_MAIN, "total", "CPU use"},
    {&metrics[METRIC_SYSTEM_NS], CPU, ROLE_EXTRA, "system", "CPU in the kernel"},
    {&metrics[METRIC_USER_NS], CPU, ROLE_NAMED, "user", "CPU in user mode"},
    {&metrics[METRIC_RSS_BYTES], MEMORY, ROLE_MAIN, "resident", "Resident memory"},
    {&metrics[METRIC_PSS_BYTES], MEMORY, ROLE_MAIN, "PSS", "Proportional memory, PSS"},
    {&metrics[METRIC_SWAP_BYTES], MEMORY, ROLE_MAIN, "swapped", "Swapped memory"},
    {&metrics[METRIC_PEAK_RSS_BYTES], MEMORY, ROLE_PEAK, "largest process's peak",
     "Largest process's peak"},
    {&metrics[METRIC_VM_BYTES], MEMORY, ROLE_NAMED, "virtual", "Virtual memory"},
    {&metrics[METRIC_READ_CHARS], IO, ROLE_MAIN, "read", "Read through system calls"},
    {&metrics[METRIC_WRITTEN_CHARS], IO, ROLE_MAIN, "written", "Written through system calls"},
    {&metrics[METRIC_READ_BYTES], STORAGE, ROLE_MAIN, "read", "Read from storage"},
    {&metrics[METRIC_WRITTEN_BYTES], STORAGE, ROLE_MAIN, "written", "Written to storage"},
    {&metrics[METRIC_NET_RX_BYTES], NETWORK, ROLE_MAIN, "received", "Received by the node"},
    {&metrics[METRIC_NET_TX_BYTES], NETWORK, ROLE_MAIN, "sent", "Sent by the node"},
    {&metrics[METRIC_THREADS], TASKS, ROLE_MAIN, "threads", "Threads"},
    {&metrics[METRIC_PROCESSES], TASKS, ROLE_MAIN, "processes", "Processes"},
    {&metrics[METRIC_MINOR_FAULTS], FAULTS, ROLE_MAIN, "minor", "Minor page faults"},
    {&metrics[METRIC_MAJOR_FAULTS], FAULTS, ROLE_MAIN, "major", "Major page faults"},
    {&metrics[METRIC_VOLUNTARY_SWITCHES], SWITCHES, ROLE_MAIN, "voluntary", "Voluntary switches"},
    {&metrics[METRIC_INVOLUNTARY_SWITCHES], SWITCHES, ROLE_MAIN, "involuntary",
     "Involuntary switches"},
    {&metrics[METRIC_CGROUP_MEMORY_BYTES], CGROUP, ROLE_MAIN, "with page cache",
     "The cgroup's memory"},
    {&metrics[METRIC_CGROUP_TMPFS_BYTES], CGROUP, ROLE_MAIN, "tmpfs", "The cgroup's tmpfs"},
};

/* All that the recordings have. */
struct catalog {
    struct quantity offers[LAYOUT_MAX];
    size_t count;
};

bool quantities_share_chart(const struct quantity *a, const struct quantity *b)
{
    return a->chart && b->chart && strcmp(a->group, b->group) == 0 &&
           !a->column->instance == !b->column->instance &&
           strcmp(a->measure.unit, b->measure.unit) == 0;
}

static struct quantity describe_member(const struct member *member)
{
    const struct group *group = &groups[member->group];
    return (struct quantity){.column = member->column,
                             .title = label_of(member->title),
                             .label = member->label,
                             .group = group->name,
                             .chart = group->title,
                             .measure = member->group == CPU ? (struct measure){SCALE_CPUS, "CPUs"}
                                                             : measure_of_column(member->column),
                             .role = member->role,
                             .detail = group->detail};
}

static struct quantity describe_column(const struct column *column, enum detail detail)
{
    struct quantity quantity = {.column = column,
                                .title = label_of(column->is_event ? column->name : column->help),
                                .group = column->is_event ? "counters" : NULL,
                                .measure = measure_of_column(column),
                                .detail = detail};
    if (column->metric && column->instance) {
        bool has_help = strcmp(column->help, column->name) != 0;
        quantity.label = column->instance;
        quantity.group = column->metric;
        quantity.chart = has_help ? column->help : column->metric;
        quantity.title = label_printf("%s: %s", column->instance, quantity.chart);
    }
    return quantity;
}

/* The added columns that every recording has. */
static const struct added_member {
    const char *name;
    struct member member;
} added_members[] = {
    {CANCELLED_WRITTEN_BYTES,
     {NULL, STORAGE, ROLE_MAIN, "written, but deleted first", "Deleted before it reached storage"}},
    {COLUMN_HUGETLB, {NULL, MEMORY, ROLE_MAIN, "huge pages", "Reserved huge pages"}},
    {COLUMN_PAGE_TABLES, {NULL, MEMORY, ROLE_MAIN, "page tables", "Page tables"}},
    {COLUMN_LEAST_NEEDED, {NULL, MEMORY, ROLE_NAMED, "least needed", "Least memory needed"}},
};

static const struct {
    enum role role;
    enum detail detail;
} gpu_members[GPU_FIGURE_COUNT] = {
    [GPU_MEMORY] = {ROLE_MAIN, DETAIL_BRIEF},
    [GPU_JOB_PERCENT] = {ROLE_MAIN, DETAIL_BRIEF},
    [GPU_JOB_NS] = {ROLE_NAMED, DETAIL_FULL},
    [GPU_BUSY_PERCENT] = {ROLE_WHOLE_GPU, DETAIL_BRIEF},
    [GPU_BUSY_NS] = {ROLE_NAMED, DETAIL_FULL},
    [GPU_SM_PERCENT] = {ROLE_MAIN, DETAIL_USUAL},
    [GPU_SM_NS] = {ROLE_NAMED, DETAIL_FULL},
    [GPU_TENSOR_PERCENT] = {ROLE_MAIN, DETAIL_FULL},
    [GPU_TENSOR_NS] = {ROLE_NAMED, DETAIL_FULL},
    [GPU_DEVICE_MEMORY] = {ROLE_WHOLE_GPU, DETAIL_BRIEF},
    [GPU_ENERGY] = {ROLE_MAIN, DETAIL_USUAL},
    [GPU_THROTTLED_NS] = {ROLE_MAIN, DETAIL_FULL},
    [GPU_POWER_CAPPED_NS] = {ROLE_NAMED, DETAIL_FULL},
};

static struct quantity describe_added(const struct column *column)
{
    enum gpu_figure figure = gpu_figure_of(column);
    if (figure != GPU_FIGURE_COUNT) {
        struct quantity quantity = describe_column(column, gpu_members[figure].detail);
        quantity.role = gpu_members[figure].role;
        return quantity;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(added_members); i++) {
        if (strcmp(column->name, added_members[i].name) == 0) {
            struct member member = added_members[i].member;
            member.column = column;
            return describe_member(&member);
        }
    }
    return describe_column(column, DETAIL_USUAL);
}

static bool is_named(const struct quantity *offer, const char *word)
{
    const char *name = metric_alias(word);
    return strcmp(name, offer->column == &cpu_column ? "cpu_ns" : offer->column->name) == 0;
}

static void list_offers(struct catalog *catalog, const struct layout *layout)
{
    bool listed[METRIC_COUNT] = {[METRIC_T_NS] = true};
    for (const struct member *member = members; member < members + ARRAY_LENGTH(members);
         member++) {
        size_t id =
            member->column == &cpu_column ? METRIC_USER_NS : (size_t)(member->column - metrics);
        listed[id] = true;
        if (layout->has[id]) {
            catalog->offers[catalog->count++] = describe_member(member);
        }
    }
    for (size_t i = 0; i < layout->added_count; i++) {
        catalog->offers[catalog->count++] = describe_added(&layout->added[i]);
    }
    for (size_t id = 0; id < METRIC_COUNT; id++) {
        if (layout->has[id] && !listed[id]) {
            catalog->offers[catalog->count++] = describe_column(&metrics[id], DETAIL_FULL);
        }
    }
}

/* Whether an offer is the first of its group, or has none. */
static bool opens_group(const struct catalog *catalog, const struct quantity *offer)
{
    for (const struct quantity *each = catalog->offers; offer->group && each < offer; each++) {
        if (each->group && strcmp(each->group, offer->group) == 0) {
            return false;
        }
    }
    return true;
}

static struct quantity *choose(struct selection *selection, const struct quantity *offer)
{
    for (size_t i = 0; i < selection->count; i++) {
        struct quantity *chosen = &selection->quantities[i];
        if (chosen->column == offer->column) {
            return chosen;
        }
    }
    selection->quantities[selection->count] = *offer;
    return &selection->quantities[selection->count++];
}

static void choose_defaults(struct selection *selection, const struct catalog *catalog,
                            enum detail detail)
{
    struct text left_out = {0};
    for (const struct quantity *offer = catalog->offers; offer < catalog->offers + catalog->count;
         offer++) {
        bool is_usual = column_label_of(offer->column).prominence != PROMINENCE_UNLISTED;
        if (offer->detail > detail && !is_usual && opens_group(catalog, offer)) {
            text_printf(&left_out, "%s%s", left_out.length ? "," : "",
                        offer->group ? offer->group : offer->column->name);
        }
        if (offer->detail > detail || offer->role == ROLE_NAMED) {
            continue;
        }
        struct quantity *quantity = choose(selection, offer);
        quantity->leads =
            offer->column == &cpu_column || offer->column == &metrics[METRIC_RSS_BYTES];
        quantity->mapped = quantity->leads;
        /* An idle GPU is news. */
        quantity->leads |= gpu_figure_of(offer->column) == GPU_JOB_PERCENT;
        if (offer->column->kind == KIND_GAUGE && metric_find(offer->column->name) == METRIC_COUNT) {
            quantity->floor = column_label_of(offer->column).floor;
        }
        if (offer->column->unit == UNIT_BYTES && offer->column->kind == KIND_COUNTER && is_usual &&
            detail != DETAIL_FULL) {
            quantity->floor = NOTABLE_BYTES;
        }
    }
    selection->left_out = label_of(text_string(&left_out));
    text_free(&left_out);
    selection->waits = selection->programs = selection->flame = true;
}

/* False if the word names nothing. */
static bool choose_word(struct selection *selection, const struct catalog *catalog,
                        const char *word)
{
    bool all = strcmp(word, "all") == 0;
    bool waits = strcmp(word, "waits") == 0;
    bool flame = strcmp(word, "flame") == 0;
    bool programs = strcmp(word, "programs") == 0;
    selection->programs |= all || programs;
    selection->programs_named |= programs;
    selection->waits |= all || waits;
    selection->waits_named |= waits;
    selection->flame |= all || flame;
    selection->flame_named |= flame;

    size_t found = 0;
    for (const struct quantity *offer = catalog->offers; offer < catalog->offers + catalog->count;
         offer++) {
        bool in_group = offer->group && strcasecmp(word, offer->group) == 0;
        bool by_name = is_named(offer, word) && (!in_group || offer->column == &cpu_column);
        bool on_device = offer->column->instance && strcmp(word, offer->column->instance) == 0;
        bool is_gpus = gpu_figure_of(offer->column) != GPU_FIGURE_COUNT;
        bool in_gpus = is_gpus && strcasecmp(word, "gpu") == 0;
        by_name |= is_gpus && in_group;
        if (all || by_name || ((in_group || in_gpus || on_device) && offer->role != ROLE_NAMED)) {
            struct quantity *quantity = choose(selection, offer);
            quantity->role = all ? ROLE_MAIN : quantity->role;
            quantity->named |= by_name;
            quantity->leads |= found++ == 0;
        }
    }
    return found > 0 || all || waits || flame || programs;
}

static void refuse_word(const struct catalog *catalog, const char *word)
{
    struct text group_names = {0};
    struct text names = {0};
    for (const struct quantity *offer = catalog->offers; offer < catalog->offers + catalog->count;
         offer++) {
        if (offer->group && opens_group(catalog, offer)) {
            text_printf(&group_names, "%s, ", label_of(offer->group).text);
        }
        if (offer->column != &cpu_column) {
            text_printf(&names, "%s%s", names.length ? ", " : "",
                        label_of(offer->column->name).text);
        }
    }
    enum metric_id id = metric_find(metric_alias(word));
    bool known = id != METRIC_COUNT || strcmp(word, "counters") == 0 || strcmp(word, "gpu") == 0;
    for (size_t i = 0; i < GROUP_COUNT; i++) {
        known |= strcmp(word, groups[i].name) == 0;
    }
    log_error("--metrics: '%.100s' %s. Choose from the groups %sprograms, waits, flame and all, or "
              "from %s",
              word,
              id == METRIC_T_NS ? "is the time axis"
              : known           ? "was not recorded"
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
