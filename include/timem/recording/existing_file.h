/* What a file holds, judged by its first bytes before anything is written in its place. timem does
 * not link the reader, so this knows only recordings whose keys are in the order written. */
#ifndef TIMEM_RECORDING_EXISTING_FILE_H
#define TIMEM_RECORDING_EXISTING_FILE_H

#include "timem/base/json.h"

#include <sys/stat.h>

enum file_content {
    CONTENT_NOTHING, /* no file, or an empty one */
    CONTENT_RECORDING,
    CONTENT_SAMPLE_LOG,
    CONTENT_OTHER
};

struct existing_file {
    int error; /* a negative errno, if it cannot be read */
    enum file_content content;
    cJSON *header; /* NULL unless it was asked for, and a recording has one */
    bool is_regular;
    bool is_read_only;
    struct stat status; /* after any symbolic link */
};

/* A name that ends in .jsonl.gz is unpacked. */
void existing_file_examine(struct existing_file *file, const char *path, bool with_header);
void existing_file_free(struct existing_file *file);

/* For the file that was called `name`, and is now at `path`. */
void existing_file_examine_moved(struct existing_file *file, const char *path, const char *name,
                                 bool with_header);

#endif
