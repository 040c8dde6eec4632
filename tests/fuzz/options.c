/* Each line of the input is a word of the command line. */
#include "timem/cli/options.h"

#include <stdlib.h>
#include <string.h>

#define WORDS_MAX 128

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_runnable(const struct config *config)
{
    return (config->command[0] || config->pid > 0) && config->event_count <= COUNTERS_MAX &&
           (!config->use_sample ||
            (config->sample_freq >= FREQUENCY_MIN && config->sample_freq <= config->max_freq)) &&
           config->max_freq <= FREQUENCY_MAX && config->flush_interval > 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup(size ? (const char *)data : "", size);
    char *words[WORDS_MAX + 1] = {0};
    char *rest = text;
    for (size_t i = 0; rest && i < WORDS_MAX; i++) {
        words[i] = strsep(&rest, "\n");
    }
    struct options options;
    if (options_parse(&options, words)
            ? options.action == ACTION_RUN && !is_runnable(&options.config)
            : options.error.length == 0) {
        abort();
    }
    options_free(&options);
    free(text);
    return 0;
}
