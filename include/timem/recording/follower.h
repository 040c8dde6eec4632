/* Reads a recording as it grows, each byte once. It holds no descriptor between two looks: so any
 * number of files can be followed, and NFS, which checks its cache when a file is opened, shows
 * what is new. Nothing here logs. */
#ifndef TIMEM_FOLLOWER_H
#define TIMEM_FOLLOWER_H

#include "timem/recording/reader.h"

enum follow_state {
    FOLLOW_WAITING, /* for the header */
    FOLLOW_OPEN,
    FOLLOW_ENDED,
    FOLLOW_FOREIGN, /* it is no recording */
    FOLLOW_FAILED   /* it is damaged, or cannot be read */
};

/* Told of what a look finds. */
struct follow_listener {
    /* Before the first record, and again if another recording takes the file's place. The header
     * and the layout last until the recording has ended. */
    void (*begin)(void *context, const cJSON *header, const struct layout *layout);
    void (*add)(void *context, const struct record *record);
    void (*forget)(void *context);
    void *context;
};

struct follower;

/* Borrows the path. NULL without memory. */
struct follower *follower_create(const char *path, struct follow_listener listener);
void follower_destroy(struct follower *follower);

/* Lets a first look pass over the records that are older than this, but for the last mark. The
 * summary still covers them. */
void follower_keep_only_recent(struct follower *follower, uint64_t recent_ns);

/* Saves memory: the parts of its header that equal those of `model` are borrowed from it. */
void follower_share_header(struct follower *follower, const cJSON *model);

/* Delivers the whole records that are new. True if the file has changed since the last look. */
bool follower_look(struct follower *follower);

enum follow_state follower_state(const struct follower *follower);

/* What the last look could not get past, or "". A later look may yet succeed. */
const char *follower_problem(const struct follower *follower);

/* The file's time of change, by its file system's clock. */
uint64_t follower_changed_unix_ns(const struct follower *follower);

/* Once it has begun: new records, as run_records_load would give them for the bytes so far. The
 * header must be deleted before the next look. */
cJSON *follower_create_header(const struct follower *follower);
cJSON *follower_create_summary(const struct follower *follower);

#endif
