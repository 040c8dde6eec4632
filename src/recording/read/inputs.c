/* From the paths on a command line to inputs. */
#include "input_file.h"

#include "timem/base/array.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *input_name(const struct input *input)
{
    return strcmp(input->path, "-") == 0 ? "standard input" : input->path;
}

int input_open_bytes(const struct input *input, struct bytes **bytes)
{
    const struct input_file *file = input->file;
    bool held = file && file->fd >= 0;
    int fd = held ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : open(input->path, O_RDONLY | O_CLOEXEC);
    int status = fd < 0 ? -errno : bytes_open(fd, held ? file->start : 0, bytes);
    if (status < 0) {
        input_clear_progress(input);
        log_error("cannot read %s: %s", input_name(input), strerror(-status));
    }
    return status;
}

static int open_scratch_file(const char *folder)
{
    struct text name = {0};
    text_printf(&name, "%s/timem-report-XXXXXX", folder);
    int fd = name.failed ? -1 : mkostemp(name.data, O_CLOEXEC);
    int error = errno;
    if (fd >= 0) {
        unlink(name.data);
    }
    text_free(&name);
    return fd < 0 ? -error : fd;
}

/* A pipe is read once, and commands need several passes. */
static int copy_pipe(int from, const struct input *input)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    int copy = open_scratch_file(folder);
    int status = copy;
    char chunk[65536];
    for (ssize_t count; status >= 0 && (count = read(from, chunk, sizeof chunk)) != 0;) {
        if (count < 0 && errno != EINTR) {
            status = -errno;
            log_error("cannot read %s: %s", input_name(input), strerror(-status));
            close(copy);
            return status;
        }
        status = count < 0 ? 0 : fd_write_all(copy, chunk, (size_t)count);
        /* No text holds a NUL or starts with one, and the likes of /dev/zero never end. */
        if (count > 0 && chunk[0] == '\0' && lseek(copy, 0, SEEK_CUR) == count) {
            break;
        }
    }
    if (status < 0) {
        log_error("cannot keep a copy of %s in %s: %s; set TMPDIR to another folder",
                  input_name(input), folder, strerror(-status));
        fd_close(&copy);
    }
    return status < 0 ? status : copy;
}

static int hold_stream(const struct input *input)
{
    struct input_file *file = input->file;
    bool is_stdin = strcmp(file->path, "-") == 0;
    int fd =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(file->path, O_RDONLY | O_CLOEXEC);
    struct stat about;
    if (fd < 0 || fstat(fd, &about) < 0) {
        int error = errno;
        log_error("cannot read %s: %s", input_name(input), strerror(error));
        fd_close(&fd);
        return -error;
    }
    if (S_ISREG(about.st_mode)) {
        file->fd = fd;
        file->start = lseek(fd, 0, SEEK_CUR);
        return 0;
    }
    if (isatty(fd)) {
        log_error("%s is a terminal: name a recording, or pipe one in", input_name(input));
        file->fd = -EINVAL;
    } else {
        file->fd = copy_pipe(fd, input);
    }
    close(fd);
    return file->fd < 0 ? file->fd : 0;
}

/* Reads only the header of a file of ours. A failure is left for the command to meet and report,
 * but what is plainly no recording gives 0 in a folder. */
static int count_runs(const struct input *input, bool in_folder, size_t *count)
{
    struct input_file *file = input->file;
    struct bytes *bytes = NULL;
    int status = input_open_bytes(input, &bytes);
    if (status < 0) {
        return status;
    }
    struct parser parser;
    status = parser_open(&parser, bytes, &file->outline, 0);
    *count = status == 0 && parser.is_original ? file->outline.part_count : 1;
    if (status == -ENOMSG && in_folder) {
        input_clear_progress(input);
        log_warning("%s is left out: %s", file->path, parser.scanner.problem);
        *count = 0;
    }
    parser_close(&parser);
    if (*count <= 1) {
        outline_free(&file->outline);
    }
    return 0;
}

