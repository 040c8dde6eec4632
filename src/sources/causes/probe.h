/* Two questions to /proc that the tree does not ask: what a thread waits for, and which files a
 * process has open. Neither touches a file system of the job's, or allocates. */
#ifndef TIMEM_SOURCES_CAUSES_PROBE_H
#define TIMEM_SOURCES_CAUSES_PROBE_H

#include "timem/sources/proctree.h"

enum wait_kind {
    WAIT_UNKNOWN, /* the thread runs, or cannot be read */
    WAIT_OTHER,
    WAIT_POLL,   /* for several things, of which one may be a TCP socket */
    WAIT_SOCKET, /* for a TCP socket alone */
    WAIT_FILES,  /* to open, list, create or delete */
    WAIT_SYNC
};

struct thread_wait {
    enum wait_kind kind;
    uint64_t timeout_ns; /* of WAIT_SOCKET; UINT64_MAX if the call has none */
};

struct thread_wait probe_wait(const struct thread_view *thread);

/* Of a process's highest descriptors. */
struct open_files {
    uint64_t hash;       /* of the paths; 0 if there are none */
    uint64_t small_hash; /* of those of directories and small files */
    bool has_directory;
};

struct open_files probe_open_files(pid_t pid);

#endif
