#include "stack_input.h"

#include "timem/base/number.h"

#include <inttypes.h>

bool stack_input_take(struct stacks *stacks, const struct input *input, const struct reader *reader,
                      const cJSON *event, stack_visitor *visit, void *context)
{
    struct stack_sample sample = {.header = reader_header(reader)};
    bool is_valid = stacks_add_event(stacks, event);
    if (is_valid && visit && stacks_latest(stacks, &sample.stack)) {
        sample.t_ns = json_get_u64(event, "t_ns");
        sample.weight_ns = json_get_u64(event, "weight_ns");
        visit(context, &sample);
    }
    if (!is_valid) {
        log_error("%s: a %s event has a key missing or of the wrong type", input_name(input),
                  json_get_text(event, "type"));
    }
    return is_valid;
}

static void warn_of_losses(const struct input *input, const cJSON *summary, uint64_t read)
{
    const cJSON *profile = json_get(summary, "profile");
    uint64_t taken = (uint64_t)json_get_i64(json_get(profile, "samples"), "count", 0);
    uint64_t missing = (uint64_t)json_get_i64(profile, "lost_samples", 0) + u64_excess(taken, read);
    if (missing > 0) {
        log_warning("%s lacks %" PRIu64 " of its stack samples, which were lost as it was recorded",
                    input_name(input), missing);
    }
}

static bool read_input(struct stacks *stacks, const struct input *input,
                       const struct window *window, stack_visitor *visit, void *context)
{
    struct reader *reader;
    if (reader_open(input, window, &reader) != 0) {
        return false;
    }
    uint64_t count = 0;
    struct record record;
    int status;
    while ((status = reader_next(reader, &record)) > 0) {
        size_t number;
        if (record.event &&
            !stack_input_take(stacks, input, reader, record.event, visit, context)) {
            break;
        }
        count += record.event && stacks_latest(stacks, &number);
    }
    bool profiled = count > 0 || json_get(reader_header(reader), "profile");
    if (status == 0 && !profiled) {
        log_error("%s holds no stacks; record them with `timem --profile -o NAME.jsonl`",
                  input_name(input));
    } else if (status == 0) {
        warn_of_losses(input, reader_summary(reader), count);
    }
    reader_close(reader);
    return status == 0 && profiled;
}

struct stacks *stack_input_read(const struct report_request *request, stack_visitor *visit,
                                void *context)
{
    struct stacks *stacks = stacks_create();
    for (size_t i = 0; i < request->input_count; i++) {
        stacks_next_recording(stacks);
        if (!read_input(stacks, &request->inputs[i], &request->window, visit, context)) {
            stacks_destroy(stacks);
            return NULL;
        }
    }
    if (stacks_count(stacks) == 0) {
        log_warning("no stack was sampled in that time, so the profile is empty");
    }
    return stacks;
}
