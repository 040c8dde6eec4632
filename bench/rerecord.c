/* rerecord FROM TO: passes a recording's samples through timem's own writer, so that a made-up run
 * gets the checkpoints and the stored fold of a real one. */
#include "timem/recording/gzip.h"
#include "timem/recording/reader.h"
#include "timem/recording/writer.h"

#define SAMPLES_PER_FLUSH 500

int main(int count, char **words)
{
    struct reader *reader;
    if (count != 3 || gzip_load() ||
        reader_open(&(struct input){.path = words[1]}, NULL, &reader) < 0) {
        return 2;
    }
    struct config config = {.format =
                                text_has_suffix(words[2], ".json") ? FORMAT_JSON : FORMAT_JSONL,
                            .flush_interval = 1,
                            .buffer_size = SAMPLES_PER_FLUSH,
                            .units = units_default()};
    const struct layout *layout = reader_layout(reader);
    struct writer *writer;
    struct channel *channel;
    struct text problem = {0};
    if (writer_open(&config, words[2], &writer) < 0 ||
        !writer_prepare(writer, reader_header(reader), layout, NULL, &channel, &problem)) {
        return 1;
    }
    writer_start(writer);
    struct record record;
    uint64_t sent = 0;
    struct sample last;
    while (reader_next(reader, &record) > 0) {
        if (!record.sample) {
            continue;
        }
        if (sent > 0) {
            channel_send_sample(channel, &last, layout);
        }
        sample_copy(&last, record.sample, layout);
        if (++sent % SAMPLES_PER_FLUSH == 0) {
            writer_flush(writer);
        }
    }
    return writer_finish(writer, sent > 0 ? &last : NULL, reader_summary(reader), sent, &problem) !=
           WRITER_WHOLE;
}
