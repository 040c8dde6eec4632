/* How the ranks that run now differ. For a job that has ended, `summary` has the spread. */
#include "views.h"

#include "timem/base/array.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* A rank stands out if it is this many times above or below the median, and by more than noise. */
#define OUTLIER_TIMES 1.5
#define OUTLIER_RANKS_MIN 3
#define OUTLIERS_SHOWN 4

static const double noise[] = {[RESOURCE_CPU] = 0.25,
                               [RESOURCE_MEMORY] = 32.0 * (1 << 20),
                               [RESOURCE_GPU] = 25,
                               [RESOURCE_GPU_MEMORY] = 256.0 * (1 << 20)};

struct rank_value {
    const struct live_run *rank;
    enum resource resource;
    double value;
    double median;
};

static int by_value(const void *left, const void *right)
{
    const struct rank_value *a = left;
    const struct rank_value *b = right;
    return a->value != b->value ? COMPARE(a->value, b->value) : COMPARE(a->rank, b->rank);
}

/* Lists the ranks that have the figure, from the lowest up, and returns how many there are. */
static size_t list_values(struct rank_value *values, const struct live_job *job,
                          enum resource resource)
{
    size_t count = 0;
    for (const struct live_run *rank = job->runs; rank < job->runs + job->count; rank++) {
        values[count] =
            (struct rank_value){rank, resource, watched_run_present(rank->file, resource), 0};
        count += rank->state == job->state && job->state != LIVE_ENDED &&
                 job_identity_is_rank(&rank->run->job) && !isnan(values[count].value);
    }
    qsort(values, count, sizeof *values, by_value);
    return count;
}

static double deviation(const struct rank_value *rank)
{
    return fabs(rank->value - rank->median) / fmax(rank->value, rank->median);
}

static int by_falling_deviation(const void *left, const void *right)
{
    int order = COMPARE(deviation(right), deviation(left));
    return order ? order : by_value(left, right);
}

static void add_rank_cells(struct table *table, const struct rank_value *rank)
{
    table_cell(table, "%s", resource_human(rank->resource, rank->value).text);
    table_cell(table, "rank %" PRIu64, rank->rank->run->job.rank);
}

static void add_outliers(struct document *document, struct rank_value *outliers, size_t count)
{
    qsort(outliers, count, sizeof *outliers, by_falling_deviation);
    size_t shown = count > OUTLIERS_SHOWN ? OUTLIERS_SHOWN - 1 : count;
    for (const struct rank_value *outlier = outliers; outlier < outliers + shown; outlier++) {
        document_add(document, BLOCK_LINE, outlier == outliers ? "Outliers" : "");
        say_rank(document, outlier->rank->run);
        document_say(document, ": %s %s, against a median of %s", resource_label(outlier->resource),
                     resource_human(outlier->resource, outlier->value).text,
                     resource_human(outlier->resource, outlier->median).text);
    }
    if (shown < count) {
        document_line(document, "", "and %zu more", count - shown);
    }
}

void watch_add_spread(struct document *document, const struct live_job *job)
{
    /* The outliers gather at the front, and each resource's values are listed after them. */
    struct rank_value *outliers = calloc(job->count * ARRAY_LENGTH(noise), sizeof *outliers);
    size_t outlier_count = 0;
    struct table table = {0};
    static const char *const headings[] = {"Per rank", "lowest", "", "median", "highest", ""};
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(&table, headings[i], i > 0 && *headings[i] ? ALIGN_RIGHT : ALIGN_LEFT);
    }
    for (enum resource resource = 0; resource < ARRAY_LENGTH(noise); resource++) {
        struct rank_value *values = outliers + outlier_count;
        size_t count = list_values(values, job, resource);
        if (count < 2) {
            continue;
        }
        double median = (values[(count - 1) / 2].value + values[count / 2].value) / 2;
        table_cell(&table, "%s", resource_label(resource));
        add_rank_cells(&table, values);
        table_cell(&table, "%s", resource_human(resource, median).text);
        add_rank_cells(&table, values + count - 1);
        for (size_t i = 0; count >= OUTLIER_RANKS_MIN && i < count; i++) {
            values[i].median = median;
            if (fabs(values[i].value - median) >= noise[resource] &&
                deviation(&values[i]) >= 1 - 1 / OUTLIER_TIMES) {
                outliers[outlier_count++] = values[i];
            }
        }
    }
    if (table_count_rows(&table, ROW_MAIN) > 0) {
        document_table(document, &table);
        add_outliers(document, outliers, outlier_count);
    }
    table_free(&table);
    free(outliers);
}
