/* System calls summed by file, in bounded memory: when there are too many files, those with the
 * fewest bytes and the least time join the others. The tracer and the readers both count with this.
 * Start from {0}. */
#ifndef TIMEM_FILE_TOTALS_H
#define TIMEM_FILE_TOTALS_H

#include "timem/base/json.h"
#include "timem/base/tally.h"

#define FILES_KEPT_MAX 4096

struct file_counts {
    uint64_t calls;
    uint64_t read_bytes;
    uint64_t written_bytes;
    uint64_t time_ns;
};

/* The two ways in which a file can be large. */
enum file_size {
    FILE_BYTES,
    FILE_TIME,
    FILE_SIZES
};

struct file_totals {
    struct tally by_path;
    struct file_counts others;
    uint64_t slack[FILE_SIZES]; /* the most that one file can have among the others */
};

/* Takes any call, and counts those on a path; that is NULL if unknown. These two give false without
 * memory. */
bool file_totals_add_call(struct file_totals *totals, const char *path, const char *call,
                          uint64_t bytes, uint64_t time_ns);

/* Adds another summary's `files`. */
bool file_totals_merge(struct file_totals *totals, const cJSON *files);

/* Adds the summary's `files`. No more can be added after this. */
void file_totals_summarize(struct file_totals *totals, cJSON *summary);
void file_totals_free(struct file_totals *totals);

/* Reads one of `top`, or `others`. */
struct file_counts file_counts_decode(const cJSON *object);
void file_counts_add(struct file_counts *sum, struct file_counts more);
uint64_t file_counts_size(struct file_counts counts, enum file_size size);

#endif
