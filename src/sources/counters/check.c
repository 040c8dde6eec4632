/* Counts loops of known work with each set, and shows what was counted beside what should be. */
#include "timem/sources/counters.h"

#include "kernels.h"
#include "sets.h"

#include "timem/base/clock.h"
#include "timem/model/sample.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#define NO_WHOLE SET_COLUMNS

/* Long enough for each of a set's events to have several turns on a counter. */
#define ARITHMETIC_NS 300000000

/* A column, or its share of `whole`, is right if it lies from `least` to `most`. */
static const struct trial {
    const char *name;
    void (*kernel)(const size_t *memory);
    enum set_column column;
    enum set_column whole;
    double least;
    double most;
} trials[] = {
    {"scalar", kernel_scalar, SET_FLOP, NO_WHOLE, 0.95 * KERNEL_FLOP, 1.05 * KERNEL_FLOP},
    {"scalar", kernel_scalar, SET_SCALAR, NO_WHOLE, 0.95 * KERNEL_FLOP, 1.05 * KERNEL_FLOP},
    {"vector", kernel_vector, SET_FLOP, NO_WHOLE, 0.95 * KERNEL_FLOP, 1.05 * KERNEL_FLOP},
    {"vector", kernel_vector, SET_VECTOR, NO_WHOLE, 0.475 * KERNEL_FLOP, 0.525 * KERNEL_FLOP},
    {"scalar", kernel_scalar, SET_WORK_SLOTS, NO_WHOLE, 0.9 * KERNEL_FLOP, 2.0 * KERNEL_FLOP},
    {"scalar", kernel_scalar, SET_WRONG_GUESS_SLOTS, SET_SLOTS, 0, 0.1},
    {"chase", kernel_chase, SET_BACK_END_SLOTS, SET_SLOTS, 0.7, 1.1},
    {"chase", kernel_chase, SET_MEMORY_STALLS, SET_CYCLES, 0.5, 1.1},
    {"chase", kernel_chase, SET_CACHE_MISSES, NO_WHOLE, 0.5 * KERNEL_LOADS, 3.0 * KERNEL_LOADS},
    {"stream", kernel_stream, SET_TRAFFIC, NO_WHOLE, 0.5 * KERNEL_BYTES, 1.25 * KERNEL_BYTES},
};

/* Opens the sets on timem itself, to wait for perf_job_enable. The caller frees the catalog. */
static void open_on_self(struct sets *sets, struct catalog *catalog, unsigned wanted)
{
    *sets = (struct sets){0};
    catalog_init(catalog, direct_find_pmus(), getpid());
    sets_open(sets, catalog, cpu_row_of_this_machine(), wanted);
}

static struct human show(const struct trial *trial, double value)
{
    struct human shown = column_human(&set_columns[trial->column], value);
    if (trial->whole != NO_WHOLE && !isnan(value)) {
        snprintf(shown.text, sizeof shown.text, "%.0f%%", 100 * (value < 1 ? value : 1));
    }
    return shown;
}

static double total_of(const struct sets *sets, enum set_column column)
{
    uint64_t total = sets->results[column].total.value;
    return total == VALUE_UNKNOWN ? NAN : (double)total;
}

/* Starts the counters, and returns how often the loop ran. A loop over memory runs once, since a
 * second round would find it in the caches. */
static unsigned run_kernel(const struct trial *trial, const size_t *memory)
{
    bool reads_memory = trial->kernel == kernel_chase || trial->kernel == kernel_stream;
    if (reads_memory) {
        kernel_evict(memory);
    }
    uint64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + ARITHMETIC_NS;
    unsigned rounds = 0;
    perf_job_enable();
    do {
        trial->kernel(memory);
        rounds++;
    } while (!reads_memory && clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns);
    return rounds;
}

/* Returns false if the count is wrong. A column that this CPU lacks gets no row. */
static bool run_trial(const struct trial *trial, struct sets *sets, const size_t *memory,
                      struct table *table)
{
    struct catalog catalog;
    unsigned set = event_sets_of(trial->column);
    const struct set_result *result = &sets->results[trial->column];
    open_on_self(sets, &catalog, set);
    bool is_right = true;
    if (result->is_open) {
        unsigned rounds = run_kernel(trial, memory);
        terms_read(&catalog.terms);
        sets_evaluate(sets, &catalog);
        double value = total_of(sets, trial->column) /
                       (trial->whole == NO_WHOLE ? rounds : total_of(sets, trial->whole));
        bool is_bound = cpu_row_recipe(sets->row, trial->column).certainty == CERTAINTY_LOWER_BOUND;
        bool is_low = is_bound && value < trial->least;
        is_right = is_low || (value >= trial->least && value <= trial->most);
        table_cell(table, "%s", event_set_name(set));
        table_cell(table, "%s", trial->name);
        table_cell(table, "%s", set_columns[trial->column].name);
        table_cell(table, "%s", show(trial, value).text);
        table_cell(table, "%s to %s", show(trial, trial->least).text,
                   show(trial, trial->most).text);
        table_cell(table, "%s", is_low ? "low" : is_right ? "ok" : "WRONG");
        if (isnan(value)) {
            table_note(table, "%s was withheld: %s.", set_columns[trial->column].name,
                       result->impossible ? result->impossible
                                          : "an event had no turn on a counter");
        }
    }
    catalog_free(&catalog);
    return is_right;
}

static bool run_trials(struct sets *sets, struct table *table)
{
    static const char *const headings[] = {"Set", "Loop", "Column", "Counted", "Expected", ""};
    size_t *memory = kernel_map_memory();
    if (!memory) {
        log_warning("the counters are not tested, since %s of memory cannot be had",
                    human_bytes(KERNEL_BYTES).text);
        return true;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(table, headings[i], i == 3 ? ALIGN_RIGHT : ALIGN_LEFT);
    }
    bool is_right = true;
    for (size_t i = 0; i < ARRAY_LENGTH(trials); i++) {
        is_right &= run_trial(&trials[i], sets, memory, table);
    }
    if (!is_right) {
        table_note(table,
                   "Do not trust a set with a WRONG count; please report all of this output.");
    }
    munmap(memory, KERNEL_BYTES);
    return is_right;
}

void counters_check(struct counters_check *check)
{
    static struct sets sets;
    struct catalog catalog;
    open_on_self(&sets, &catalog, SET_ALL);
    catalog_free(&catalog);
    check->has_pmu = sets.results[SET_CYCLES].is_open;
    text_add(&check->remarks,
             check->has_pmu ? sets.row->name : sets.results[SET_CYCLES].problem.text);
    bool has_set = false;
    for (unsigned set = 1; check->has_pmu && set & SET_ALL; set <<= 1) {
        const char *problem = sets_problem(&sets, set);
        has_set |= !problem;
        if (problem) {
            text_printf(&check->remarks, "; no -e %s: %s", event_set_name(set), problem);
        }
    }
    check->is_wrong = has_set && !run_trials(&sets, &check->trials);
}
