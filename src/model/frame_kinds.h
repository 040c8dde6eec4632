/* What a frame's names say about whose code it is. */
#ifndef TIMEM_MODEL_FRAME_KINDS_H
#define TIMEM_MODEL_FRAME_KINDS_H

#include "timem/model/profile.h"

/* Sets `runtime` and the flags that begin with `is_`. */
void frame_classify(struct frame *frame);

bool stack_is_in_openmp(const struct stack *stack);

#endif
