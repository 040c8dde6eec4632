#include "document.h"

#include "cut_points.h"

#include "timem/base/number.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Larger writes would save next to no time, and add to our memory. */
#define PENDING_BYTES_MAX ((size_t)48 * 1024)

/* A smaller part of the summary is a few figures, and no table. */
#define OMITTED_BYTES_MIN 768

/* The counts in a closing text gain digits when lines are cut. */
#define CLOSING_SLACK 256

static struct line_end *last_line(struct document *document)
{
    return &document->lines[document->line_count - 1];
}

static void end_line(struct document *document, size_t start, uint64_t samples, uint64_t events)
{
    if (document->pending.failed) {
        text_truncate(&document->pending, start);
        document->dropped_samples += samples;
        document->dropped_events += events;
        return;
    }
    const struct line_end *last = last_line(document);
    document->lines[document->line_count++] =
        (struct line_end){last->offset + (off_t)(document->pending.length - start),
                          last->samples + samples, last->events + events};
}

void document_begin(struct document *document)
{
    document->lines[0] = (struct line_end){0};
    document->line_count = 1;
    document->last_written = 0;
    text_truncate(&document->pending, 0);
    encoder_begin(document->encoder, &document->pending);
    end_line(document, 0, 0, 0);
}

void document_add_sample(struct document *document, const struct sample *sample)
{
    size_t start = document->pending.length;
    size_t events = encoder_held_events(document->encoder);
    encoder_sample(document->encoder, sample, last_line(document)->samples == 0,
                   &document->pending);
    end_line(document, start, 1, events);
    sample_fold(&document->totals, sample, document->layout);
    document->missed += sample->missed;
}

void document_add_event(struct document *document, const void *packed)
{
    size_t start = document->pending.length;
    if (!encoder_packed_event(document->encoder, packed, &document->pending)) {
        document->dropped_events++;
    } else if (document->pending.length > start || document->pending.failed) {
        end_line(document, start, 0, 1);
    }
}

size_t document_add_checkpoint(struct document *document, const cJSON *checkpoint)
{
    size_t start = document->pending.length;
    size_t held = encoder_held_bytes(document->encoder);
    encoder_event(document->encoder, checkpoint, &document->pending);
    if (document->pending.length > start || document->pending.failed) {
        end_line(document, start, 0, 0);
    }
    return document->pending.length - start + encoder_held_bytes(document->encoder) - held;
}

bool document_is_full(const struct document *document)
{
    return document->line_count == DOCUMENT_LINES_MAX ||
           document->pending.length >= PENDING_BYTES_MAX;
}

struct sample_counts document_counts(const struct document *document)
{
    return (struct sample_counts){
        .samples = document->lines[document->line_count - 1].samples + document->upstream.samples,
        .missed = u64_max(document->missed, document->upstream.missed),
        .dropped = document->dropped_samples + document->upstream.dropped,
        .dropped_events = document->dropped_events + document->upstream.dropped_events,
    };
}

static void print_closing(struct document *document, cJSON *final_summary, struct text *out)
{
    if (!final_summary && !document->needs_closing) {
        return;
    }
    cJSON *running = final_summary ? NULL : summary_create(document->layout, &document->totals);
    cJSON *summary = final_summary ? final_summary : running;
    struct sample_counts counts = document_counts(document);
    summary_set_counts(summary, &counts);
    encoder_end(document->encoder, summary, out);
    cJSON_Delete(running);
}

static void settle(struct document *document)
{
    document->line_count =
        cut_points_thin(document->lines, document->line_count, sizeof *document->lines);
    document->last_written = document->line_count - 1;
    text_truncate(&document->pending, 0);
}

/* The events that only a new closing text can tell of. */
static uint64_t unlined_events(const struct document *document)
{
    return encoder_held_events(document->encoder) + document_counts(document).dropped_events;
}

/* Narrows [*from, *to) of what is pending to the part that the file does not hold already. With no
 * samples to carry them, events pile up in the closing text, and only its end changes. */
static void skip_unchanged(const struct document *document, size_t *from, size_t *to)
{
    const struct text *old = &document->closing;
    const char *fresh = document->pending.data;
    while (*from < u64_min(*to, old->length) && fresh[*from] == old->data[*from]) {
        ++*from;
    }
    while (*to > *from && *to <= old->length && fresh[*to - 1] == old->data[*to - 1]) {
        --*to;
    }
}

