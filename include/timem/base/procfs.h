/* The files in /proc/PID: their paths, and parsers for their text. A parser takes any
 * NUL-terminated bytes, and returns false if those are not such a file. */
#ifndef TIMEM_PROCFS_H
#define TIMEM_PROCFS_H

#include "timem/base/log.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct procfs_path {
    char text[96];
};

/* "/proc/PID/" and then the formatted name. The result lasts until the end of the statement:
 *     fd_read_file(procfs_path(pid, "task/%d/stat", tid).text, buffer, sizeof buffer); */
struct procfs_path procfs_path(pid_t pid, const char *format, ...) PRINTF_LIKE(2, 3);

struct procfs_stat {
    char name[16];
    char state;
    pid_t parent;
    bool never_execed; /* since its fork */
    uint64_t minor_faults;
    uint64_t children_minor_faults;
    uint64_t major_faults;
    uint64_t children_major_faults;
    uint64_t user_ticks;
    uint64_t system_ticks;
    uint64_t children_user_ticks;
    uint64_t children_system_ticks;
    uint64_t threads;
    uint64_t start_ticks;
    uint64_t vm_bytes;
    uint64_t rough_rss_pages; /* may lack the last few dozen of each CPU */
    uint64_t stack_start;     /* changes at an exec; 0 if it is hidden from us */
};

/* The three parts of RSS, and the memory outside it. Each is 0 if the kernel does not show it. */
struct procfs_memory {
    uint64_t anon_bytes;
    uint64_t file_bytes;
    uint64_t shmem_bytes;
    uint64_t library_bytes; /* the code of its shared libraries, resident or not */
    uint64_t page_table_bytes;
    uint64_t swap_bytes;
    uint64_t hugetlb_bytes;
};

struct procfs_status {
    char state;
    pid_t
        inner_pid; /* the process's, in its own pid namespace if that is below ours; otherwise 0 */
    bool has_memory; /* not in a zombie, or on the way to being one */
    uint64_t vm_bytes;
    uint64_t peak_rss_bytes;
    uint64_t rss_bytes;
    struct procfs_memory memory;
    bool ignores_sigchld;
    uint64_t voluntary_switches;
    uint64_t involuntary_switches;
};

struct procfs_io {
    uint64_t read_chars;
    uint64_t written_chars;
    uint64_t read_bytes;
    uint64_t written_bytes;
    uint64_t cancelled_written_bytes;
    uint64_t read_calls;
    uint64_t write_calls;
};

struct procfs_schedstat {
    uint64_t cpu_ns;
    uint64_t wait_ns;
    uint64_t turns; /* on a CPU */
};

bool procfs_parse_stat(const char *text, struct procfs_stat *stat);
bool procfs_parse_status(const char *text, struct procfs_status *status);
bool procfs_parse_io(const char *text, struct procfs_io *io);
bool procfs_parse_schedstat(const char *text, struct procfs_schedstat *schedstat);

/* The CPU on which a thread last ran, from the text of its stat; UINT64_MAX if that does not
 * say. */
uint64_t procfs_parse_last_cpu(const char *text);

struct procfs_io procfs_io_minus(struct procfs_io whole, struct procfs_io part);

/* Opens, reads and parses /proc/PID/stat. */
bool procfs_read_stat(pid_t pid, struct procfs_stat *stat);

#endif
