/* NAME.txt beside the recording: a text report for each sample. Start from {0}, which is off. */
#ifndef TIMEM_WRITE_SAMPLE_LOG_H
#define TIMEM_WRITE_SAMPLE_LOG_H

#include "sink.h"

#include "timem/recording/writer.h"

struct sample_log {
    bool is_open;
    struct sink sink;
    off_t size;
    const cJSON *header;
    const struct units *units;
    sample_printer *print;
    struct text pending;
};

/* Returns NULL, or why the log cannot have its name. Any other failure, here or later, is one
 * warning and the end of the log. */
const char *sample_log_open(struct sample_log *log, const char *recording, const cJSON *header,
                            const struct config *config, sample_printer *print);
void sample_log_add(struct sample_log *log, const struct sample *sample);
void sample_log_flush(struct sample_log *log);
void sample_log_free(struct sample_log *log);

#endif
