#include "sample_log.h"

#include "timem/recording/gzip.h"

#include <string.h>

static void give_up(struct sample_log *log, int error)
{
    log_warning("cannot write '%s': %s", log->sink.path ? log->sink.path : "", strerror(-error));
    sample_log_close(log);
}

void sample_log_open(struct sample_log *log, const char *recording, const cJSON *header,
                     const struct units *units, sample_printer *print)
{
    struct text name = {0};
    size_t stem = text_has_suffix(recording, GZIP_RECORDING_SUFFIX)
                      ? strlen(recording) - strlen(GZIP_RECORDING_SUFFIX)
                      : (size_t)(strrchr(recording, '.') - recording);
    text_printf(&name, "%.*s.txt", (int)stem, recording);
    *log = (struct sample_log){.is_open = true, .header = header, .units = units, .print = print};
    int error = sink_open(&log->sink, text_string(&name));
    error = error ? error : sink_publish(&log->sink);
    if (error) {
        give_up(log, error);
    }
    text_free(&name);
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

void sample_log_close(struct sample_log *log)
{
    if (log->is_open) {
        sink_close(&log->sink);
        text_free(&log->pending);
    }
    log->is_open = false;
}
