#include "stored_fold.h"

#include "timem/base/number.h"

/* Checkpoints lie at least this far apart, and take at most 2% of the file. */
#define CHECKPOINT_SPACING_BYTES ((uint64_t)256 << 10)
#define CHECKPOINT_SPACING_SIZES 50

/* Fewer samples are read as fast as the stored result, which a short command need not wait for. */
#define STORED_SAMPLES_MIN 16

/* A gzip file cannot be entered in the middle. Once a file has lost records, the fold is no longer
 * that of the file. */
static bool is_checkpoint_due(const struct stored_fold *stored, const struct document *document)
{
    off_t since = document->lines[document->line_count - 1].offset - stored->last_offset;
    uint64_t spacing =
        u64_max(CHECKPOINT_SPACING_BYTES, CHECKPOINT_SPACING_SIZES * stored->last_size);
    return since >= (off_t)spacing && !document->packed && document->dropped_samples == 0 &&
           document->dropped_events == 0 && document->line_count + 1 < DOCUMENT_LINES_MAX;
}

static void add_checkpoint(struct stored_fold *stored, struct document *document)
{
    const struct line_end *end = &document->lines[document->line_count - 1];
    uint64_t lines =
        1 + end->samples + (stored->format == FORMAT_JSONL ? end->events + stored->checkpoints : 0);
    cJSON *checkpoint = cJSON_CreateObject();
    stored->last_offset = end->offset;
    json_set(checkpoint, "type", json_text("checkpoint"));
    json_set(checkpoint, "t_ns", json_u64(document->totals.values[METRIC_T_NS]));
    json_set(checkpoint, "started_unix_ns",
             json_u64(json_get_u64(stored->header, "started_unix_ns")));
    json_set(checkpoint, "line", json_u64(lines + 1));
    json_set(checkpoint, "samples", json_u64(end->samples));
    json_set(checkpoint, "missed", json_u64(document->missed));
    json_set(checkpoint, "next_seq", json_u64(stored->next_seq));
    summary_set_totals(checkpoint, document->layout, &document->totals);
    if (fold_save(stored->fold, checkpoint)) {
        stored->last_size = document_add_checkpoint(document, checkpoint);
        stored->checkpoints += stored->last_size > 0;
    }
    cJSON_Delete(checkpoint);
}

/* A checkpoint comes straight after a sample, so that in the timem layout no event before it shares
 * its line. It waits for the next record, which spares the last sample one. False without a fold.
 */
static bool prepare(struct stored_fold *stored, struct document *document)
{
    if (!stored->fold && !stored->failed) {
        stored->fold = fold_create_recording(stored->header, document->layout);
        stored->failed = !stored->fold;
    }
    if (stored->follows_sample && is_checkpoint_due(stored, document)) {
        add_checkpoint(stored, document);
    }
    stored->follows_sample = false;
    return stored->fold != NULL;
}

void stored_fold_add_sample(struct stored_fold *stored, struct document *document,
                            const struct sample *sample)
{
    if (prepare(stored, document)) {
        fold_add_sample(stored->fold, sample);
        stored->next_seq = sample->seq + 1;
        stored->follows_sample = true;
    }
}

void stored_fold_add_event(struct stored_fold *stored, struct document *document,
                           const void *packed)
{
    if (prepare(stored, document)) {
        fold_add_packed_event(stored->fold, packed);
    }
}

void stored_fold_summarize(const struct stored_fold *stored, cJSON *summary)
{
    if (stored->fold && stored->next_seq >= STORED_SAMPLES_MIN) {
        fold_summarize(stored->fold, summary);
    }
}

void stored_fold_free(struct stored_fold *stored)
{
    fold_destroy(stored->fold);
    stored->fold = NULL;
}
