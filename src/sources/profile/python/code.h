/* Python's code objects: their names and lines, read once and kept while they stay the same. */
#ifndef TIMEM_PROFILE_PYTHON_CODE_H
#define TIMEM_PROFILE_PYTHON_CODE_H

#include "lines.h"
#include "remote.h"
#include "timem/base/idmap.h"
#include "timem/base/text.h"

#define CODE_HEAD_BYTES 160

struct python_code {
    uint64_t instructions; /* their address */
    uint64_t instruction_bytes;
    struct line_table lines;
    const char *name;
    const char *file;

    /* The members below are private to code.c. */
    uint64_t address;
    uint64_t round;
    char head[CODE_HEAD_BYTES]; /* as it is in this round */
    char known_head[CODE_HEAD_BYTES];
    struct text data; /* the name, the file and the table; empty until they are read */
};

/* Start from {0}. */
struct python_codes {
    struct idmap by_address;
    size_t bytes;
    uint64_t round;
};

/* Starts a round: the reading of one stack. Codes from earlier rounds may be freed. */
void python_codes_begin(struct python_codes *codes);
void python_codes_free(struct python_codes *codes);

/* Queues a read of the object's head, once in a round. NULL without memory. */
struct python_code *python_codes_request(struct python_codes *codes, struct remote *remote,
                                         const struct python_layout *layout, uint64_t address);

/* Fills in the code once the queued reads are flushed. Returns false if no code object lies at its
 * address. */
bool python_code_complete(struct python_codes *codes, struct python_code *code,
                          struct remote *remote, const struct python_layout *layout);

#endif
