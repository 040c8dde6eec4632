#include "timem/recording/writer.h"

#include "channels.h"
#include "document.h"
#include "sample_log.h"
#include "stored_fold.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/thread.h"
#include "timem/recording/gzip.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SIZE_WARNING_BYTES 100000000

/* A command that ends sooner makes do with the sink's ballast, and gets a single write. */
#define RESERVE_DELAY_NS (5 * NS_PER_MS)

/* Records taken from one channel before the next has its turn. */
#define RECORDS_PER_TURN 256

struct writer {
    const struct config *config;
    struct channels channels;
    pthread_t thread;
    bool thread_runs;
    sem_t started;
    sem_t flushed;
    sem_t finished;

    /* The thread's own */
    struct document document;
    struct stored_fold fold;
    struct sample_log sample_log;
    uint64_t cpu_before_ns;
    bool is_aligned;
    uint64_t period_ns; /* of the last sample */
    bool warned_of_size;
    const char *first_fault;
    bool ended;

    /* Set before `finishing` */
    cJSON *summary;
    struct sample exit_sample;
    bool has_exit_sample;

    bool has_replaced; /* set before the start */
    atomic_bool is_confirmed;
    atomic_bool finishing;
    _Atomic uint64_t progress;
    _Atomic uint64_t samples_written;
    _Atomic uint64_t samples_dropped;
    _Atomic uint64_t flushes_asked;
    _Atomic uint64_t flushes_done;
    atomic_int last_error;
};

const char *writer_name(const struct writer *writer)
{
    return sink_name(&writer->document.sink);
}

static void note_progress(void *writer)
{
    atomic_fetch_add(&((struct writer *)writer)->progress, 1);
}

static void count_upstream_drops(struct writer *writer)
{
    struct sample_counts *lost = &writer->document.upstream;
    lost->dropped = lost->dropped_events = 0;
    for (const struct channel *channel = writer->channels.first; channel; channel = channel->next) {
        lost->dropped += channel->dropped_samples;
        lost->dropped_events += channel->dropped_events;
    }
}

static void write_out(struct writer *writer, cJSON *final_summary)
{
    struct document *document = &writer->document;
    count_upstream_drops(writer);
    int error = document_write(document, final_summary, &writer->ended);
    sample_log_flush(&writer->sample_log);
    struct sample_counts counts = document_counts(document);
    writer->samples_written = counts.samples;
    writer->samples_dropped = counts.dropped;
    writer->last_error = error;
    note_progress(writer);

    if (error && !writer->first_fault) {
        writer->first_fault = strerror(-error);
        if (!writer->finishing) {
            log_warning("cannot write '%s': %s; the job goes on, and samples are dropped while "
                        "this lasts",
                        writer_name(writer), strerror(-error));
        }
    }
    if (writer->config->format == FORMAT_JSON && document->file_size > SIZE_WARNING_BYTES &&
        !writer->warned_of_size) {
        writer->warned_of_size = true;
        log_warning("'%s' has passed 100 MB; a name that ends in .jsonl takes a quarter as much",
                    writer_name(writer));
    }
}

static void add_sample(struct writer *writer, const struct sample *sample)
{
    writer->period_ns = sample->period_ns;
    stored_fold_add_sample(&writer->fold, &writer->document, sample);
    document_add_sample(&writer->document, sample);
    sample_log_add(&writer->sample_log, sample);
}

static void add_record(struct writer *writer, const struct channel_record *record)
{
    if (record->is_sample) {
        struct sample sample;
        sample_unpack(&sample, writer->document.layout, record->packed);
        add_sample(writer, &sample);
    } else {
        stored_fold_add_event(&writer->fold, &writer->document, record->packed);
        document_add_event(&writer->document, record->packed);
    }
    if (document_is_full(&writer->document)) {
        write_out(writer, NULL);
    }
}

static void drain_channels(struct writer *writer)
{
    for (bool more = true; more;) {
        more = false;
        for (struct channel *channel = writer->channels.first; channel; channel = channel->next) {
            int taken = 0;
            for (const void *record;
                 taken < RECORDS_PER_TURN && (record = ring_take(channel->ring)); taken++) {
                add_record(writer, record);
            }
            more |= taken == RECORDS_PER_TURN;
        }
    }
}

static void describe_own_cost(const struct writer *writer, cJSON *quality)
{
    char status[4096];
    uint64_t peak_kib;
    fd_read_file("/proc/self/status", status, sizeof status);
    if (fd_find_value(status, "VmHWM:", &peak_kib)) {
        json_set(quality, "sampler_peak_rss_bytes", json_u64(peak_kib * 1024));
    }
    json_set(quality, "sampler_cpu_ns",
             json_u64(clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - writer->cpu_before_ns));
}

