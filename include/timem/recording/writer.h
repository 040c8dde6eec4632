/* The thread that alone writes the recording. Whatever happens to the output, it happens there. */
#ifndef TIMEM_WRITER_H
#define TIMEM_WRITER_H

#include "timem/model/channel.h"
#include "timem/model/config.h"
#include "timem/model/records.h"

/* How long an output may take no bytes before whoever waits for it gives up. */
#define WRITER_PATIENCE_S 5

struct writer;

/* Whether a name is a device or a pipe, to be used as it is. */
bool writer_name_is_stream(const char *name);

/* Opens the output but leaves an existing file as it is. Errors are negative errno values. */
int writer_open(const struct config *config, const char *name, struct writer **writer);
struct channels *writer_channels(struct writer *writer);

/* Appends a sample as text. It runs on the writer's thread. */
typedef void sample_printer(struct text *out, const cJSON *header, const struct units *units,
                            const struct sample *sample);

/* Before the command is released: gives the name to a valid, empty recording, and gives the
 * sampling thread's channel. Borrows `header` and `layout`. `print` serves the log of -v 2. Returns
 * false with a message in `problem`. */
bool writer_prepare(struct writer *writer, const cJSON *header, const struct layout *layout,
                    sample_printer *print, struct channel **samples, struct text *problem);

/* The recording's name, which writer_prepare and writer_finish change if it is taken. */
const char *writer_name(const struct writer *writer);

/* After the release, once the header has its true start times. */
void writer_start(struct writer *writer);

/* Once the command has started: lets go of the file that was replaced, which writer_destroy would
 * otherwise put back. Takes NULL, and never waits. */
void writer_confirm(struct writer *writer);

/* From one other thread: waits until all that was sent is in the output. Negative errno. */
int writer_flush(struct writer *writer);

/* From any thread. */
uint64_t writer_dropped(const struct writer *writer);

enum writer_outcome {
    WRITER_WHOLE,
    WRITER_LOSSY,
    WRITER_STUCK /* the thread still runs: free nothing that it borrowed */
};

/* Writes the rest, the exit sample (or NULL) and the summary, and tells in `problem` what was lost.
 * `sent` is the number of samples that the history should hold. */
enum writer_outcome writer_finish(struct writer *writer, const struct sample *exit_sample,
                                  const cJSON *summary, uint64_t sent, struct text *problem);

void writer_destroy(struct writer *writer);

#endif
