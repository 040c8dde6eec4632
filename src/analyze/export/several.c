/* An export streams, so it cannot take back the start of a file that proves damaged further on.
 * Several inputs are therefore read through once before anything is written. */
#include "../grouping.h"

#include "timem/analyze/commands.h"

#include <stdlib.h>

/* An input that cannot be read is logged, and does not become a member. False without memory. */
static bool add_if_readable(struct grouping *grouping, const struct input *input,
                            const struct window *window)
{
    struct reader *reader;
    struct record record;
    int status = reader_open(input, window, &reader);
    while (status >= 0 && (status = reader_next(reader, &record)) > 0) {
    }
    bool ok = status < 0 || grouping_add(grouping, input, reader_header(reader));
    reader_close(reader);
    return ok;
}

/* A copy would count its rank twice. */
static size_t choose_inputs(const struct grouping *grouping, struct input *chosen)
{
    size_t count = 0;
    for (size_t i = 0; i < grouping->member_count; i++) {
        const struct member *member = &grouping->members[i];
        if (member->standing == STANDING_COPY) {
            grouping_warn_of_duplicate(member);
        } else {
            chosen[count++] = *member->input;
        }
    }
    return count;
}

enum report_status report_export_several(const struct report_request *request,
                                         enum report_status export(const struct report_request *))
{
    struct grouping grouping = {0};
    struct input *chosen = calloc(request->input_count, sizeof *chosen);
    bool ok = chosen != NULL;
    for (size_t i = 0; ok && i < request->input_count; i++) {
        ok = add_if_readable(&grouping, &request->inputs[i], &request->window);
    }
    enum report_status status = REPORT_TROUBLE;
    if (!ok || !grouping_finish(&grouping)) {
        log_error("out of memory");
    } else if (grouping.member_count > 0) {
        struct report_request screened = *request;
        screened.inputs = chosen;
        screened.input_count = choose_inputs(&grouping, chosen);
        screened.had_several = true;
        status = export(&screened);
    }
    status = report_conclude(request, status, request->input_count - grouping.member_count);
    grouping_free(&grouping);
    free(chosen);
    return status;
}
