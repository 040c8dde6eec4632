/* A libFuzzer target: any bytes as a recording, through every command that is built on the reader
 * alone. Run it with -close_fd_mask=2 to silence the reader's messages. */
#include "../../src/analyze/watch/views.h"
#include "../unit/transcript.h"

#include "timem/analyze/commands.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/recording/inputs.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_time_never_falls(const struct input *input)
{
    struct reader *reader;
    struct record record;
    uint64_t last_ns = 0;
    int status = reader_open(input, NULL, &reader);
    while (status >= 0 && (status = reader_next(reader, &record)) > 0) {
        uint64_t t_ns = record.sample ? record.sample->values[METRIC_T_NS] : last_ns;
        if (t_ns < last_ns || t_ns > INT64_MAX) {
            abort();
        }
        last_ns = t_ns;
    }
    if (status == 0 && !reader_summary(reader)) {
        abort();
    }
    reader_close(reader);
}

/* The size chooses the command, so that an input stays a plain recording. The last three
 * summaries are of two inputs. */
static void run_command(const struct input *input, size_t size, FILE *out)
{
    static const struct window windows[] = {{NULL, NULL}, {"1ns", "1h"}, {"a", NULL}};
    static enum report_status (*const commands[])(const struct report_request *) = {
        report_summary,      report_summary,      report_export_csv, report_export_json,
        report_export_jsonl, report_export_trace, report_compare,    report_repair,
        report_summary,      report_summary,      report_summary};

    size_t command = size % ARRAY_LENGTH(commands);
    struct input copies[] = {*input, *input, *input};
    commands[command](&(struct report_request){
        .inputs = copies,
        .input_count = commands[command] == report_compare ? 2 + size % 2
                       : command >= 8                      ? 2
                                                           : 1,
        .paths = (char *[]){"base", "new", NULL},
        .base_count = 1,
        .window = windows[size % ARRAY_LENGTH(windows)],
        .out = out,
        .output_path = "/dev/null",
        .json = command == 1 || command == 8,
        .all = size % 7 == 0,
        .csv = command == 9,
        .by = size % 13 == 0 ? JOB_KEY_USER : JOB_KEY_NONE,
        .records = size % 5 < 3    ? "sample"
                   : size % 5 == 3 ? "mark"
                                   : "process",
    });
}

/* The file is seen in two halves. */
static void watch_it_grow(int fd, char *path, const uint8_t *data, size_t size)
{
    struct watch_request request = {.paths = (char *[]){path, NULL}};
    struct watchlist list = {.request = &request, .slot_seconds = 1};
    bool ok = watchlist_open(&list);
    for (size_t part = 1; ok && part <= 2; part++) {
        struct text text = {0};
        ok = ftruncate(fd, 0) == 0 && pwrite(fd, data, size * part / 2, 0) >= 0;
        watchlist_update(&list, UINT64_MAX);
        watch_screen_print(&text, &list, (struct terminal){.width = 80}, 24);
        text_free(&text);
    }
    watchlist_free(&list);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("recording", MFD_CLOEXEC);
    FILE *out = fopen("/dev/null", "we");
    if (fd < 0 || !out || fd_write_all(fd, data, size) < 0 ||
        !reads_like_the_general_way(fd, WAY_PATTERN, NULL)) {
        abort();
    }
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    struct inputs inputs = {0};
    if (inputs_add(&inputs, (char *const[]){path, NULL}) == 0) {
        check_time_never_falls(&inputs.items[inputs.count - 1]);
        run_command(&inputs.items[0], size, out);
    }
    inputs_free(&inputs);
    watch_it_grow(fd, path, data, size);
    fclose(out);
    close(fd);
    return 0;
}
