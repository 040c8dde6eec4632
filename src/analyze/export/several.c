/* An export streams, so it cannot take back the start of a file that proves damaged further on.
 * Several inputs are therefore read through once before anything is written. */
#include "timem/analyze/commands.h"
#include "timem/job/run_set.h"

#include <stdlib.h>

/* An input that cannot be read is logged and left out. */
static void add_if_readable(struct run_set *set, const struct report_request *request, size_t index)
{
    struct reader *reader;
    struct record record;
    int status = reader_open(&request->inputs[index], &request->window, &reader);
    while (status >= 0 && (status = reader_next(reader, &record)) > 0) {
    }
    if (status == 0) {
        run_set_add(set, index, request->inputs[index].path, reader_header(reader),
                    reader_summary(reader));
    }
    reader_close(reader);
}

enum report_status report_export_several(const struct report_request *request,
                                         enum report_status export(const struct report_request *))
{
    struct run_set set = {0};
    for (size_t i = 0; i < request->input_count; i++) {
        add_if_readable(&set, request, i);
    }
    run_set_group(&set);
    struct input *chosen = calloc(set.count + 1, sizeof *chosen);
    struct report_request readable = *request;
    readable.inputs = chosen;
    readable.input_count = 0;
    readable.had_several = true;
    for (size_t i = 0; i < set.count; i++) {
        /* Two different recordings of one rank are both exported. A copy would count twice. */
        if (set.runs[i]->standing == STANDING_COPY) {
            run_warn_of_left_out(&set, set.runs[i]);
        } else {
            chosen[readable.input_count++] = request->inputs[set.runs[i]->order];
        }
    }
    enum report_status status =
        report_conclude(request, set.count > 0 ? export(&readable) : REPORT_TROUBLE,
                        request->input_count - set.count);
    run_set_free(&set);
    free(chosen);
    return status;
}
