/* Carries a fold's state to a checkpoint and back, as one string of numbers. Each part lists its
 * members once, in a function that serves both directions. */
#ifndef TIMEM_FOLD_CODEC_H
#define TIMEM_FOLD_CODEC_H

#include "timem/base/json.h"
#include "timem/model/sample.h"

/* Set `out` to save, or `in` to restore. After a failure, restored numbers are 0. */
struct codec {
    struct text *out;
    const char *in;
    bool failed;
};

void codec_numbers(struct codec *codec, uint64_t *numbers, size_t count);

/* For a struct or array that holds nothing but uint64_t and double. */
void codec_plain(struct codec *codec, void *object, size_t size);

/* A checkpoint comes from a file, so what serves as an index or a divisor must have a limit. */
void codec_bounded(struct codec *codec, uint64_t *number, uint64_t limit);
void codec_count(struct codec *codec, size_t *count, size_t limit);
void codec_flag(struct codec *codec, bool *flag);

/* Stores the difference from `before`, which has fewer digits. */
void codec_step(struct codec *codec, uint64_t *number, uint64_t before);

void codec_values(struct codec *codec, struct sample *sample, const struct layout *layout);

#endif
