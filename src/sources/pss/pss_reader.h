/* Reads smaps_rollup on a thread of its own, since one read can take seconds. Only pss_reader_stop
 * waits for that thread, and only briefly. */
#ifndef TIMEM_PSS_READER_H
#define TIMEM_PSS_READER_H

#include "pss_bound.h"

#include "timem/sources/proctree.h"

struct pss_result {
    /* -EAGAIN if memory was given up meanwhile: shared pages may then have counted twice. */
    int error;
    struct pss_reading reading;
    uint64_t cost_ns;
};

struct pss_reader;

/* Negative errno. */
int pss_reader_start(struct pss_reader **reader);

/* Hands over the tree's processes, whose RSS is `rss_bytes`. False if an earlier result has not
 * been taken yet, or while a child of vfork would make its parent's memory count twice. */
bool pss_reader_request(struct pss_reader *reader, const struct proctree *tree, uint64_t rss_bytes);

/* Takes the result of the last request. Returns false if it is not ready. */
bool pss_reader_take(struct pss_reader *reader, struct pss_result *result);

/* Ends the thread, or abandons it if a read hangs. A finished result can still be taken. */
void pss_reader_stop(struct pss_reader *reader);
void pss_reader_free(struct pss_reader *reader);

#endif
