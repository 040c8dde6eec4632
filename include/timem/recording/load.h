/* A run as its two records, read in the cheapest way that its file allows: from the stored summary,
 * from the last checkpoint on, or else by folding every sample. */
#ifndef TIMEM_RECORDING_LOAD_H
#define TIMEM_RECORDING_LOAD_H

#include "timem/fold/fold.h"
#include "timem/recording/reader.h"

struct run_records {
    cJSON *header;
    cJSON *summary; /* as reader_summary's, with the parts that fold.h lists */
};

/* `window` may be NULL. Failures are logged, and come back as negative errno values. */
int run_records_load(struct run_records *run, const struct input *input,
                     const struct window *window, enum fold_detail detail);
void run_records_free(struct run_records *run);

/* The same for a reader that has given no record yet; it is then at its end. The caller takes
 * over the summary. NULL after a failure. */
cJSON *reader_fold(struct reader *reader, enum fold_detail detail);

/* Before that: spares the reading of a stored outline, which is half of a summary. */
void reader_skip_outline(struct reader *reader);

/* For a caller that reads the records itself. The fold may be NULL. */
void record_fold(const struct record *record, struct fold *fold);

#endif
