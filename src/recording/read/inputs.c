/* From the paths on a command line to inputs. */
#include "input_file.h"
#include "tail.h"

#include "timem/base/array.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/pool.h"
#include "timem/base/progress.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STRAYS_NAMED_MAX 20

const char *input_name(const struct input *input)
{
    return strcmp(input->path, "-") == 0 ? "standard input" : input->path;
}

bool input_shares_file(const struct input *input)
{
    return input->file && input->file->document_index.part_count > 1;
}

void input_show_progress(const struct input *input, double fraction)
{
    const struct input_file *file = input->file;
    int percent = (int)(100 * fraction);
    if (file && file->set->file_count == 1) {
        progress_show("reading: %d%%", percent);
    } else if (file && pool_has_turn()) {
        progress_show("reading file %zu of %zu: %d%%", file->index + 1, file->set->file_count,
                      percent);
    }
}

static int open_quietly(const struct input *input, struct bytes **bytes)
{
    const struct input_file *file = input->file;
    bool held = file && file->fd >= 0;
    int fd = held ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : open(input->path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : bytes_open(fd, held ? file->start : 0, bytes);
}

static int parse_quietly(const struct input *input, struct bytes *bytes, struct parser *parser)
{
    struct document_index own = {0};
    int status = parser_open(
        parser, bytes, input_shares_file(input) ? &input->file->document_index : &own, input->part);
    document_index_free(&own);
    return status;
}

cJSON *input_peek_header(const struct input *input)
{
    struct bytes *bytes = NULL;
    if (open_quietly(input, &bytes) < 0) {
        return NULL;
    }
    struct parser parser;
    cJSON *header =
        parse_quietly(input, bytes, &parser) < 0 ? NULL : cJSON_Duplicate(parser.header, true);
    parser_close(&parser);
    return header;
}

bool input_measure(const struct input *input, uint64_t *wall_ns)
{
    struct bytes *bytes = NULL;
    *wall_ns = 0;
    if (open_quietly(input, &bytes) < 0) {
        return false;
    }
    struct parser parser;
    struct record record;
    int status = parse_quietly(input, bytes, &parser);
    if (status >= 0) {
        parser_skip_history(&parser);
    }
    while (status >= 0 && (status = parser_next(&parser, &record)) > 0) {
    }
    const cJSON *summary = parser.pass.yield.summary;
    *wall_ns = (uint64_t)json_get_i64(json_get(summary, "totals"), "t_ns", 0);
    bool is_complete = summary && !cJSON_IsFalse(json_get(summary, "complete"));
    parser_close(&parser);
    return is_complete;
}

int input_open_bytes(const struct input *input, struct bytes **bytes)
{
    int status = open_quietly(input, bytes);
    if (status < 0) {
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

/* A tree of folders can hold thousands of other JSON files. */
static void warn_of_stray(struct inputs *inputs, const char *path, const char *kind,
                          const char *why)
{
    if (inputs->strays < STRAYS_NAMED_MAX) {
        log_warning("%s is left out: %s%s", path, kind, why);
    } else if (inputs->strays == STRAYS_NAMED_MAX) {
        log_warning("more files that are no recordings are left out");
    }
    inputs->strays++;
}

/* Reads only the first words of a file of ours. A failure is left for the command to meet and
 * report, but what is plainly no recording gives 0 in a folder. */
static size_t count_runs(const struct input *input, bool in_folder)
{
    struct input_file *file = input->file;
    struct bytes *bytes = NULL;
    if (open_quietly(input, &bytes) < 0) {
        return 1;
    }
    if (parser_sees_our_header(bytes)) {
        bytes_close(bytes);
        return 1;
    }
    struct parser parser;
    int status = parser_open(&parser, bytes, &file->document_index, 0);
    size_t count =
        status == 0 && parser.document.entries.is_original ? file->document_index.part_count : 1;
    if (status < 0 && parser.is_foreign && in_folder) {
        warn_of_stray(file->set, file->path,
                      parser.scanner.state == SCANNER_REFUSED ? "" : "not a timem recording: ",
                      parser.scanner.problem);
        count = 0;
    }
    parser_close(&parser);
    if (count <= 1) {
        document_index_free(&file->document_index);
    }
    return count;
}

static void free_file(struct input_file *file)
{
    fd_close(&file->fd);
    document_index_free(&file->document_index);
    free(file->path);
    free(file);
}

static int out_of_memory(void)
{
    log_error("out of memory");
    return -ENOMEM;
}

enum file_kind {
    FILE_OURS, /* it is known to hold one run */
    FILE_NAMED,
    FILE_IN_FOLDER,
    FILE_STREAM
};

static int add_file(struct inputs *inputs, const char *path, enum file_kind kind)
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
    int status = !file->path ? out_of_memory() : kind == FILE_STREAM ? hold_stream(&input) : 0;
    size_t count = status < 0          ? 0
                   : kind == FILE_OURS ? 1
                                       : count_runs(&input, kind == FILE_IN_FOLDER);
    /* A stray is no input, so the output may replace it: that of the last time, for one. */
    if (count == 0) {
        free_file(inputs->files[--inputs->file_count]);
        return status;
    }
    if (!ARRAY_RESERVE(inputs->items, inputs->capacity, inputs->count + count + 1)) {
        return out_of_memory();
    }
    for (; input.part < count; input.part++) {
        inputs->items[inputs->count++] = input;
    }
    return status;
}

static bool is_recording_name(const char *name)
{
    static const char *const suffixes[] = {".json", ".jsonl", ".json.gz", ".jsonl.gz"};
    for (size_t i = 0; name[0] != '.' && i < ARRAY_LENGTH(suffixes); i++) {
        if (text_has_suffix(name, suffixes[i])) {
            return true;
        }
    }
    return false;
}

/* Most paths lead to a plain file of ours. Threads find out which, so that only the others need be
 * looked into one by one. */
struct lead {
    char *path;
    bool is_plain; /* a regular file, and no link; false if that is not known yet */
    bool is_ours;
    int entry_count; /* of a folder; or a negative errno */
    struct dirent **entries;
};

struct leads {
    struct lead *items;
    size_t count;
    size_t capacity;
};

static int add_lead(struct leads *leads, const char *path, bool is_plain)
{
    char *copy =
        ARRAY_RESERVE(leads->items, leads->capacity, leads->count + 1) ? strdup(path) : NULL;
    if (!copy) {
        return out_of_memory();
    }
    leads->items[leads->count++] = (struct lead){.path = copy, .is_plain = is_plain};
    return 0;
}

static void free_leads(struct leads *leads)
{
    while (leads->count > 0) {
        free(leads->items[--leads->count].path);
    }
    free(leads->items);
    *leads = (struct leads){0};
}

static void follow_lead(void *leads, size_t index)
{
    struct lead *lead = (struct lead *)leads + index;
    struct stat about;
    struct bytes *bytes = NULL;
    lead->is_ours =
        (lead->is_plain || (strcmp(lead->path, "-") != 0 && lstat(lead->path, &about) == 0 &&
                            S_ISREG(about.st_mode))) &&
        open_quietly(&(struct input){.path = lead->path}, &bytes) == 0 &&
        parser_sees_our_header(bytes);
    bytes_close(bytes);
}

/* The folders under one that the command line names. They are read level by level, since a tree
 * can be deeper than a stack. */
struct walk {
    struct inputs *inputs; /* or NULL, to add only to `paths`, and to say nothing */
    struct tally *paths;
    size_t found;        /* of `paths`, those that may be recordings */
    char root[PATH_MAX]; /* without links; empty if it is not known */
    bool descends;
    int status;
    size_t depth;
    struct leads level;   /* the folders at that depth */
    struct leads folders; /* and what is in them */
    struct leads files;
};

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* A link such as latest.jsonl, to a file that the walk gives anyway. */
static bool is_second_name(const struct walk *walk, const char *path)
{
    struct stat about;
    char target[PATH_MAX];
    size_t length = strlen(walk->root);
    if (lstat(path, &about) < 0 || !S_ISLNK(about.st_mode) || !realpath(path, target) ||
        length == 0 || strncmp(target, walk->root, length) != 0 || target[length] != '/') {
        return false;
    }
    const char *last = strrchr(target, '/');
    bool is_reached = walk->descends ? !strstr(target + length, "/.") : last == target + length;
    return is_reached && is_recording_name(last + 1);
}

static int note_entry(struct walk *walk, const struct lead *lead)
{
    const char *path = lead->path;
    struct stat about;
    const struct tally_entry *known = tally_find(walk->paths, path);
    if (!known && !lead->is_plain &&
        (stat(path, &about) < 0 || !S_ISREG(about.st_mode) || is_second_name(walk, path))) {
        return 0;
    }
    walk->found += !known || known->sum == 0;
    return known || tally_add(walk->paths, path, 0) ? 0 : -ENOMEM;
}

static int add_entry(const struct walk *walk, const char *path)
{
    struct stat about;
    if (stat(path, &about) == 0) {
        bool is_new = S_ISREG(about.st_mode) && !is_second_name(walk, path);
        return is_new ? add_file(walk->inputs, path, FILE_IN_FOLDER) : 0;
    }
    if (errno == ENOENT || errno == ELOOP || errno == ENOTDIR) {
        warn_of_stray(walk->inputs, path, "", "it leads to no file");
        return 0;
    }
    return add_file(walk->inputs, path, FILE_IN_FOLDER);
}

/* Links to folders are not followed: they can loop, repeat a folder, or lead out of the tree. */
static bool is_folder(const struct dirent *entry, const char *path)
{
    struct stat about;
    return entry->d_type == DT_UNKNOWN ? lstat(path, &about) == 0 && S_ISDIR(about.st_mode)
                                       : entry->d_type == DT_DIR;
}

static void take_listing(void *context, void *result)
{
    struct walk *walk = context;
    const struct lead *lead = result;
    const char *folder = lead->path;
    struct dirent **entries = lead->entries;
    int count = lead->entry_count;
    if (count < 0) {
        if (walk->inputs && walk->depth > 0) {
            log_warning("the folder %s is left out: %s", folder, strerror(-count));
        } else if (walk->inputs) {
            log_error("cannot read %s: %s", folder, strerror(-count));
        }
        walk->status = walk->depth > 0 ? walk->status : count;
        return;
    }
    struct text path = {0};
    for (int i = 0; i < count; i++) {
        text_truncate(&path, 0);
        text_printf(&path, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                    entries[i]->d_name);
        if (walk->status == 0 && path.failed) {
            walk->status = out_of_memory();
        } else if (walk->status == 0 && is_folder(entries[i], path.data)) {
            walk->status = add_lead(&walk->folders, path.data, false);
        } else if (walk->status == 0 && is_recording_name(entries[i]->d_name)) {
            walk->status = add_lead(&walk->files, path.data, entries[i]->d_type == DT_REG);
        }
        free(entries[i]);
    }
    free(entries);
    text_free(&path);
}

static void read_folder(void *walk, size_t index)
{
    struct lead *lead = &((struct walk *)walk)->level.items[index];
    lead->entry_count = scandir(lead->path, &lead->entries, is_visible, versionsort);
    lead->entry_count = lead->entry_count < 0 ? -errno : lead->entry_count;
    pool_leave_for_turn(take_listing, lead);
}

static void read_level(struct walk *walk)
{
    walk->level = walk->folders;
    walk->folders = (struct leads){0};
    pool_run(walk->level.count, "searching folder", read_folder, walk);
    free_leads(&walk->level);
    pool_run(walk->inputs ? walk->files.count : 0, "opening file", follow_lead, walk->files.items);
    for (size_t i = 0; walk->status == 0 && i < walk->files.count; i++) {
        const struct lead *lead = &walk->files.items[i];
        walk->status = !walk->inputs   ? note_entry(walk, lead)
                       : lead->is_ours ? add_file(walk->inputs, lead->path, FILE_OURS)
                                       : add_entry(walk, lead->path);
    }
    free_leads(&walk->files);
}

/* A link to a recording further down is not the folder's own. */
static bool has_own_recording(const struct walk *walk, const char *folder)
{
    DIR *entries = opendir(folder);
    struct text path = {0};
    bool found = false;
    for (const struct dirent *entry; entries && !found && (entry = readdir(entries));) {
        text_truncate(&path, 0);
        text_printf(&path, "%s/%s", folder, entry->d_name);
        found = is_recording_name(entry->d_name) && !is_second_name(walk, text_string(&path));
    }
    text_free(&path);
    if (entries) {
        closedir(entries);
    }
    return found;
}

static size_t count_found(const struct walk *walk)
{
    return walk->inputs ? walk->inputs->count : walk->found;
}

static int walk_from(struct walk *walk, const char *folder, bool recursive)
{
    if (!realpath(folder, walk->root)) {
        walk->root[0] = '\0';
    }
    walk->descends = true;
    walk->descends = recursive || !has_own_recording(walk, folder);
    size_t before = count_found(walk);
    walk->status = add_lead(&walk->folders, folder, false);
    for (; walk->status == 0 && walk->folders.count > 0 && (walk->depth == 0 || walk->descends);
         walk->depth++) {
        read_level(walk);
        /* Its own may all have been strays. */
        walk->descends |= count_found(walk) == before;
    }
    free_leads(&walk->folders);
    return walk->status;
}

int inputs_search(const char *folder, bool recursive, struct tally *paths)
{
    return walk_from(&(struct walk){.paths = paths}, folder, recursive);
}

static int add_folder(struct inputs *inputs, const char *folder)
{
    inputs->has_folder = true;
    size_t before = inputs->count;
    int status = walk_from(&(struct walk){.inputs = inputs}, folder, inputs->recursive);
    if (status == 0 && inputs->count == before) {
        log_error("%s holds no recording (*.json or *.jsonl, gzipped or not)", folder);
        return -ENOENT;
    }
    return status;
}

static int add_path(struct inputs *inputs, const char *path)
{
    struct stat about;
    if (strcmp(path, "-") == 0) {
        return add_file(inputs, path, FILE_STREAM);
    }
    if (stat(path, &about) < 0) {
        int error = errno;
        /* A shell's * takes in broken links, and they must not hide the other files. */
        if (lstat(path, &about) == 0) {
            return add_file(inputs, path, FILE_NAMED);
        }
        log_error("cannot read %s: %s", path, strerror(error));
        return -error;
    }
    return S_ISDIR(about.st_mode)
               ? add_folder(inputs, path)
               : add_file(inputs, path, S_ISREG(about.st_mode) ? FILE_NAMED : FILE_STREAM);
}

int inputs_add(struct inputs *inputs, char *const *paths)
{
    struct leads leads = {0};
    int status = 0;
    for (; status == 0 && *paths; paths++) {
        status = add_lead(&leads, *paths, false);
    }
    pool_run(leads.count, "opening file", follow_lead, leads.items);
    for (size_t i = 0; status == 0 && i < leads.count; i++) {
        const struct lead *lead = &leads.items[i];
        status =
            lead->is_ours ? add_file(inputs, lead->path, FILE_OURS) : add_path(inputs, lead->path);
        inputs->first_count = i == 0 ? inputs->count : inputs->first_count;
    }
    free_leads(&leads);
    return status;
}

struct inclusion {
    const struct inputs *inputs;
    const struct stat *other;
    bool is_found;
};

static void compare_file(void *context, size_t index)
{
    struct inclusion *inclusion = context;
    const struct input_file *file = inclusion->inputs->files[index];
    struct stat about;
    if ((file->fd >= 0 ? fstat(file->fd, &about) : stat(file->path, &about)) == 0 &&
        about.st_dev == inclusion->other->st_dev && about.st_ino == inclusion->other->st_ino) {
        pool_wait_turn();
        inclusion->is_found = true;
    }
}

bool inputs_include(const struct inputs *inputs, const struct stat *other)
{
    struct inclusion inclusion = {inputs, other, false};
    pool_run(inputs->file_count, "checking file", compare_file, &inclusion);
    return inclusion.is_found;
}

void inputs_free(struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->file_count; i++) {
        free_file(inputs->files[i]);
    }
    free(inputs->files);
    free(inputs->items);
    *inputs = (struct inputs){0};
}