/* Writes what is pending and the closing text. `reached` is how far the file is then good. */
static int write_pending(struct document *document, cJSON *final_summary, off_t *reached)
{
    struct text *pending = &document->pending;
    off_t start = document->lines[document->last_written].offset;
    size_t lines_length = pending->length;
    print_closing(document, final_summary, pending);
    size_t length = pending->length;
    /* Blanks cover what is left of a longer closing text: a kill may come before the truncation. */
    while (!pending->failed && start + (off_t)pending->length < document->file_size) {
        text_add(pending, " ");
    }

    size_t from = 0;
    size_t to = pending->length;
    if (lines_length == 0 && document->closing_intact) {
        skip_unchanged(document, &from, &to);
    }
    size_t written = 0;
    int error = pending->failed ? -ENOMEM
                                : sink_write(&document->sink, start + (off_t)from,
                                             text_string(pending) + from, to - from, &written);
    *reached = start + (off_t)(error ? from + written : pending->length);
    document->closing_intact = !error && document->needs_closing;
    if (error) {
        document->file_size = *reached > document->file_size ? *reached : document->file_size;
        return error;
    }
    document->file_size = start + (off_t)length;
    /* The blanks stay while the job runs: it could take the reserve that a truncation frees. */
    if (length < pending->length && !document->sink.is_stream &&
        !(final_summary && sink_truncate(&document->sink, document->file_size))) {
        document->file_size = *reached;
    }
    text_truncate(&document->closing, 0);
    text_add_bytes(&document->closing, text_string(pending) + lines_length, length - lines_length);
    document->closing_events = unlined_events(document);
    settle(document);
    return 0;
}

static void count_as_dropped(struct document *document, const struct line_end *all,
                             const struct line_end *kept)
{
    document->dropped_samples += all->samples - kept->samples;
    document->dropped_events += all->events - kept->events;
}

/* Keeps the lines that end by `limit`, and those up to index `oldest` in any case. */
static void cut_lines(struct document *document, off_t limit, size_t oldest)
{
    struct line_end all = *last_line(document);
    while (document->line_count - 1 > oldest && last_line(document)->offset > limit) {
        document->line_count--;
    }
    count_as_dropped(document, &all, last_line(document));
    settle(document);
    document->file_size = last_line(document)->offset;
}

/* Ends the file after its last line, with a new closing text or else the one that it had. */
static bool close_again(struct document *document, cJSON *final_summary)
{
    off_t end = last_line(document)->offset;
    off_t reached;
    bool closed = end > 0 && write_pending(document, final_summary, &reached) == 0;
    if (!closed) {
        size_t written = 0;
        text_truncate(&document->pending, 0);
        if (end > 0) {
            sink_write(&document->sink, end, document->closing.data, document->closing.length,
                       &written);
        }
        document->file_size = end + (off_t)written;
    }
    return sink_truncate(&document->sink, document->file_size) && closed;
}

static bool is_essential(const cJSON *part)
{
    return strcmp(part->string, "totals") == 0 || strcmp(part->string, "quality") == 0;
}

/* For a summary that would not fit even with no samples before it: gives up the events that wait in
 * the closing text, or else the largest table. False if there is neither. */
static bool shorten_summary(struct document *document, cJSON *summary)
{
    size_t events = encoder_held_events(document->encoder);
    if (events > 0) {
        encoder_drop_held_events(document->encoder);
        document->dropped_events += events;
        return true;
    }
    cJSON *largest = NULL;
    size_t largest_size = OMITTED_BYTES_MIN;
    struct text printed = {0};
    for (cJSON *part = summary->child; part; part = part->next) {
        text_truncate(&printed, 0);
        json_print(&printed, part);
        if (printed.length > largest_size && !is_essential(part)) {
            largest = part;
            largest_size = printed.length;
        }
    }
    text_free(&printed);
    if (!largest) {
        return false;
    }
    cJSON *omitted = json_get(summary, SUMMARY_OMITTED);
    json_append(omitted ? omitted : json_set(summary, SUMMARY_OMITTED, cJSON_CreateArray()),
                json_text(largest->string));
    cJSON_Delete(cJSON_DetachItemViaPointer(summary, largest));
    return true;
}

static off_t measure_closing(struct document *document, cJSON *final_summary)
{
    struct text closing = {0};
    print_closing(document, final_summary, &closing);
    off_t size = closing.length ? (off_t)closing.length + CLOSING_SLACK : 0;
    text_free(&closing);
    return size;
}

static bool has_header_by(const struct document *document, off_t offset)
{
    return document->line_count > 1 && document->lines[1].offset <= offset;
}

/* After a last write that stopped at `reached`. A summary, which tells what was lost, is worth more
 * than the last samples. */
