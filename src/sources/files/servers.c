#include "servers.h"

#include "../devices/sysfs.h"
#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/amount.h"

#include <fnmatch.h>
#include <string.h>

/* Longer lines are read in pieces, which match nothing. */
#define LINE_BYTES 1024

/* NFS has been seen to give times near 2^64. */
#define PLAUSIBLE_MAX (UINT64_C(1) << 42)

static bool matches(const char *text, const char *pattern)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* Reads the numbers that follow `mark`, and gives how many there were. */
static size_t scan_after(const char *line, char mark, uint64_t *numbers, size_t most)
{
    const char *at = strchr(line, mark);
    size_t count = 0;
    for (at = at ? at + 1 : ""; count < most && number_scan_u64(&at, &numbers[count]);) {
        count++;
    }
    return count;
}

static void add(uint64_t *sum, uint64_t amount)
{
    *sum = amount_sum(*sum, amount);
}

/* An operation's line has its count, sends, timeouts, bytes out and in, and then milliseconds in
 * the queue, on the wire and in all. */
static void add_nfs_operation(const char *name, const uint64_t *numbers,
                              struct server_counts *counts)
{
    bool is_read = matches(name, "READ?(_PLUS):*");
    bool is_write = matches(name, "@(WRITE|COMMIT):*");
    add(is_read ? &counts->reads : is_write ? &counts->writes : &counts->others, numbers[0]);
    add(is_read    ? &counts->read_ns
        : is_write ? &counts->write_ns
                   : &counts->other_ns,
        numbers[7] < PLAUSIBLE_MAX ? numbers[7] * NS_PER_MS : 0);
    add(&counts->timeouts, numbers[2]);
}

/* The mount is known by its source, since a container may have it at another place. Further mounts
 * of that source repeat the figures. */
void nfs_parse(FILE *file, const struct mountinfo *mount, struct file_server *server)
{
    char line[LINE_BYTES];
    char heading[LINE_BYTES];
    snprintf(heading, sizeof heading, "device %s mounted on ", mount->source);
    while (fgets(line, sizeof line, file) && strncmp(line, heading, strlen(heading)) != 0) {
    }
    while (fgets(line, sizeof line, file) && !matches(line, "?(no )device *")) {
        uint64_t numbers[8];
        const char *name = line + strspn(line, " \t");
        if (scan_after(line, ':', numbers, ARRAY_LENGTH(numbers)) < ARRAY_LENGTH(numbers)) {
            continue;
        }
        if (matches(name, "bytes:*")) {
            add(&server->counts.read_bytes, numbers[4]);
            add(&server->counts.written_bytes, numbers[5]);
        } else if (*name >= 'A' && *name <= 'Z') {
            add_nfs_operation(name, numbers, &server->counts);
        }
    }
}

/* "read_bytes 3 samples [bytes] MIN MAX SUM" */
void lustre_parse_stats(FILE *file, const struct mountinfo *mount, struct file_server *server)
{
    (void)mount;
    add(&server->counts.read_bytes, 0); /* a line appears with its first sample */
    add(&server->counts.written_bytes, 0);
    for (char line[LINE_BYTES]; fgets(line, sizeof line, file);) {
        uint64_t numbers[3];
        if (matches(line, "@(read|write)_bytes *") && scan_after(line, ']', numbers, 3) == 3) {
            add(*line == 'r' ? &server->counts.read_bytes : &server->counts.written_bytes,
                numbers[2]);
        }
    }
}

/* "getattr 12 samples [reqs]" */
void lustre_parse_md_stats(FILE *file, const struct mountinfo *mount, struct file_server *server)
{
    (void)mount;
    add(&server->counts.others, 0);
    for (char line[LINE_BYTES]; fgets(line, sizeof line, file);) {
        uint64_t count;
        if (strstr(line, " samples ") && scan_after(line, ' ', &count, 1)) {
            add(&server->counts.others, count);
        }
    }
}

