#include "codec.h"

#include "timem/base/number.h"

#include <string.h>

/* Each number is stored plus one, which makes VALUE_UNKNOWN the shortest. */
void codec_numbers(struct codec *codec, uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (codec->out) {
            char digits[NUMBER_SIZE + 1] = " ";
            text_add_bytes(codec->out, digits, 1 + number_format_u64(digits + 1, numbers[i] + 1));
        } else {
            codec->failed = codec->failed || !number_scan_u64(&codec->in, &numbers[i]);
            numbers[i] = codec->failed ? 0 : numbers[i] - 1;
        }
    }
}

void codec_plain(struct codec *codec, void *object, size_t size)
{
    for (char *at = object; at < (char *)object + size; at += sizeof(uint64_t)) {
        uint64_t bits;
        memcpy(&bits, at, sizeof bits);
        codec_numbers(codec, &bits, 1);
        memcpy(at, &bits, sizeof bits);
    }
}

void codec_bounded(struct codec *codec, uint64_t *number, uint64_t limit)
{
    codec_numbers(codec, number, 1);
    if (!codec->out && *number > limit) {
        codec->failed = true;
        *number = 0;
    }
}

void codec_count(struct codec *codec, size_t *count, size_t limit)
{
    uint64_t number = *count;
    codec_bounded(codec, &number, limit);
    *count = (size_t)number;
}

void codec_flag(struct codec *codec, bool *flag)
{
    uint64_t number = *flag;
    codec_bounded(codec, &number, 1);
    *flag = number;
}

/* The lowest bit holds the sign. */
void codec_step(struct codec *codec, uint64_t *number, uint64_t before)
{
    uint64_t step = *number - before;
    uint64_t stored = (step << 1) ^ (0 - (step >> 63));
    codec_numbers(codec, &stored, 1);
    *number = before + ((stored >> 1) ^ (0 - (stored & 1)));
}

void codec_values(struct codec *codec, struct sample *sample, const struct layout *layout)
{
    codec_numbers(codec, sample->values, layout_count(layout));
}
