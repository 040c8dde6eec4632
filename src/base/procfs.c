#include "timem/base/procfs.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PF_FORKNOEXEC 0x40

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum stat_field {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINFLT,
    STAT_CMINFLT,
    STAT_MAJFLT,
    STAT_CMAJFLT,
    STAT_UTIME,
    STAT_STIME,
    STAT_CUTIME,
    STAT_CSTIME,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_VSIZE,
    STAT_RSS,
    STAT_STACK = 28,
    STAT_PROCESSOR = 39
};

bool procfs_parse_stat(const char *text, struct procfs_stat *stat)
{
    /* The name may hold any bytes, brackets too, but nothing after it does. */
    const char *name = strchr(text, '(');
    const char *at = strrchr(text, ')');
    if (!name || !at || at < name || at[1] != ' ' || !at[2]) {
        return false;
    }
    size_t name_length = u64_min((uint64_t)(at - name - 1), sizeof stat->name - 1);
    *stat = (struct procfs_stat){.state = at[2]};
    memcpy(stat->name, name + 1, name_length);

    uint64_t fields[STAT_STACK + 1];
    at += 3;
    for (int i = STAT_PARENT; i <= STAT_STACK; i++) {
        at += at[0] == ' ' && at[1] == '-' ? 2 : 0; /* none of the fields that we use */
        if (!number_scan_u64(&at, &fields[i])) {
            return false;
        }
    }
    stat->parent = (pid_t)fields[STAT_PARENT];
    stat->never_execed = fields[STAT_FLAGS] & PF_FORKNOEXEC;
    stat->minor_faults = fields[STAT_MINFLT];
    stat->children_minor_faults = fields[STAT_CMINFLT];
    stat->major_faults = fields[STAT_MAJFLT];
    stat->children_major_faults = fields[STAT_CMAJFLT];
    stat->user_ticks = fields[STAT_UTIME];
    stat->system_ticks = fields[STAT_STIME];
    stat->children_user_ticks = fields[STAT_CUTIME];
    stat->children_system_ticks = fields[STAT_CSTIME];
    stat->threads = fields[STAT_THREADS];
    stat->start_ticks = fields[STAT_START];
    stat->vm_bytes = fields[STAT_VSIZE];
    stat->rough_rss_pages = fields[STAT_RSS];
    stat->stack_start = fields[STAT_STACK];
    return true;
}

uint64_t procfs_parse_last_cpu(const char *text)
{
    const char *at = strrchr(text, ')');
    for (int field = STAT_PARENT - 1; at && field <= STAT_PROCESSOR; field++) {
        at = strchr(at + 1, ' ');
    }
    uint64_t cpu;
    return at && number_scan_u64(&at, &cpu) ? cpu : UINT64_MAX;
}

/* Moves past the next `key`. The kernel's order of lines is fixed, so one pass finds them all. */
static bool skip_to(const char **cursor, const char *key)
{
    const char *found = strstr(*cursor, key);
    if (found) {
        *cursor = found + strlen(key);
    }
    return found != NULL;
}

static bool next_value(const char **cursor, const char *key, uint64_t *value)
{
    return skip_to(cursor, key) && number_scan_u64(cursor, value);
}

static uint64_t next_bytes(const char **cursor, const char *key)
{
    uint64_t kib;
    return next_value(cursor, key, &kib) ? kib * 1024 : 0;
}

static void parse_memory(const char **cursor, struct procfs_memory *memory)
{
    memory->anon_bytes = next_bytes(cursor, "\nRssAnon:");
    memory->file_bytes = next_bytes(cursor, "\nRssFile:");
    memory->shmem_bytes = next_bytes(cursor, "\nRssShmem:");
    memory->library_bytes = next_bytes(cursor, "\nVmLib:");
    memory->page_table_bytes = next_bytes(cursor, "\nVmPTE:");
    memory->swap_bytes = next_bytes(cursor, "\nVmSwap:");
    memory->hugetlb_bytes = next_bytes(cursor, "\nHugetlbPages:");
}

bool procfs_parse_status(const char *text, struct procfs_status *status)
{
    *status = (struct procfs_status){0};
    if (!skip_to(&text, "\nState:\t")) {
        return false;
    }
    status->state = *text;
    uint64_t pid;
    if (next_value(&text, "\nNStgid:", &pid)) {
        while (*text == '\t' && number_scan_u64(&text, &pid)) {
            status->inner_pid = (pid_t)pid;
        }
    }
    status->has_memory = next_value(&text, "\nVmSize:", &status->vm_bytes) &&
                         next_value(&text, "\nVmHWM:", &status->peak_rss_bytes) &&
                         next_value(&text, "\nVmRSS:", &status->rss_bytes);
    status->vm_bytes *= 1024;
    status->peak_rss_bytes *= 1024;
    status->rss_bytes *= 1024;
    if (status->has_memory) {
        parse_memory(&text, &status->memory);
    }
    if (skip_to(&text, "\nSigIgn:")) {
        status->ignores_sigchld = strtoull(text, NULL, 16) >> (SIGCHLD - 1) & 1;
    }
    return next_value(&text, "\nvoluntary_ctxt_switches:", &status->voluntary_switches) &&
           next_value(&text, "\nnonvoluntary_ctxt_switches:", &status->involuntary_switches);
}

bool procfs_parse_io(const char *text, struct procfs_io *io)
{
    return next_value(&text, "rchar:", &io->read_chars) &&
           next_value(&text, "\nwchar:", &io->written_chars) &&
           next_value(&text, "\nsyscr:", &io->read_calls) &&
           next_value(&text, "\nsyscw:", &io->write_calls) &&
           next_value(&text, "\nread_bytes:", &io->read_bytes) &&
           next_value(&text, "\nwrite_bytes:", &io->written_bytes) &&
           next_value(&text, "\ncancelled_write_bytes:", &io->cancelled_written_bytes);
}

bool procfs_parse_schedstat(const char *text, struct procfs_schedstat *schedstat)
{
    return number_scan_u64(&text, &schedstat->cpu_ns) &&
           number_scan_u64(&text, &schedstat->wait_ns) && number_scan_u64(&text, &schedstat->turns);
}

struct procfs_io procfs_io_minus(struct procfs_io whole, struct procfs_io part)
{
    return (struct procfs_io){whole.read_chars - part.read_chars,
                              whole.written_chars - part.written_chars,
                              whole.read_bytes - part.read_bytes,
                              whole.written_bytes - part.written_bytes,
                              whole.cancelled_written_bytes - part.cancelled_written_bytes,
                              whole.read_calls - part.read_calls,
                              whole.write_calls - part.write_calls};
}

struct procfs_path procfs_path(pid_t pid, const char *format, ...)
{
    struct procfs_path path;
    size_t length = (size_t)snprintf(path.text, sizeof path.text, "/proc/%d/", (int)pid);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text + length, sizeof path.text - length, format, arguments);
    va_end(arguments);
    return path;
}

bool procfs_read_stat(pid_t pid, struct procfs_stat *stat)
{
    char text[1024];
    return fd_read_file(procfs_path(pid, "stat").text, text, sizeof text) > 0 &&
           procfs_parse_stat(text, stat);
}
