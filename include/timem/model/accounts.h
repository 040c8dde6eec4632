/* What each program used. The recorder and the readers both
 * count with this. Start from {0}. */
#ifndef TIMEM_ACCOUNTS_H
#define TIMEM_ACCOUNTS_H

#include "timem/base/tally.h"
#include "timem/model/records.h"

#define PROGRAM_NAME_SIZE 16
#define PROGRAMS_MAX 4096

enum io_kind {
    IO_READ_CHARS,
    IO_WRITTEN_CHARS,
    IO_READ_BYTES,
    IO_WRITTEN_BYTES,
    IO_KINDS
};

/* What samples saw of a program: `peak` since its last event, the rest in the latest sample. */
struct presence {
    uint64_t peak_rss_bytes;
    uint64_t rss_bytes;
    uint64_t processes;
};

/* What the program's events have reported so far. */
struct announced {
    uint64_t t_ns;
    uint64_t cpu_ns;
    uint64_t wall_ns;
    uint64_t io[IO_KINDS];
    struct presence presence;
};

/* Memory and I/O are VALUE_UNKNOWN until a sample has seen them. */
struct account {
    const char *name; /* NULL for `other` */
    uint64_t runs;
    uint64_t cpu_ns;
    uint64_t wall_ns; /* during which any of its processes ran, up to `wall_until_ns` */
    uint64_t wall_until_ns;
    uint64_t running;
    uint64_t peak_rss_bytes;
    uint64_t io[IO_KINDS];
    uint64_t rss_at_peak_bytes;
    uint64_t processes_at_peak;
    struct presence presence;
    struct announced announced;
};

struct accounts {
    struct tally by_name;
    struct account other; /* programs without a name, and those past PROGRAMS_MAX */
    bool has_wall;        /* whether the summary gets `wall_ns` */
};

/* Finds or creates the program's account, whose address never changes. Gives `other` for an empty
 * name, a full table or a lack of memory. */
struct account *accounts_get(struct accounts *accounts, const char *name);

/* A process starts or stops running this program. Times may come a little out of order. */
void account_enter(struct account *account, uint64_t t_ns);
void account_leave(struct account *account, uint64_t t_ns);
void account_advance(struct account *account, uint64_t t_ns);

void account_raise_peak(struct account *account, uint64_t rss_bytes);

void accounts_free(struct accounts *accounts);

#endif
