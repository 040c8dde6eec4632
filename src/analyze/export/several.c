/* An export streams, so it cannot take back the start of a file that proves damaged further on.
 * Several inputs are therefore read through once before anything is written. */
#include "timem/analyze/commands.h"
#include "timem/base/pool.h"
#include "timem/job/run_set.h"
#include "timem/recording/load.h"

#include <stdlib.h>

struct checks {
    const struct report_request *request;
    struct run_set set;
    size_t count;
};

static void add_if_readable(void *context, void *result)
{
    struct checks *checks = context;
    struct run_records *records = result;
    size_t index = checks->count++;
    if (records->summary) {
        run_set_add(&checks->set, index, checks->request->inputs[index].path, records->header,
                    records->summary);
    }
    run_records_free(records);
    free(records);
}

/* An input that cannot be read is logged and left out. */
static void read_through(void *context, size_t index)
{
    const struct report_request *request = ((struct checks *)context)->request;
    struct run_records *records = calloc(1, sizeof *records);
    struct reader *reader;
    struct record record;
    int status = reader_open(&request->inputs[index], &request->window, &reader);
    while (status >= 0 && (status = reader_next(reader, &record)) > 0) {
    }
    if (reader) {
        records->summary = status == 0 ? cJSON_Duplicate(reader_summary(reader), true) : NULL;
        records->header = reader_close_for_header(reader);
    }
    pool_leave_for_turn(add_if_readable, records);
}

enum report_status report_export_several(const struct report_request *request,
                                         enum report_status export(const struct report_request *))
{
    struct checks checks = {.request = request};
    struct run_set *set = &checks.set;
    pool_run(request->input_count, "checking file", read_through, &checks);
    run_set_group(set);
    struct input *chosen = calloc(set->count + 1, sizeof *chosen);
    struct report_request readable = *request;
    readable.inputs = chosen;
    readable.input_count = 0;
    readable.had_several = true;
    for (size_t i = 0; i < set->count; i++) {
        /* Two different recordings of one rank are both exported. A copy would count twice. */
        if (set->runs[i]->standing == STANDING_COPY) {
            run_warn_of_left_out(set, set->runs[i]);
        } else {
            chosen[readable.input_count++] = request->inputs[set->runs[i]->order];
        }
    }
    enum report_status status =
        report_conclude(request, set->count > 0 ? export(&readable) : REPORT_TROUBLE,
                        request->input_count - set->count);
    run_set_free(set);
    free(chosen);
    return status;
}
