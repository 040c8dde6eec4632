#include "timem/recording/existing_file.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/recording/gzip.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* A header is a few KiB, but holds the command, which can have 6 MiB. */
#define FIRST_READ_SIZE ((size_t)16 << 10)
#define LAST_READ_SIZE ((size_t)64 << 20)

/* What follows `tokens` at the start of `json`, where blanks may stand anywhere; else NULL. */
static const char *skip_tokens(const char *json, const char *tokens)
{
    for (; *tokens; json++) {
        if (!isspace((unsigned char)*json) && *json != *tokens++) {
            return NULL;
        }
    }
    return json;
}

/* Returns whether more of the file could change the answer. No string can hold a key as it is spelt
 * here, since its quotes would be escaped. */
static bool recognize(struct existing_file *file, const char *opening, bool with_header)
{
    const char *header = skip_tokens(opening, "{\"type\":\"header\",\"format_version\":")
                             ? opening
                             : skip_tokens(opening, "{\"timemory\":{\"header\":");
    if (header) {
        file->content = CONTENT_RECORDING;
        file->header = with_header ? cJSON_Parse(header) : NULL;
        return with_header && !file->header;
    }
    /* timemory's other tools write documents that start in the same way. */
    if (skip_tokens(opening, "{\"timemory\":")) {
        const char *key = opening;
        while ((key = strstr(key + 1, "\"timem\"")) && !skip_tokens(key, "\"timem\":[")) {
        }
        file->content = key ? CONTENT_RECORDING : CONTENT_OTHER;
        return !key;
    }
    static const char title[] = "]> Sample ";
    if (*opening == '[' && memmem(opening, strcspn(opening, "\n"), title, strlen(title))) {
        file->content = CONTENT_SAMPLE_LOG;
    }
    return false;
}

static void read_content(struct existing_file *file, const char *path, const char *name,
                         bool with_header)
{
    bool is_packed = text_has_suffix(name, GZIP_RECORDING_SUFFIX) && !gzip_load();
    struct text opening = {0};
    for (size_t size = FIRST_READ_SIZE; size <= LAST_READ_SIZE; size *= 4) {
        char *room = text_reserve(&opening, size);
        if (!room) {
            file->error = -ENOMEM;
            break;
        }
        ssize_t count =
            is_packed ? gzip_read_opening(path, room, size) : fd_read_file(path, room, size);
        file->error = count < 0 ? (int)count : 0;
        if (count <= 0 || !recognize(file, room, with_header) || (size_t)count < size - 1) {
            break;
        }
    }
    text_free(&opening);
}

void existing_file_examine(struct existing_file *file, const char *path, bool with_header)
{
    existing_file_examine_moved(file, path, path, with_header);
}

void existing_file_examine_moved(struct existing_file *file, const char *path, const char *name,
                                 bool with_header)
{
    *file = (struct existing_file){0};
    if (stat(path, &file->status) != 0) {
        file->error = errno == ENOENT ? 0 : -errno;
        return;
    }
    file->is_regular = S_ISREG(file->status.st_mode);
    /* Root may write to any file, but the mode still tells what its owner wants. */
    file->is_read_only =
        !(file->status.st_mode & 0222) || (access(path, W_OK) != 0 && errno != ENOENT);
    if (S_ISDIR(file->status.st_mode)) {
        file->error = -EISDIR;
    }
    if (!file->is_regular || file->status.st_size > 0) {
        file->content = CONTENT_OTHER;
    }
    if (file->is_regular && file->status.st_size > 0) {
        read_content(file, path, name, with_header);
    }
    /* Another run has just moved it. */
    if (file->error == -ENOENT) {
        *file = (struct existing_file){0};
    }
}

void existing_file_free(struct existing_file *file)
{
    cJSON_Delete(file->header);
    file->header = NULL;
}
