/* Who gets a name that a file already has. Running again replaces a recording, as users expect, but
 * another part of the same job is kept, and a file that is no recording is never touched. */
#ifndef TIMEM_WRITE_REPLACEMENT_H
#define TIMEM_WRITE_REPLACEMENT_H

#include "timem/base/draft.h"
#include "timem/base/text.h"

#include <stdbool.h>

/* Start from {0}, and set the first two. */
struct replacement {
    const struct cJSON *header; /* of the new recording; NULL for the sample log of -v 2 */
    bool accepts_other_name;    /* rather than a refusal */
    struct draft replaced;      /* the old file, hidden until it is discarded or put back */
};

/* Publishes `draft`, whose descriptor is `fd`, at `path` or at a free name beside it, which `path`
 * then holds. A warning tells of any file that moved, by its path from `shown_from` on.
 * Returns NULL, or why not. */
const char *replacement_publish(struct replacement *replacement, struct draft *draft, int fd,
                                struct text *path, size_t shown_from);

/* Returns a withdrawn file to `path`, or beside it if another file has taken the name. A failure is
 * warned of, and loses nothing. */
void replacement_put_back(struct draft *withdrawn, const char *path, size_t shown_from);

/* Tells other runs that the file is being written, until `fd` is closed. */
void replacement_mark_in_use(int fd);

#endif