static void end_recording(struct writer *writer)
{
    struct document *document = &writer->document;
    cJSON *quality = json_get(writer->summary, "quality");
    drain_channels(writer);
    if (writer->has_exit_sample) {
        add_sample(writer, &writer->exit_sample);
    } else {
        document->upstream.samples = json_get_u64(quality, "samples");
    }
    document->upstream.missed = json_get_u64(quality, "missed");
    stored_fold_summarize(&writer->fold, writer->summary);
    describe_own_cost(writer, quality);
    sink_drop_ballast(&document->sink);
    write_out(writer, writer->summary);

    const char *fault = sink_restore(&document->sink, note_progress, writer);
    int error = sink_close(&document->sink);
    if (fault || error) {
        writer->first_fault = fault ? fault : strerror(-error);
        writer->ended = false;
    }
}

/* Deleting a large file takes too long for the sampling thread. */
static void delete_replaced_files(struct writer *writer)
{
    if (writer->is_confirmed) {
        sink_confirm(&writer->document.sink);
        sink_confirm(&writer->sample_log.sink);
    }
}

/* Ranks flush together, and on a tick if there is one in each interval. */
static uint64_t time_to_flush(const struct writer *writer, uint64_t interval, uint64_t began)
{
    if (!writer->is_aligned) {
        return u64_excess(began + interval, clock_boot_ns());
    }
    bool has_tick = writer->period_ns > 0 && writer->period_ns <= interval;
    return clock_until_multiple(has_tick ? interval - interval % writer->period_ns : interval);
}

/* While records are rarer than flushes, the thread sleeps until the next one and writes it at once.
 */
static void flush_until_finished(struct writer *writer)
{
    struct wakeup *wakeup = &writer->channels.wakeup;
    uint64_t interval = (uint64_t)(writer->config->flush_interval * (double)NS_PER_S);
    struct sink *sink = &writer->document.sink;
    uint64_t record_ns = clock_boot_ns();
    uint64_t reserve_ns = record_ns + RESERVE_DELAY_NS;
    for (bool is_quiet = false;;) {
        bool has_record = wakeup_reset(wakeup);
        bool is_finishing = writer->finishing;
        delete_replaced_files(writer);
        if (is_finishing) {
            return;
        }
        uint64_t began = clock_boot_ns();
        if (sink->has_ballast && began < reserve_ns) {
            wakeup_await(wakeup, reserve_ns - began);
            continue;
        }
        if (sink->has_ballast) {
            sink_reserve_room(sink);
        }
        uint64_t asked = writer->flushes_asked;
        drain_channels(writer);
        write_out(writer, NULL);
        if (asked != writer->flushes_done) {
            writer->flushes_done = asked;
            sem_post(&writer->flushed);
        }
        is_quiet =
            (is_quiet || !has_record) && began - record_ns >= interval && !writer->last_error;
        record_ns = has_record ? began : record_ns;
        if (is_quiet) {
            wakeup_await_record(wakeup);
        } else {
            wakeup_await(wakeup, time_to_flush(writer, interval, began));
        }
    }
}

static void *writer_main(void *argument)
{
    struct writer *writer = argument;
    while (sem_wait(&writer->started) != 0) {
    }
    if (writer->config->best_effort) {
        sink_bypass_nfs_cache(&writer->document.sink);
    }
    if (!writer->finishing || writer->summary) {
        document_begin(&writer->document);
    }
    flush_until_finished(writer);
    if (writer->summary) {
        end_recording(writer);
    }
    sem_post(&writer->finished);
    return NULL;
}

int writer_open(const struct config *config, const char *name, struct writer **writer)
{
    struct writer *opened = calloc(1, sizeof *opened);
    if (!opened) {
        return -ENOMEM;
    }
    opened->config = config;
    opened->cpu_before_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    sem_init(&opened->started, 0, 0);
    sem_init(&opened->flushed, 0, 0);
    sem_init(&opened->finished, 0, 0);
    struct document *document = &opened->document;
    int error = sink_open(&document->sink, name);
    if (!error && text_has_suffix(name, GZIP_RECORDING_SUFFIX)) {
        document->packed = packed_file_create(&document->sink);
        error = document->packed ? 0 : -ENOMEM;
    }
    if (error) {
        writer_destroy(opened);
        return error;
    }
    *writer = opened;
    return 0;
}

struct channels *writer_channels(struct writer *writer)
{
    return writer ? &writer->channels : NULL;
}

static bool refuse(struct text *problem, const struct sink *sink, const char *fault)
{
    text_printf(problem, "cannot record to '%s': %s", sink_name(sink), fault);
    return false;
}

static bool publish_files(struct writer *writer, const cJSON *header, sample_printer *print,
                          struct text *problem)
{
    const struct config *config = writer->config;
    struct sink *sink = &writer->document.sink;
    struct sink *log_sink = &writer->sample_log.sink;
    /* A full disk does not stop the job: the thread tries again, and warns. */
    document_begin(&writer->document);
    document_write(&writer->document, NULL, &writer->ended);
    sink->replacement =
        (struct replacement){.header = header, .accepts_other_name = config->best_effort};
    const char *fault = sink_publish(sink);
    if (fault) {
        return refuse(problem, sink, fault);
    }
    if (config->verbose >= 2) {
        fault = sample_log_open(&writer->sample_log, sink_name(sink), header, config, print);
    }
    writer->has_replaced =
        sink->replacement.replaced.temporary || log_sink->replacement.replaced.temporary;
    return !fault || refuse(problem, log_sink, fault);
}

