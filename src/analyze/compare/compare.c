/* Two runs, jobs or sets of repeats side by side, and gates on their difference. */
#include "comparison.h"

#include <stdlib.h>

/* Two recordings are taken as they are, even if each is one rank of many. */
static bool read_side(struct comparison *comparison, enum side_id id)
{
    const struct report_request *request = comparison->request;
    struct report_request own = *request;
    own.inputs += id == BASE ? 0 : request->base_count;
    own.input_count = id == BASE ? request->base_count : request->input_count - request->base_count;
    if (own.input_count == 0) {
        log_error("%s holds no run", request->paths[id]);
        return false;
    }
    struct side *side = &comparison->sides[id];
    return request->input_count == SIDES ? side_read_recording(side, &own)
                                         : side_read_folder(side, &own, request->paths[id]);
}

static enum report_status judge(struct comparison *comparison)
{
    if (comparison->gates &&
        !(gates_parse(comparison) && read_side(comparison, BASE) && read_side(comparison, NEW))) {
        return REPORT_TROUBLE;
    }
    if (!comparison->gates || !rows_gather(&comparison->rows, comparison->sides)) {
        log_error("out of memory");
        return REPORT_TROUBLE;
    }
    return gates_judge(comparison);
}

enum report_status report_compare(const struct report_request *request)
{
    struct comparison comparison = {.request = request,
                                    .gates = calloc(request->gate_count + 1, sizeof(struct gate))};
    enum report_status status = judge(&comparison);
    struct text out = {0};
    if (status != REPORT_TROUBLE) {
        (request->json ? comparison_print_json : comparison_print_text)(&out, &comparison);
        status = report_write(request, &out) ? status : REPORT_TROUBLE;
    }
    text_free(&out);
    free(comparison.gates);
    rows_free(&comparison.rows);
    side_free(&comparison.sides[BASE]);
    side_free(&comparison.sides[NEW]);
    return status;
}
