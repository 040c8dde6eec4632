#include "sample_log.h"

#include "timem/recording/gzip.h"

#include <string.h>

static void give_up(struct sample_log *log, int error)
{
    log_warning("cannot write '%s': %s", sink_name(&log->sink), strerror(-error));
    log->is_open = false;
}

const char *sample_log_open(struct sample_log *log, const char *recording, const cJSON *header,
                            const struct config *config, sample_printer *print)
{
    struct text name = {0};
    size_t stem = text_has_suffix(recording, GZIP_RECORDING_SUFFIX)
                      ? strlen(recording) - strlen(GZIP_RECORDING_SUFFIX)
                      : (size_t)(strrchr(recording, '.') - recording);
    text_printf(&name, "%.*s.txt", (int)stem, recording);
    *log = (struct sample_log){
        .is_open = true, .header = header, .units = &config->units, .print = print};
    int error = sink_open(&log->sink, text_string(&name));
    text_free(&name);
    if (error) {
        give_up(log, error);
    }
    log->sink.replacement.accepts_other_name = config->best_effort;
    return error || log->sink.is_stream ? NULL : sink_publish(&log->sink);
}

void sample_log_add(struct sample_log *log, const struct sample *sample)
{
    if (log->is_open) {
        log->print(&log->pending, log->header, log->units, sample);
    }
}

void sample_log_flush(struct sample_log *log)
{
    if (!log->is_open) {
        return;
    }
    size_t written;
    int error = sink_write(&log->sink, log->size, log->pending.data, log->pending.length, &written);
    log->size += (off_t)written;
    text_truncate(&log->pending, 0);
    if (error) {
        give_up(log, error);
    }
}

void sample_log_free(struct sample_log *log)
{
    if (log->header) {
        sink_free(&log->sink);
        text_free(&log->pending);
    }
}