bool writer_prepare(struct writer *writer, const cJSON *header, const struct layout *layout,
                    sample_printer *print, struct channel **samples, struct text *problem)
{
    const struct config *config = writer->config;
    struct document *document = &writer->document;
    writer->is_aligned = header_has_aligned_ticks(header);
    writer->fold = (struct stored_fold){.header = header, .format = config->format};
    document->layout = layout;
    document->needs_closing = config->format == FORMAT_JSON && !document->sink.is_stream;
    document->encoder = encoder_create(config->format, header, &config->units);
    document->lines = reallocarray(NULL, DOCUMENT_LINES_MAX, sizeof *document->lines);
    sample_clear(&document->totals);
    struct channel *channel =
        channels_open_for_samples(&writer->channels, layout, config->buffer_size, config->max_freq);
    int error = document->encoder && document->lines && channel
                    ? thread_start(&writer->thread, "timem-writer", writer_main, writer)
                    : -ENOMEM;
    writer->thread_runs = !error;
    bool is_ready = error
                        ? refuse(problem, &document->sink, strerror(-error))
                        : document->sink.is_stream || publish_files(writer, header, print, problem);
    *samples = is_ready ? channel : NULL;
    return is_ready;
}

void writer_start(struct writer *writer)
{
    sem_post(&writer->started);
}

void writer_confirm(struct writer *writer)
{
    if (writer && writer->has_replaced && !atomic_exchange(&writer->is_confirmed, true)) {
        wakeup_signal(&writer->channels.wakeup);
    }
}

/* Waits for as long as the thread gets anywhere. */
static bool await_thread(struct writer *writer, sem_t *done)
{
    for (int idle_s = 0; idle_s < WRITER_PATIENCE_S;) {
        uint64_t progress = writer->progress;
        if (thread_wait(done, NS_PER_S)) {
            return true;
        }
        idle_s = writer->progress == progress ? idle_s + 1 : 0;
    }
    return false;
}

int writer_flush(struct writer *writer)
{
    uint64_t ticket = ++writer->flushes_asked;
    wakeup_signal(&writer->channels.wakeup);
    while (writer->flushes_done < ticket) {
        if (!thread_wait(&writer->flushed, WRITER_PATIENCE_S * NS_PER_S)) {
            return -ETIMEDOUT;
        }
    }
    return writer->last_error;
}

uint64_t writer_dropped(const struct writer *writer)
{
    return writer ? writer->samples_dropped : 0;
}

static void ask_to_finish(struct writer *writer)
{
    writer->finishing = true;
    sem_post(&writer->started);
    wakeup_signal(&writer->channels.wakeup);
}

enum writer_outcome writer_finish(struct writer *writer, const struct sample *exit_sample,
                                  const cJSON *summary, uint64_t sent, struct text *problem)
{
    writer->summary = cJSON_Duplicate(summary, true);
    writer->has_exit_sample = exit_sample != NULL;
    if (exit_sample) {
        writer->exit_sample = *exit_sample;
    }
    /* The thread may yet change the name. */
    text_printf(problem, "'%s' is incomplete: ", writer_name(writer));
    ask_to_finish(writer);
    if (!await_thread(writer, &writer->finished)) {
        text_printf(problem,
                    "it took no data for %d s; up to %" PRIu64 " of %" PRIu64
                    " samples were dropped",
                    WRITER_PATIENCE_S, sent - writer->samples_written, sent);
        sink_abandon(&writer->document.sink);
        return WRITER_STUCK;
    }
    pthread_join(writer->thread, NULL);
    writer->thread_runs = false;

    struct sample_counts counts = document_counts(&writer->document);
    const cJSON *omitted = json_get(writer->summary, SUMMARY_OMITTED);
    if (writer->ended && !counts.dropped && !counts.dropped_events && !omitted) {
        text_truncate(problem, 0);
        return WRITER_WHOLE;
    }
    text_printf(problem, "%s; %" PRIu64 " of %" PRIu64 " samples were dropped",
                writer->first_fault ? writer->first_fault : "it could not keep up", counts.dropped,
                sent);
    if (counts.dropped_events) {
        text_printf(problem, ", and %" PRIu64 " events", counts.dropped_events);
    }
    for (const cJSON *key = omitted ? omitted->child : NULL; key; key = key->next) {
        text_printf(problem, "%s%s",
                    key == omitted->child ? "; the summary had no room for " : ", ",
                    key->valuestring);
    }
    return WRITER_LOSSY;
}

void writer_destroy(struct writer *writer)
{
    if (!writer) {
        return;
    }
    if (writer->thread_runs) {
        ask_to_finish(writer);
        pthread_join(writer->thread, NULL);
    }
    sample_log_free(&writer->sample_log);
    stored_fold_free(&writer->fold);
    document_free(&writer->document);
    channels_free(&writer->channels);
    cJSON_Delete(writer->summary);
    free(writer);
}
