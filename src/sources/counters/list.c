#include "catalog.h"
#include "cpu_table.h"
#include "timem/base/fd.h"
#include "timem/base/text.h"
#include "timem/model/config.h"
#include "timem/sources/counters.h"
#include "timem/sources/perf.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define NAME_WIDTH 40

struct listing {
    struct catalog catalog;
    const char *pattern;
    struct text out;
};

/* Opens each event as a run would, so that the list promises no more than a run can count. */
static void list_event(void *context, const char *name, const char *description)
{
    struct listing *listing = context;
    if (listing->pattern && !strcasestr(name, listing->pattern)) {
        return;
    }
    struct counter counter;
    catalog_open(&listing->catalog, name, &counter);
    terms_truncate(&listing->catalog.terms, 0);
    if (counter.backend != BACKEND_NONE) {
        text_printf(&listing->out, "%-*s ", NAME_WIDTH, name);
        text_add_printable(&listing->out, description ? description : "");
        text_add(&listing->out, "\n");
    }
}

static void explain_omissions(const struct listing *listing)
{
    const struct catalog *catalog = &listing->catalog;
    if (catalog->perf_error) {
        log_warning("no event can be counted: %s", perf_explain(catalog->perf_error).text);
        return;
    }
    if (catalog->terms.pmus.count == 0) {
        log_warning("%s", catalog_no_pmu);
    }
    if (!catalog->presets) {
        log_warning("%s", catalog->no_presets.text);
    }
    if (!catalog->natives) {
        log_warning("%s", catalog->no_natives.text);
    }
    if (listing->pattern && listing->out.length == 0) {
        log_warning("no event that can be counted here has '%s' in its name", listing->pattern);
    }
}

/* Adds the row's formulas for a set, and then the code of each event that they name. */
static void list_row(struct text *out, const struct cpu_row *row, unsigned set, bool is_ours)
{
    text_printf(out, "%s%s%s\n", out->length ? "\n" : "", row->name,
                is_ours ? " (this machine)" : "");
    struct tally events = {0};
    size_t start = out->length;
    for (enum set_column column = 0; column < SET_COLUMNS; column++) {
        const char *infix = row->recipes[column].formula;
        struct formula_names names;
        if (event_sets_of(column) == set && infix &&
            formula_of_infix(infix, &(struct formula){0}, &names)) {
            text_printf(out, "  %s = %s\n", set_columns[column].name, infix);
            for (size_t i = 0; i < names.count; i++) {
                tally_add(&events, names.each[i], 0);
            }
        }
    }
    text_add(out, out->length == start ? "  no events\n" : "");
    for (size_t i = 0; i < events.count; i++) {
        const struct raw_event *event = cpu_row_event(row, events.entries[i]->key);
        if (event) {
            text_printf(out, "    r%-10" PRIx64 " %s\n", event->config, event->name);
        }
    }
    tally_free(&events);
}

int counters_list(const char *pattern)
{
    struct listing listing = {.pattern = pattern};
    catalog_init(&listing.catalog, direct_find_pmus(), 0);
    unsigned set = pattern ? event_set_find(pattern) : 0;
    if (set) {
        const struct cpu_row *ours = cpu_row_of_this_machine();
        for (const struct cpu_row *row = cpu_rows; row < cpu_rows + cpu_row_count; row++) {
            list_row(&listing.out, row, set, row == ours);
        }
    } else {
        catalog_each(&listing.catalog, list_event, &listing);
    }
    int error = fd_write_all(STDOUT_FILENO, text_string(&listing.out), listing.out.length);
    if (error || listing.out.failed) {
        log_error("cannot print the events: %s", error ? strerror(-error) : "out of memory");
    } else if (!set) {
        explain_omissions(&listing);
    }
    int status = error || listing.out.failed ? EXIT_TIMEM_FAILED : 0;
    text_free(&listing.out);
    catalog_free(&listing.catalog);
    return status;
}
