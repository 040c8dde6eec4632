/* Reading recordings for the exports of stacks. Failures are logged here. */
#ifndef TIMEM_EXPORT_STACK_INPUT_H
#define TIMEM_EXPORT_STACK_INPUT_H

#include "stacks.h"
#include "timem/analyze/commands.h"

struct stack_sample {
    const cJSON *header;
    size_t stack; /* for stacks_at */
    uint64_t t_ns;
    uint64_t weight_ns;
};

typedef void stack_visitor(void *context, const struct stack_sample *sample);

/* Adds an event to `stacks`, and visits it if it is a stack and `visit` is not NULL. */
bool stack_input_take(struct stacks *stacks, const struct input *input, const struct reader *reader,
                      const cJSON *event, stack_visitor *visit, void *context);

/* Merges the stacks of all inputs. Returns NULL if one is unreadable or was not profiled. */
struct stacks *stack_input_read(const struct report_request *request, stack_visitor *visit,
                                void *context);

#endif
