/* The summary's `open_files`, `mounts` and `file_servers`. The recorder and the readers both keep
 * them with this. Start from {0}; row_free takes the type. */
#ifndef TIMEM_TABLES_OPEN_FILES_H
#define TIMEM_TABLES_OPEN_FILES_H

#include "timem/tables/rows.h"

/* What went to or from one file. Without a path, one mount. */
struct file_io {
    const char *path;
    const char *mount;
    const char *mount_type;
    uint64_t from_ns; /* of an event */
    uint64_t read_bytes;
    uint64_t written_bytes;

    /* I/O that no position explained, by a process that had this file open and never moved its
     * position, as with pread and pwrite. VALUE_UNKNOWN for other files. */
    uint64_t possible_bytes;
};

/* What a whole node asked of the servers of one mount. Each figure may be VALUE_UNKNOWN. */
struct server_counts {
    uint64_t read_bytes, written_bytes;
    uint64_t reads, read_ns;
    uint64_t writes, write_ns;
    uint64_t others, other_ns;
    uint64_t timeouts;
};

struct file_server {
    const char *host;
    const char *mount;
    const char *mount_type;
    uint64_t from_ns; /* of an event */
    uint64_t observed_ns;
    struct server_counts counts;
    uint64_t usual_other_ns; /* the mean since it was mounted, which is all that Lustre tells */
};

struct open_files {
    struct row_list files, mounts;
    uint64_t unattributed_read_bytes, unattributed_written_bytes;
};

struct file_servers {
    struct row_list rows;
};

extern const struct row_type file_io_type, open_files_type, file_server_type, file_servers_type;

/* These give false without memory. */
bool open_files_add(struct open_files *files, const struct file_io *more);
bool file_servers_add(struct file_servers *servers, const struct file_server *more);

/* The summary has its totals. */
void open_files_summarize(struct open_files *files, cJSON *summary);

/* Appends "out.dat on /scratch (nfs4)", for a file that took much of the job's I/O. */
bool open_files_print_heaviest(struct text *out, const cJSON *summary);

/* Appends "/scratch took 12 ms for each of the node's 900 writes", for the requests that
 * took longest. */
bool file_servers_print_slowest(struct text *out, const cJSON *summary);

#endif
