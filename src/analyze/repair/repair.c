/* Makes a torn recording valid again. */
#include "../common/convert.h"

#include "timem/analyze/output.h"
#include "timem/base/fd.h"
#include "timem/base/wording.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

static void find_unit(bool (*parse)(const char *, struct quantity_style *),
                      const char *const *names, uint64_t scale, struct quantity_style *style)
{
    for (struct quantity_style tried = *style; *names; names++) {
        if (parse(*names, &tried) && tried.scale == scale) {
            *style = tried;
        }
    }
}

/* Scripts read a quantity's `value` without looking at its unit, so the units must stay. */
static struct units units_of(const struct reader_extent *extent)
{
    static const char *const times[] = {"ns", "us", "ms", "cs", "ds", "s", "min", "h", NULL};
    static const char *const sizes[] = {"b",   "kb",  "mb",  "gb",  "tb",  "pb",
                                        "kib", "mib", "gib", "tib", "pib", NULL};
    struct units units = units_default();
    find_unit(units_parse_timing, times, extent->time_scale, &units.timing);
    find_unit(units_parse_memory, sizes, extent->memory_scale, &units.memory);
    return units;
}

static bool has_whole_text(const struct reader_extent *extent)
{
    return !extent->torn_line && extent->has_summary;
}

static bool is_intact(const struct reader_extent *extent)
{
    return has_whole_text(extent) && !extent->stops_short;
}

/* Copies the intact part byte for byte, and closes it. Our own JSON documents are written anew
 * instead, because their totals come before their samples. */
static bool write_repaired(const struct report_request *request, struct reader *reader)
{
    struct reader_extent extent = reader_extent(reader);
    if (has_whole_text(&extent)) {
        return reader_copy(reader, UINT64_MAX, request->out) == 0;
    }
    if (extent.shape == SHAPE_DOCUMENT && !extent.is_original) {
        struct units units = units_of(&extent);
        return convert_recording(request, FORMAT_JSON, &units) == REPORT_OK;
    }
    struct text end = {0};
    if (!extent.has_summary) {
        text_add(&end, extent.shape == SHAPE_LIST ? ",\n" : "\n");
        json_print(&end, reader_summary(reader));
    }
    text_add(&end, extent.shape == SHAPE_DOCUMENT ? "]}]}}\n"
                   : extent.shape == SHAPE_LIST   ? "]\n"
                                                  : "\n");
    bool written =
        reader_copy(reader, extent.intact_size, request->out) == 0 && report_write(request, &end);
    text_free(&end);
    return written;
}

/* The kernel refuses a read lease while anyone on this node has the file open for writing. Network
 * file systems refuse it for reasons of their own, so there it proves nothing. */
static bool has_writer(const char *path)
{
    static const uint32_t networked[] = {NFS_SUPER_MAGIC, 0xff534d42 /* CIFS */,
                                         0xfe534d42 /* SMB2 */, 0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct statfs system;
    bool can_tell = fd >= 0 && fstatfs(fd, &system) == 0;
    for (const uint32_t *type = networked; can_tell && *type; type++) {
        can_tell = (uint32_t)system.f_type != *type;
    }
    /* A writer that comes during the lease would end us with this signal. */
    signal(SIGIO, SIG_IGN);
    bool refused = can_tell && fcntl(fd, F_SETLEASE, F_RDLCK) < 0 && errno == EAGAIN;
    fd_close(&fd);
    return refused;
}

static bool replace_input(const struct report_request *request, struct reader *reader)
{
    const char *path = request->inputs->path;
    struct report_output output;
    if (!report_output_open(&output, path, reader_extent(reader).is_packed)) {
        return false;
    }
    struct report_request redirected = *request;
    redirected.out = output.stream;
    bool written = write_repaired(&redirected, reader);
    if (written && (reader_extent(reader).is_growing || has_writer(path))) {
        log_error("%s is still being written, and was left alone: give -o FILE for a copy", path);
        written = false;
    }
    return report_output_close(&output, written);
}

static void print_result(const struct report_request *request, const struct reader *reader)
{
    struct reader_extent extent = reader_extent(reader);
    struct text line = {0};
    text_add_printable(&line, input_name(request->inputs));
    if (is_intact(&extent)) {
        text_add(&line, ": nothing to repair");
    } else {
        text_printf(&line, ": repaired; kept %" PRIu64 " sample%s", extent.samples,
                    plural(extent.samples));
    }
    if (extent.torn_line) {
        text_printf(&line, ", left out the torn line %" PRIu64, extent.torn_line);
    }
    fprintf(stderr, "%s%s\n", text_string(&line),
            extent.has_summary ? "" : ", added a summary marked incomplete");
    text_free(&line);
}

static bool repair(const struct report_request *request, struct reader *reader)
{
    struct reader_extent extent = reader_extent(reader);
    if (extent.is_original && extent.torn_line && !extent.has_history) {
        log_error("%s is torn inside a run's totals, which cannot be made up; it was left alone",
                  input_name(request->inputs));
        return false;
    }
    struct stat about;
    const char *path = request->inputs->path;
    bool in_place = !request->output_path && strcmp(path, "-") != 0 && stat(path, &about) == 0 &&
                    S_ISREG(about.st_mode);
    bool done = in_place ? is_intact(&extent) || replace_input(request, reader)
                         : write_repaired(request, reader);
    if (done && fflush(request->out) == 0) {
        print_result(request, reader);
    }
    return done;
}

enum report_status report_repair(const struct report_request *request)
{
    /* Of several runs in one file, only the last can be torn. */
    struct report_request last = *request;
    last.inputs += request->input_count - 1;
    last.input_count = 1;
    if (last.inputs->part + 1 != request->input_count) {
        log_error("repair takes one file at a time");
        return REPORT_TROUBLE;
    }
    struct reader *reader;
    struct record record;
    int status = reader_open(last.inputs, NULL, &reader);
    while (status >= 0 && (status = reader_next(reader, &record)) > 0) {
    }
    if (status < 0 && reader) {
        log_error("only a torn end can be repaired; %s was left alone", input_name(last.inputs));
    }
    bool done = status == 0 && repair(&last, reader);
    reader_close(reader);
    return done ? REPORT_OK : REPORT_TROUBLE;
}
