/* A libFuzzer target: any numbers as a checkpoint's state. The bytes change numbers of a real
 * state, since most other texts would be refused at once. A fold that accepts it must be safe to go
 * on. */
#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/fold/fold.h"
#include "timem/fold/outline.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define SAMPLES 300
#define NUMBERS_MAX 8192

static const struct layout layout = {.has = {[METRIC_T_NS] = true,
                                             [METRIC_USER_NS] = true,
                                             [METRIC_SYSTEM_NS] = true,
                                             [METRIC_RSS_BYTES] = true}};

static void add_samples(struct fold *fold, uint64_t first)
{
    cJSON *mark = cJSON_Parse("{\"type\":\"mark\",\"t_ns\":0,\"text\":\"a\"}");
    for (uint64_t i = first; i < first + SAMPLES; i++) {
        fold_add_sample(fold, &(struct sample){.unix_ns = (1 + i) * NS_PER_S,
                                               .values = {[METRIC_T_NS] = i * NS_PER_S,
                                                          [METRIC_USER_NS] = i * i * NS_PER_MS,
                                                          [METRIC_RSS_BYTES] = i * 4096}});
        if (i % 100 == 0) {
            fold_add_event(fold, mark);
        }
    }
    cJSON_Delete(mark);
}

/* It is the same for every input, and slow to make. */
static const cJSON *real_checkpoint(const cJSON *header)
{
    static cJSON *checkpoint;
    if (!checkpoint) {
        checkpoint = cJSON_CreateObject();
        struct fold *fold = fold_create_recording(header, &layout);
        add_samples(fold, 0);
        if (!fold_save(fold, checkpoint)) {
            abort();
        }
        fold_destroy(fold);
    }
    return checkpoint;
}

/* Each ten bytes are the index of a number and its new value. */
static void change_state(cJSON *checkpoint, const uint8_t *data, size_t size)
{
    static uint64_t numbers[NUMBERS_MAX];
    size_t count = 0;
    for (const char *at = json_get_text(checkpoint, "state");
         count < NUMBERS_MAX && number_scan_u64(&at, &numbers[count]);) {
        count++;
    }
    for (; size >= 10 && count > 0; data += 10, size -= 10) {
        memcpy(&numbers[(size_t)(data[0] | data[1] << 8) % count], data + 2, sizeof *numbers);
    }
    struct text state = {0};
    for (size_t i = 0; i < count; i++) {
        text_printf(&state, " %" PRIu64, numbers[i]);
    }
    json_set(checkpoint, "state", json_text(state.data));
    text_free(&state);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cJSON *header = cJSON_CreateObject();
    cJSON *checkpoint = cJSON_Duplicate(real_checkpoint(header), true);
    cJSON *summary = cJSON_CreateObject();
    change_state(checkpoint, data, size);
    struct fold *fold = fold_restore(header, &layout, checkpoint);
    if (fold) {
        fold_summarize(fold, summary);
        add_samples(fold, SAMPLES);
        fold_summarize(fold, summary);
        free(rss_curve_create(summary, 16));
    } else if (size == 0) {
        abort();
    }
    fold_destroy(fold);
    cJSON_Delete(summary);
    cJSON_Delete(checkpoint);
    cJSON_Delete(header);
    return 0;
}
