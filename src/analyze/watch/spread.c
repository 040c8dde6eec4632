#include "frame.h"

#include "timem/base/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* A rank stands out if it is this many times above or below the median, and by more than noise. */
#define OUTLIER_TIMES 1.5
#define OUTLIER_RANKS_MIN 3

static const double noise[] = {[RESOURCE_CPU] = 0.25,
                               [RESOURCE_MEMORY] = 32.0 * (1 << 20),
                               [RESOURCE_GPU] = 25,
                               [RESOURCE_GPU_MEMORY] = 256.0 * (1 << 20)};

struct reading_of_rank {
    const struct rank_status *rank;
    enum resource resource;
    double value;
    double median;
};

static int by_value(const void *left, const void *right)
{
    const struct reading_of_rank *a = left;
    const struct reading_of_rank *b = right;
    return a->value != b->value ? COMPARE(a->value, b->value) : COMPARE(a->rank, b->rank);
}

/* Sorted. Gives how many ranks have the figure. */
static size_t gather(struct reading_of_rank *readings, const struct job_status *job,
                     enum resource resource)
{
    size_t count = 0;
    for (const struct rank_status *rank = job->ranks; rank < job->ranks + job->count; rank++) {
        readings[count] = (struct reading_of_rank){
            .rank = rank, .resource = resource, .value = rank_status_figure(rank, resource)};
        count += rank->state == job->state && !isnan(readings[count].value);
    }
    qsort(readings, count, sizeof *readings, by_value);
    return count;
}

static double oddness(const struct reading_of_rank *reading)
{
    return fabs(reading->value - reading->median) / fmax(reading->value, reading->median);
}

static int by_oddness(const void *left, const void *right)
{
    int order = COMPARE(oddness(right), oddness(left));
    return order ? order : by_value(left, right);
}

static void add_rank_cell(struct table *table, const struct reading_of_rank *reading)
{
    table_cell(table, "%s", resource_human(reading->resource, reading->value).text);
    table_cell(table, "rank %" PRIu64, reading->rank->member->job.rank);
}

static void print_outliers(struct text *out, struct reading_of_rank *outliers, size_t count,
                           size_t most)
{
    qsort(outliers, count, sizeof *outliers, by_oddness);
    size_t shown = count > most ? u64_excess(most, 1) : count;
    for (const struct reading_of_rank *outlier = outliers; outlier < outliers + shown; outlier++) {
        text_add(out, outlier == outliers ? "Outliers  " : "          ");
        rank_status_print_name(out, outlier->rank);
        text_printf(out, ": %s %s, against a median of %s\n", resource_label(outlier->resource),
                    resource_human(outlier->resource, outlier->value).text,
                    resource_human(outlier->resource, outlier->median).text);
    }
    if (shown < count) {
        text_printf(out, shown ? "          and %zu more\n" : "Outliers  %zu\n", count - shown);
    }
}

void spread_print(struct text *out, const struct job_status *job, size_t outliers_max)
{
    /* The outliers gather at the front, and each figure's readings follow them. */
    struct reading_of_rank *outliers = calloc(job->count * ARRAY_LENGTH(noise), sizeof *outliers);
    size_t outlier_count = 0;
    struct table table = {0};
    static const char *const headings[] = {"Per rank", "lowest", "", "median", "highest", ""};
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(&table, headings[i], i > 0 && *headings[i] ? ALIGN_RIGHT : ALIGN_LEFT);
    }
    for (enum resource resource = 0; outliers && resource < ARRAY_LENGTH(noise); resource++) {
        struct reading_of_rank *readings = outliers + outlier_count;
        size_t count = gather(readings, job, resource);
        if (count < 2) {
            continue;
        }
        double median = (readings[(count - 1) / 2].value + readings[count / 2].value) / 2;
        table_cell(&table, "%s", resource_label(resource));
        add_rank_cell(&table, readings);
        table_cell(&table, "%s", resource_human(resource, median).text);
        add_rank_cell(&table, readings + count - 1);
        for (size_t i = 0; count >= OUTLIER_RANKS_MIN && i < count; i++) {
            readings[i].median = median;
            if (fabs(readings[i].value - median) >= noise[resource] &&
                oddness(&readings[i]) >= 1 - 1 / OUTLIER_TIMES) {
                outliers[outlier_count++] = readings[i];
            }
        }
    }
    if (table.cell_count > table.column_count) {
        table_print(out, &table);
        print_outliers(out, outliers, outlier_count, outliers_max);
    }
    out->failed |= !outliers;
    table_free(&table);
    free(outliers);
}
