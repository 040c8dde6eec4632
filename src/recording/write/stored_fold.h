/* The writer folds what it writes, and stores the result, so that readers need only a file's end:
 * in the summary, and until then in a checkpoint now and then. */
#ifndef TIMEM_WRITE_STORED_FOLD_H
#define TIMEM_WRITE_STORED_FOLD_H

#include "document.h"

#include "timem/fold/fold.h"

/* Set the first two members, and zero the rest. */
struct stored_fold {
    const cJSON *header;
    enum format format;
    struct fold *fold; /* from the first record on */
    bool failed;
    bool follows_sample;
    uint64_t next_seq;
    uint64_t checkpoints;
    off_t last_offset; /* of the last checkpoint, or of the last try */
    size_t last_size;
};

/* Each comes just before the document takes the same record, and may first add a checkpoint. */
void stored_fold_add_sample(struct stored_fold *stored, struct document *document,
                            const struct sample *sample);
void stored_fold_add_event(struct stored_fold *stored, struct document *document,
                           const void *packed);

void stored_fold_summarize(const struct stored_fold *stored, cJSON *summary);
void stored_fold_free(struct stored_fold *stored);

#endif
