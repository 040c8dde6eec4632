/* Turns perf's records into stacks of named functions. */
#ifndef TIMEM_PROFILE_UNWINDER_H
#define TIMEM_PROFILE_UNWINDER_H

#include "cpu_readers.h"
#include "elfutils.h"
#include "generated.h"
#include "timem/model/profile.h"
#include "timem/sources/perf.h"

struct unwinder;

/* Creates an unwinder that keeps its frames in `profile`, and gives `sink` the stacks, not always
 * in order. NULL without memory. */
struct unwinder *unwinder_create(const struct elfutils *dw, struct profile *profile,
                                 struct cpu_readers *cpu_readers, struct stack_sink sink);
void unwinder_destroy(struct unwinder *unwinder);

/* Each record from capture_next goes to one of these two, in order. */
void unwinder_note(struct unwinder *unwinder, const struct perf_record *record);

/* Unwinds one sample. Returns false if memory runs out. */
bool unwinder_unwind(struct unwinder *unwinder, const struct perf_record *sample);

/* After the last record: passes on the stacks that were held back. */
void unwinder_finish(struct unwinder *unwinder);

/* Samples in Python that could not be given their Python frames. */
uint64_t unwinder_python_dropped(const struct unwinder *unwinder);

/* Why some Python process could not be read at all, or NULL. */
const char *unwinder_python_obstacle(const struct unwinder *unwinder);

/* "libfoo.so was deleted or replaced", for the unreadable file that most stacks met; or NULL. */
const char *unwinder_unread_file(struct unwinder *unwinder, uint64_t *samples);

#endif
