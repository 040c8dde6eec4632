#include "timem/stacks.h"

struct stacks *stacks_create(void)
{
    return NULL;
}

void stacks_destroy(struct stacks *stacks)
{
    (void)stacks;
}

int stacks_add_event(struct stacks *stacks, const cJSON *event)
{
    (void)stacks;
    (void)event;
    return 0;
}

int stacks_fold(const struct stacks *stacks, struct tally *folded)
{
    (void)stacks;
    (void)folded;
    return 0;
}

cJSON *stacks_summarize(const struct stacks *stacks)
{
    (void)stacks;
    return NULL;
}
