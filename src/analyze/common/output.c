#include "timem/analyze/output.h"

#include "gzip_stream.h"

#include "timem/base/fd.h"
#include "timem/base/log.h"
#include "timem/model/sample.h"
#include "timem/recording/existing_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A signal handler can reach nothing but a global. */
static char *volatile draft_to_remove;

static void remove_draft(void)
{
    char *path = draft_to_remove;
    if (path) {
        unlink(path);
    }
}

static void remove_draft_and_die(int number)
{
    remove_draft();
    raise(number);
}

static void remove_on_signals(char *path)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM, SIGXFSZ, 0};
    draft_to_remove = path;
    at_quick_exit(remove_draft);
    for (const int *number = numbers; *number; number++) {
        struct sigaction before;
        if (sigaction(*number, NULL, &before) == 0 && before.sa_handler == SIG_DFL) {
            sigaction(*number,
                      &(struct sigaction){.sa_handler = remove_draft_and_die,
                                          .sa_flags = (int)SA_RESETHAND},
                      NULL);
        }
    }
}

static int open_draft(struct report_output *output, const struct stat *existing)
{
    output->target = existing ? realpath(output->name, NULL) : strdup(output->name);
    if (!output->target || (existing && access(output->target, W_OK) < 0)) {
        return -errno;
    }
    int fd = draft_open(&output->draft, output->target);
    if (output->draft.temporary) {
        remove_on_signals(output->draft.temporary);
    }
    if (fd >= 0 && existing) {
        draft_inherit_access(fd, existing);
    }
    return fd;
}

/* /dev/stdout and its kin lead to a file that someone else has opened and may go on writing. */
static bool names_descriptor(const char *path)
{
    return strncmp(path, "/dev/std", 8) == 0 || strncmp(path, "/dev/fd/", 8) == 0 ||
           strncmp(path, "/proc/", 6) == 0;
}

static FILE *open_file(struct report_output *output, const char *path)
{
    struct stat about;
    bool exists = stat(path, &about) == 0;
    int fd;
    if (exists && (!S_ISREG(about.st_mode) || names_descriptor(path))) {
        fd = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
        fd = fd < 0 ? -errno : fd;
    } else {
        fd = open_draft(output, exists ? &about : NULL);
    }
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file) {
        log_error("cannot write %s: %s", path, strerror(fd < 0 ? -fd : errno));
        fd_close(&fd);
    }
    return file;
}

static bool is_copy_of(const cJSON *header, const struct input *input)
{
    struct existing_file source;
    existing_file_examine(&source, input->path, true);
    uint64_t started_ns = json_get_u64(header, "started_unix_ns");
    bool is_same_run = started_ns != VALUE_UNKNOWN &&
                       started_ns == json_get_u64(source.header, "started_unix_ns") &&
                       json_get_u64(header, "pid") == json_get_u64(source.header, "pid");
    existing_file_free(&source);
    return is_same_run;
}

/* The reader also knows recordings that another program has rewritten or compressed. */
static bool is_readable_recording(const char *path)
{
    char *name = strdup(path);
    uint64_t wall_ns;
    bool is_complete = input_measure(&(struct input){.path = name}, &wall_ns);
    free(name);
    return is_complete || wall_ns > 0;
}

bool report_output_would_destroy(const char *path, const struct inputs *inputs, bool is_recording)
{
    struct stat about;
    if ((path ? stat(path, &about) : fstat(STDOUT_FILENO, &about)) != 0 ||
        !S_ISREG(about.st_mode)) {
        return false;
    }
    if (inputs_include(inputs, &about)) {
        log_error("%s is also an input: write to another file", path ? path : "standard output");
        return true;
    }
    if (!path) {
        return false;
    }
    struct existing_file old;
    existing_file_examine(&old, path, true);
    bool destroys = (old.content == CONTENT_RECORDING || is_readable_recording(path)) &&
                    !(is_recording && inputs->count == 1 && is_copy_of(old.header, inputs->items));
    existing_file_free(&old);
    if (destroys) {
        log_error("%s is a recording: write to another file, or remove it first", path);
    }
    return destroys;
}

bool report_output_open(struct report_output *output, const char *path, bool gzips)
{
    *output = (struct report_output){.name = path ? path : "standard output"};
    output->file = path ? open_file(output, path) : stdout;
    output->stream =
        output->file && gzips ? gzip_stream_open(fileno(output->file), output->name) : output->file;
    if (!output->stream) {
        report_output_close(output, false);
    }
    return output->stream;
}

/* A failed stream has lost its errno, but another write mostly fails the same way. */
static int flush_stream(FILE *stream)
{
    if (ferror(stream)) {
        return write(fileno(stream), "\n", 1) < 0 ? errno : EIO;
    }
    return fflush(stream) != 0 ? errno : 0;
}

static int publish(struct report_output *output)
{
    int fd = fileno(output->file);
    if (fsync(fd) < 0 && errno != EINVAL) {
        return errno;
    }
    draft_to_remove = NULL;
    return -draft_publish(&output->draft, fd, output->target);
}

bool report_output_close(struct report_output *output, bool keep)
{
    FILE *stream = output->file;
    int error = 0;
    if (output->stream && output->stream != stream) {
        error = fclose(output->stream) != 0 ? errno : 0;
    } else if (stream) {
        error = flush_stream(stream);
    }
    if (stream && !error && keep && output->target) {
        error = publish(output);
    }
    if (stream && stream != stdout && fclose(stream) != 0 && !error) {
        error = errno;
    }
    if (error) {
        log_error("cannot write %s: %s", output->name, strerror(error));
    }
    draft_to_remove = NULL;
    draft_discard(&output->draft);
    free(output->target);
    *output = (struct report_output){0};
    return keep && !error;
}