static bool end_in_less_room(struct document *document, cJSON *final_summary, off_t reached)
{
    if (!has_header_by(document, reached)) {
        cut_lines(document, 0, 0);
        return close_again(document, final_summary);
    }
    while (document->lines[1].offset + measure_closing(document, final_summary) > reached &&
           shorten_summary(document, final_summary)) {
    }
    cut_lines(document, reached - measure_closing(document, final_summary), 1);
    /* The summary goes over the lines that were cut, so that no other program can take their room.
     * A copy-on-write file system frees it only when the failed try has truncated the file. */
    for (int tries = 0; tries < 2; tries++) {
        if (close_again(document, final_summary)) {
            return true;
        }
    }
    return false;
}

/* Writes the pending lines up to index `last`. The pending text starts at `start`. */
static int add_packed(struct document *document, off_t start, size_t last)
{
    if (last <= document->last_written || last >= document->line_count) {
        return 0;
    }
    off_t from = document->lines[document->last_written].offset;
    const struct line_end *end = &document->lines[last];
    int error = packed_file_add(document->packed, document->pending.data + (from - start),
                                (size_t)(end->offset - from), end);
    document->last_written = error ? document->last_written : last;
    return error;
}

/* Ends the file with what is pending from `from` on, and the summary. */
static int try_packed_end(struct document *document, size_t from, cJSON *final_summary)
{
    struct text *pending = &document->pending;
    print_closing(document, final_summary, pending);
    return pending->failed
               ? -ENOMEM
               : packed_file_end(document->packed, pending->data + from, pending->length - from);
}

static int end_packed(struct document *document, cJSON *final_summary, bool *ended)
{
    off_t unwritten = last_line(document)->offset - document->lines[document->last_written].offset;
    int error =
        try_packed_end(document, document->pending.length - (size_t)unwritten, final_summary);
    *ended = !error;
    if (!error) {
        settle(document);
        return 0;
    }
    cut_lines(document, 0, document->last_written);
    for (bool has_cut = false; !*ended && !document->sink.is_stream;) {
        struct line_end kept;
        if (!has_cut && packed_file_make_room(document->packed, &kept)) {
            count_as_dropped(document, last_line(document), &kept);
            *last_line(document) = kept;
            has_cut = true;
        } else if (!shorten_summary(document, final_summary)) {
            break;
        }
        text_truncate(&document->pending, 0);
        *ended = try_packed_end(document, 0, final_summary) == 0;
    }
    if (!*ended) {
        packed_file_end(document->packed, NULL, 0);
    }
    return error;
}

/* A packed file cannot be cut between two lines of one write, so a failure drops them all. */
static int write_packed(struct document *document, cJSON *final_summary, bool *ended)
{
    off_t start = document->lines[document->last_written].offset;
    int error = start == 0 ? add_packed(document, start, 1) : 0;
    /* The last sample goes with the summary. */
    size_t last = u64_excess(document->line_count, final_summary ? 2 : 1);
    error = error ? error : add_packed(document, start, last);
    if (error) {
        cut_lines(document, 0, document->last_written);
    } else if (!final_summary) {
        settle(document);
    }
    if (last_line(document)->offset == 0) {
        document_begin(document);
    } else if (final_summary) {
        int end_error = end_packed(document, final_summary, ended);
        error = error ? error : end_error;
    }
    return error;
}

int document_write(struct document *document, cJSON *final_summary, bool *ended)
{
    *ended = false;
    bool closing_outdated =
        document->needs_closing && unlined_events(document) != document->closing_events;
    if (document->pending.length == 0 && !final_summary && !closing_outdated) {
        return 0;
    }
    if (document->packed) {
        return write_packed(document, final_summary, ended);
    }
    off_t reached;
    int error = write_pending(document, final_summary, &reached);
    if (!error) {
        *ended = final_summary != NULL;
        return 0;
    }

    if (document->sink.is_stream) {
        cut_lines(document, reached, document->last_written);
    } else if (final_summary) {
        *ended = end_in_less_room(document, final_summary, reached);
    } else {
        size_t header_line = has_header_by(document, reached) ? 1 : 0;
        cut_lines(document, reached - measure_closing(document, NULL),
                  u64_max(document->last_written, header_line));
        close_again(document, NULL);
    }
    if (last_line(document)->offset == 0) {
        document_begin(document);
    }
    return error;
}

void document_free(struct document *document)
{
    packed_file_destroy(document->packed);
    sink_free(&document->sink);
    encoder_destroy(document->encoder);
    free(document->lines);
    text_free(&document->pending);
    text_free(&document->closing);
}