/* The first histogram's rows: "256: READS % % | WRITES % %". */
void lustre_parse_rpc_stats(FILE *file, const struct mountinfo *mount, struct file_server *server)
{
    (void)mount;
    char line[LINE_BYTES];
    while (fgets(line, sizeof line, file) && !matches(line, "pages per rpc*")) {
    }
    uint64_t reads;
    uint64_t writes;
    while (fgets(line, sizeof line, file) && scan_after(line, ':', &reads, 1) &&
           scan_after(line, '|', &writes, 1)) {
        add(&server->counts.reads, reads);
        add(&server->counts.writes, writes);
    }
}

/* Of several metadata servers, the slowest. */
void lustre_parse_import(FILE *file, const struct mountinfo *mount, struct file_server *server)
{
    (void)mount;
    for (char line[LINE_BYTES]; fgets(line, sizeof line, file);) {
        uint64_t us;
        if (matches(line, "* avg_waittime: * usec*") && scan_after(line, ':', &us, 1) &&
            us < PLAUSIBLE_MAX) {
            server->usual_other_ns = u64_max(amount_sum(0, server->usual_other_ns), us * NS_PER_US);
        }
    }
}

static void parse_file(const char *path, server_parser *parse, const struct mountinfo *mount,
                       struct file_server *server)
{
    FILE *file = fopen(path, "re");
    if (file) {
        parse(file, mount, server);
        fclose(file);
    }
}

/* Later versions move one file after another to debugfs, which a site may or may not open up. */
static void read_lustre(const struct mountinfo *mount, struct file_server *server)
{
    static const char *const roots[] = {"/proc/fs/lustre", "/sys/kernel/debug/lustre"};
    static const struct {
        const char *folder, *rest;
        server_parser *parse;
    } files[] = {{"llite", "*/stats", lustre_parse_stats},
                 {"mdc", "MDT*/md_stats", lustre_parse_md_stats},
                 {"mdc", "MDT*/import", lustre_parse_import},
                 {"osc", "OST*/rpc_stats", lustre_parse_rpc_stats}};
    /* The source is "SERVERS:/NAME", perhaps with a folder after it. */
    const char *name = strstr(mount->source, ":/");
    for (size_t i = 0; name && i < ARRAY_LENGTH(files); i++) {
        size_t count = 0;
        for (size_t root = 0; root < ARRAY_LENGTH(roots) && count == 0; root++) {
            glob_t found =
                sysfs_list(sysfs_path("%s/%s/%.*s-%s", roots[root], files[i].folder,
                                      (int)strcspn(name + 2, "/"), name + 2, files[i].rest)
                               .text);
            for (; count < found.gl_pathc; count++) {
                parse_file(found.gl_pathv[count], files[i].parse, mount, server);
            }
            globfree(&found);
        }
    }
}

bool server_has_counts(const struct mountinfo *mount)
{
    return matches(mount->type, "@(nfs|nfs4|lustre)");
}

bool server_read(const struct mountinfo *mount, struct file_server *server)
{
    memset(&server->counts, 0xff, sizeof server->counts);
    server->usual_other_ns = VALUE_UNKNOWN;
    if (strcmp(mount->type, "lustre") == 0) {
        read_lustre(mount, server);
    } else {
        parse_file("/proc/self/mountstats", nfs_parse, mount, server);
    }
    return server->counts.others != VALUE_UNKNOWN || server->counts.reads != VALUE_UNKNOWN;
}

static uint64_t rise(uint64_t now, uint64_t before)
{
    return now == VALUE_UNKNOWN || now < before ? VALUE_UNKNOWN : now - before;
}

struct server_counts server_counts_since(struct server_counts now, struct server_counts before)
{
#define RISE(member) .member = rise(now.member, before.member)
    return (struct server_counts){RISE(read_bytes), RISE(written_bytes), RISE(reads),
                                  RISE(read_ns),    RISE(writes),        RISE(write_ns),
                                  RISE(others),     RISE(other_ns),      RISE(timeouts)};
}