static int out_of_memory(void)
{
    log_error("out of memory");
    return -ENOMEM;
}

static int add_file(struct inputs *inputs, const char *path, bool is_stream, bool in_folder)
{
    struct input_file *file = calloc(1, sizeof *file);
    if (!file || !ARRAY_RESERVE(inputs->files, inputs->file_capacity, inputs->file_count + 1)) {
        free(file);
        return out_of_memory();
    }
    *file = (struct input_file){
        .set = inputs, .index = inputs->file_count, .path = strdup(path), .fd = -1};
    inputs->files[inputs->file_count++] = file;
    struct input input = {.path = file->path, .file = file};
    size_t count = 0;
    int status = !file->path ? out_of_memory() : is_stream ? hold_stream(&input) : 0;
    status = status < 0 ? status : count_runs(&input, in_folder, &count);
    if (!ARRAY_RESERVE(inputs->items, inputs->capacity, inputs->count + count + 1)) {
        return out_of_memory();
    }
    for (; input.part < count; input.part++) {
        inputs->items[inputs->count++] = input;
    }
    return status;
}

static int is_recording(const struct dirent *entry)
{
    static const char *const suffixes[] = {".json", ".jsonl", ".json.gz", ".jsonl.gz"};
    size_t length = strlen(entry->d_name);
    for (size_t i = 0; entry->d_name[0] != '.' && i < ARRAY_LENGTH(suffixes); i++) {
        size_t suffix = strlen(suffixes[i]);
        if (length > suffix && strcmp(entry->d_name + length - suffix, suffixes[i]) == 0) {
            return true;
        }
    }
    return false;
}

static int add_folder(struct inputs *inputs, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_recording, versionsort);
    if (count < 0) {
        int error = errno;
        log_error("cannot read %s: %s", folder, strerror(error));
        return -error;
    }
    inputs->has_folder = true;
    size_t before = inputs->count;
    struct text path = {0};
    int status = 0;
    for (int i = 0; i < count; i++) {
        struct stat about;
        text_truncate(&path, 0);
        text_printf(&path, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                    entries[i]->d_name);
        if (status == 0 && (stat(text_string(&path), &about) < 0 || S_ISREG(about.st_mode))) {
            status = add_file(inputs, text_string(&path), false, true);
        }
        free(entries[i]);
    }
    free(entries);
    text_free(&path);
    if (status == 0 && inputs->count == before) {
        log_error("%s holds no recording (*.json or *.jsonl, gzipped or not)", folder);
        return -ENOENT;
    }
    return status;
}

int inputs_add(struct inputs *inputs, const char *path)
{
    struct stat about;
    if (strcmp(path, "-") == 0) {
        return add_file(inputs, path, true, false);
    }
    if (stat(path, &about) < 0) {
        int error = errno;
        log_error("cannot read %s: %s", path, strerror(error));
        return -error;
    }
    return S_ISDIR(about.st_mode) ? add_folder(inputs, path)
                                  : add_file(inputs, path, !S_ISREG(about.st_mode), false);
}

bool inputs_include(const struct inputs *inputs, const struct stat *other)
{
    for (size_t i = 0; i < inputs->file_count; i++) {
        const struct input_file *file = inputs->files[i];
        struct stat about;
        if ((file->fd >= 0 ? fstat(file->fd, &about) : stat(file->path, &about)) == 0 &&
            about.st_dev == other->st_dev && about.st_ino == other->st_ino) {
            return true;
        }
    }
    return false;
}

void inputs_free(struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->file_count; i++) {
        fd_close(&inputs->files[i]->fd);
        outline_free(&inputs->files[i]->outline);
        free(inputs->files[i]->path);
        free(inputs->files[i]);
    }
    free(inputs->files);
    free(inputs->items);
    *inputs = (struct inputs){0};
}
