/* Turns perf's records into stacks of named functions. */
#ifndef TIMEM_PROFILE_UNWINDER_H
#define TIMEM_PROFILE_UNWINDER_H

#include "elfutils.h"
#include "timem/model/profile.h"
#include "timem/sources/perf.h"

struct unwinder;

/* It makes its frames in `profile`. NULL without memory. */
struct unwinder *unwinder_create(const struct elfutils *dw, struct profile *profile);
void unwinder_destroy(struct unwinder *unwinder);

/* Each record from capture_next goes to one of these two, in order. */
void unwinder_note(struct unwinder *unwinder, const struct perf_record *record);

/* The stack lasts until the next call. False without memory. */
bool unwinder_unwind(struct unwinder *unwinder, const struct perf_record *sample,
                     struct stack *stack);

#endif
