#include "timem/report/report_format.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* One total is known and exact, one is a lower bound, and the others are unknown. */
static const struct run_view *example_view(void)
{
    static struct run_view view;
    if (!view.header) {
        struct layout layout = {.has = {[METRIC_T_NS] = true, [METRIC_USER_NS] = true}};
        struct sample totals;
        sample_clear(&totals);
        totals.values[METRIC_T_NS] = VALUE_UNKNOWN - 1;
        totals.values[METRIC_USER_NS] = 1;
        cJSON *summary = summary_create(&layout, &totals);
        summary_set_lower_bound(summary, "user_ns", "a reason");
        run_view_decode(&view, header_create(&layout), summary);
    }
    return &view;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *format = strndup(size ? (const char *)data : "", size);
    struct format_input input = {.view = example_view(),
                                 .command = (char *[]){"job", "", NULL},
                                 .usage = size % 2 ? &(struct rusage){0} : NULL};
    struct text fault = {0};
    struct text other = {0};
    struct text out = {0};
    bool is_good = report_format_check(format, &fault);
    report_format_list_absent(&other, format, &input.view->layout);
    report_format_print(&out, &other, format, &input);
    bool is_plain = !strpbrk(format, "%\\");
    if (is_good != (fault.length == 0) || strlen(out.data) != out.length ||
        out.data[out.length - 1] != '\n' || (!is_good && !strchr(out.data, '?')) ||
        (is_plain && strncmp(out.data, format, out.length - 1) != 0)) {
        abort();
    }
    text_free(&fault);
    text_free(&other);
    text_free(&out);
    free(format);
    return 0;
}
