#include "random.h"

#include "timem/model/amount.h"
#include "timem/tables/syscalls.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

static uint64_t bytes_of(const cJSON *row)
{
    return amount_get(row, "read_bytes") + amount_get(row, "written_bytes");
}

Test(file_totals, the_top_files_outlast_a_flood_of_others_and_nothing_is_lost)
{
    struct file_totals totals = {0};
    uint64_t seed = 3;
    uint64_t all_bytes = 0;
    for (int i = 0; i < 100000; i++) {
        char path[32];
        uint64_t bytes = random_below(&seed, 1000);
        snprintf(path, sizeof path, "/small/%d", i);
        cr_assert(file_totals_add(&totals, path, "read", bytes, 10 + bytes));
        cr_assert(file_totals_add(&totals, "/large", "pwrite64", 5, 0));
        cr_assert(file_totals_add(&totals, "/slow", "fsync", 0, 7));
        cr_assert(file_totals_add(&totals, "pipe:[1]", "read", 1000, 1000));
        cr_assert_leq(totals.top.count, FILES_HELD_MAX);
        all_bytes += bytes + 5;
    }
    cJSON *summary = cJSON_CreateObject();
    row_write(&file_totals_type, &totals, summary);
    const cJSON *files = json_get(summary, "files");
    const cJSON *first = json_get(files, "top")->child;
    cr_assert_str_eq(json_get_text(first, "path"), "/large");
    cr_assert_eq(amount_get(first, "written_bytes"), 500000);

    uint64_t sum = bytes_of(json_get(files, "others"));
    uint64_t slow_ns = 0;
    for (const cJSON *row = first; row; row = row->next) {
        sum += bytes_of(row);
        slow_ns += strcmp(json_get_text(row, "path"), "/slow") ? 0 : amount_get(row, "time_ns");
    }
    cr_assert_eq(slow_ns, 700000);
    cr_assert_eq(sum, all_bytes);
    cr_assert_gt(amount_get(files, "slack_bytes"), 0);
    cJSON_Delete(summary);
    row_free(&file_totals_type, &totals);
}
