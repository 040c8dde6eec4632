#include "timem/model/run_view.h"
#include "timem/report/text_report.h"
#include "timem/sources/source.h"

#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <stdio.h>
#include <string.h>

static const struct column fan_columns[] = {
    {.name = "fanN_speed",
     .metric = "fan_speed",
     .unit = UNIT_HERTZ,
     .kind = KIND_GAUGE,
     .scope = SCOPE_DEVICE},
    {.name = "fanN_stalled_ns", .metric = "fan_stalled_ns", .unit = UNIT_NS, .scope = SCOPE_DEVICE},
};
static const struct source fans = {.columns = fan_columns,
                                   .column_count = ARRAY_LENGTH(fan_columns)};

static const struct config config;

Test(sources, a_declared_column_reaches_the_header_and_the_report)
{
    struct layout layout = {0};
    struct source_context context = {.config = &config, .layout = &layout};
    size_t first;
    cr_assert_eq(source_add_columns(&context, &fans, "fan0", &first), 0);
    cr_assert_eq(source_add_columns(&context, &fans, "fan1", &first), 0);
    struct sample totals;
    sample_reset(&totals, &layout);
    totals.values[first] = 90;
    totals.values[first + 1] = 1500000000;

    cJSON *header = header_create(&layout);
    cJSON *summary = summary_create(&layout, &totals);
    struct run_view view;
    run_view_decode(&view, header, summary);
    cr_assert_eq(layout_find(&view.layout, "fan1_speed"), first);
    cr_assert_str_eq(layout_column(&view.layout, first)->instance, "fan1");
    cr_assert_eq(view.quality[first].certainty, CERTAINTY_EXACT);
    cr_assert_eq(view.quality[first - 1].certainty, CERTAINTY_UNKNOWN);

    struct units units = units_default();
    struct text text = {0};
    text_report_totals(&text, &(struct text_report){.header = header, .units = &units}, summary);
    cr_assert(strstr(text.data, " n/a hertz fan0_speed\n"), "%s", text.data);
    cr_assert(strstr(text.data, " 90 hertz fan1_speed\n"), "%s", text.data);
    cr_assert(strstr(text.data, " 1.500000 sec fan1_stalled\n"), "%s", text.data);
    text_free(&text);
    cJSON_Delete(header);
    cJSON_Delete(summary);
}

Test(sources, columns_past_the_limit_refuse_the_run, .init = cr_redirect_stderr)
{
    struct layout layout = {0};
    struct source_context context = {.config = &config, .layout = &layout};
    for (size_t fan = 0; fan <= LAYOUT_ADDED_MAX / 2; fan++) {
        char instance[16];
        size_t first;
        snprintf(instance, sizeof instance, "fan%zu", fan);
        cr_assert_eq(source_add_columns(&context, &fans, instance, &first) < 0,
                     fan == LAYOUT_ADDED_MAX / 2);
    }
}
