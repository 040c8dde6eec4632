#include "convert.h"

#include "timem/recording/encoder.h"

#include <inttypes.h>

struct conversion {
    const struct report_request *request;
    enum format format;
    struct encoder *encoder;
    struct text out;
    bool has_sample;
    uint64_t events_left_out;
};

static void convert_record(struct conversion *conversion, const struct record *record)
{
    if (record->sample) {
        encoder_sample(conversion->encoder, record->sample, !conversion->has_sample,
                       &conversion->out);
        conversion->has_sample = true;
        return;
    }
    bool too_frequent =
        conversion->format == FORMAT_JSON &&
        (record_is(record, "stack") || record_is(record, "frame") || record_is(record, "syscall"));
    if (too_frequent || !encoder_event(conversion->encoder, record->event, &conversion->out)) {
        conversion->events_left_out++;
    }
}

static bool write_record(void *context, const struct record *record)
{
    struct conversion *conversion = context;
    convert_record(conversion, record);
    return report_write(conversion->request, &conversion->out);
}

static void convert_summary(struct conversion *conversion, const cJSON *summary)
{
    cJSON *copy = cJSON_Duplicate(summary, true);
    if (conversion->events_left_out) {
        log_warning("%" PRIu64 " events are left out: the timem layout has no room for stacks and "
                    "system calls; --format jsonl keeps them",
                    conversion->events_left_out);
        cJSON *quality = json_object_at(copy, "quality");
        uint64_t dropped = json_get_u64(quality, "dropped_events");
        json_set(quality, "dropped_events",
                 json_u64((dropped > INT64_MAX ? 0 : dropped) + conversion->events_left_out));
    }
    encoder_end(conversion->encoder, copy, &conversion->out);
    cJSON_Delete(copy);
}

static bool convert(struct conversion *conversion, struct reader *reader)
{
    encoder_begin(conversion->encoder, &conversion->out);
    if (reader_each(reader, write_record, conversion) != 0) {
        return false;
    }
    convert_summary(conversion, reader_summary(reader));
    return report_write(conversion->request, &conversion->out);
}

enum report_status convert_recording(const struct report_request *request, enum format format,
                                     const struct units *units)
{
    struct reader *reader;
    if (request->input_count > 1) {
        log_error("this export takes one run, and %zu were given", request->input_count);
        return REPORT_TROUBLE;
    }
    if (reader_open(request->inputs, &request->window, &reader) < 0) {
        return REPORT_TROUBLE;
    }
    struct conversion conversion = {
        .request = request,
        .format = format,
        .encoder = encoder_create(format, reader_header(reader), units),
    };
    bool done = conversion.encoder && convert(&conversion, reader);
    text_free(&conversion.out);
    encoder_destroy(conversion.encoder);
    reader_close(reader);
    return done ? REPORT_OK : REPORT_TROUBLE;
}

enum report_status report_export_json(const struct report_request *request)
{
    struct units units = units_default();
    return convert_recording(request, FORMAT_JSON, &units);
}

enum report_status report_export_jsonl(const struct report_request *request)
{
    struct units units = units_default();
    return convert_recording(request, FORMAT_JSONL, &units);
}
