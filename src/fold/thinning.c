#include "thinning.h"

#include "timem/base/array.h"

#include <stdlib.h>
#include <string.h>

/* With cells this wide, all times share one. */
#define SHIFT_MAX 63

static bool joins_last(const struct thinned *thinned, const uint64_t *point)
{
    return thinned->count > 0 &&
           thinned_point(thinned, thinned->count - 1)[POINT_TIME] >> thinned->shift ==
               point[POINT_TIME] >> thinned->shift;
}

static void put(struct thinned *thinned, const uint64_t *point)
{
    if (!joins_last(thinned, point)) {
        memmove(thinned_point(thinned, thinned->count++), point, thinned->width * sizeof *point);
        return;
    }
    uint64_t *last = thinned_point(thinned, thinned->count - 1);
    /* VALUE_UNKNOWN plus one is 0, so any known level wins. */
    uint64_t level = u64_max(last[POINT_LEVEL] + 1, point[POINT_LEVEL] + 1) - 1;
    thinned->lost_levels |= last[POINT_LEVEL] != point[POINT_LEVEL];
    if (thinned->keeps_last) {
        memmove(last, point, thinned->width * sizeof *point);
    }
    last[POINT_LEVEL] = level;
}

static bool reserve(struct thinned *thinned, size_t count)
{
    thinned->failed =
        thinned->failed || !array_reserve(&thinned->numbers, &thinned->capacity, count,
                                          thinned->width * sizeof *thinned->numbers);
    return !thinned->failed;
}

void thinned_add(struct thinned *thinned, const uint64_t *point)
{
    while (thinned->count == thinned->limit && !joins_last(thinned, point) &&
           thinned->shift < SHIFT_MAX) {
        thinned->shift++;
        thinned->count = 0;
        for (size_t i = 0; i < thinned->limit; i++) {
            put(thinned, thinned_point(thinned, i));
        }
    }
    if (joins_last(thinned, point) || reserve(thinned, thinned->count + 1)) {
        put(thinned, point);
    }
}

void thinned_code(struct thinned *thinned, struct codec *codec)
{
    size_t count = thinned->count;
    codec_count(codec, &count, thinned->limit);
    codec_bounded(codec, &thinned->shift, SHIFT_MAX);
    codec_flag(codec, &thinned->lost_levels);
    codec->failed |= !reserve(thinned, count);
    thinned->count = codec->failed ? thinned->count : count;
    for (size_t i = 0; i < thinned->count * thinned->width; i++) {
        uint64_t *number = &thinned->numbers[i];
        *number = codec->out ? *number : 0;
        codec_step(codec, number, i < thinned->width ? 0 : thinned->numbers[i - thinned->width]);
    }
}

void thinned_free(struct thinned *thinned)
{
    free(thinned->numbers);
}
