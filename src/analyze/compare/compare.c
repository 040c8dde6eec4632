/* Two runs, jobs or sets of repeats side by side, and gates on their difference. */
#include "comparison.h"

#include <stdlib.h>

enum report_status report_compare(const struct report_request *request)
{
    struct comparison comparison = {.request = request,
                                    .gates = calloc(request->gate_count + 1, sizeof(struct gate))};
    struct side *sides = comparison.sides;
    size_t base_count = request->base_count;
    enum report_status status = REPORT_TROUBLE;
    if (gates_parse(&comparison) &&
        side_read(&sides[BASE], request, request->paths[BASE], 0, base_count) &&
        side_read(&sides[NEW], request, request->paths[NEW], base_count,
                  request->input_count - base_count)) {
        rows_gather(&comparison.rows, sides);
        status = gates_judge(&comparison);
    }
    struct text out = {0};
    if (status != REPORT_TROUBLE) {
        (request->json ? comparison_print_json : comparison_print_text)(&out, &comparison);
        status = report_write(request, &out) ? status : REPORT_TROUBLE;
    }
    text_free(&out);
    free(comparison.gates);
    rows_free(&comparison.rows);
    side_free(&sides[BASE]);
    side_free(&sides[NEW]);
    return status;
}
