#include "quantity.h"

#include "timem/base/number.h"
#include "timem/base/text.h"
#include "timem/model/devices.h"

#include <stdlib.h>
#include <string.h>

/* Less than this is a program loading its libraries and printing a few lines. */
#define NOTABLE_BYTES (1 << 20)

#define HEAT_MAPS_MAX 8

const struct column cpu_column = {
    .name = "cpu", .help = "CPU use", .unit = UNIT_NS, .kind = KIND_COUNTER};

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

/* A column without a shared chart gets one under its own help, which the instances of a metric
 * share. `detail` is for such a column. */
static struct quantity describe(const struct column *column, struct column_label label,
                                enum detail detail)
{
    struct quantity quantity = {.column = column,
                                .title = label_of(column->is_event ? column->name : column->help),
                                .group = column->is_event ? "counters" : NULL,
                                .measure = measure_of_column(column),
                                .role = label.role,
                                .detail = label.chart ? label.chart->detail : detail};
    if (label.chart && label.legend) {
        quantity.title = label_of(label.title);
        quantity.label = label.legend;
        quantity.group = label.chart->name;
        quantity.chart = label.chart->title;
        if (strcmp(quantity.group, "cpu") == 0) {
            quantity.measure = (struct measure){SCALE_CPUS, "CPUs"};
        }
    } else if (column->metric && column->instance) {
        bool has_help = strcmp(column->help, column->name) != 0;
        quantity.label = column->instance;
        quantity.group = column->metric;
        quantity.chart = has_help ? column->help : column->metric;
        quantity.title = label_printf("%s: %s", column->instance, quantity.chart);
    }
    return quantity;
}

static bool is_named(const struct quantity *offer, const char *word)
{
    const char *name = metric_alias(word);
    return strcmp(name, offer->column == &cpu_column ? "cpu_ns" : offer->column->name) == 0;
}

static void list_offers(struct catalog *catalog, const struct layout *layout)
{
    for (size_t i = 0; i < column_label_count; i++) {
        bool is_cpu = strcmp(column_labels[i].name, "cpu_ns") == 0;
        size_t id = is_cpu ? METRIC_USER_NS : metric_find(column_labels[i].name);
        if (column_labels[i].chart && id < METRIC_COUNT && layout->has[id]) {
            catalog->offers[catalog->count++] =
                describe(is_cpu ? &cpu_column : &metrics[id], column_labels[i], DETAIL_FULL);
        }
    }
    for (const struct column *added = layout->added; added < layout->added + layout->added_count;
         added++) {
        struct column_label label = column_label_of(added);
        catalog->offers[catalog->count++] = describe(
            added, label, label.prominence == PROMINENCE_DETAIL ? DETAIL_FULL : DETAIL_USUAL);
    }
    for (size_t id = METRIC_T_NS + 1; id < METRIC_COUNT; id++) {
        struct column_label label = column_label_of(&metrics[id]);
        if (layout->has[id] && !label.chart) {
            catalog->offers[catalog->count++] = describe(&metrics[id], label, DETAIL_FULL);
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
        /* A flat line tells that the GPU was idle. */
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
    for (size_t i = 0; i < column_label_count; i++) {
        known |= column_labels[i].legend && strcmp(word, column_labels[i].chart->name) == 0;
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
