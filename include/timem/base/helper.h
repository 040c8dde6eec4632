/* A process of timem's own, which the tree, the reaper and the totals ignore.
 *
 * It is the child of a thread that does nothing else. The job's processes are the children of the
 * first thread, which finds them in its own `children` file and waits with __WNOTHREAD. A helper
 * dies with timem, however that ends. These functions are for the sampling thread. */
#ifndef TIMEM_HELPER_H
#define TIMEM_HELPER_H

#include <stdbool.h>
#include <sys/types.h>

struct helper;

/* The idle helpers of the signal relay. Nothing in their /proc folders can be read but `stat`. */
#define HELPER_WITNESS "signal-witness"
#define HELPER_WAKER "signal-waker"

/* Forks, and runs `body` in the new process, which is in the job's process group, blocks the
 * signals that timem does and has no descriptor but `socket`. It must leave no children. Its `name`
 * has up to 15 bytes, without "timem", so that `pkill timem` passes it by. NULL on failure. */
struct helper *helper_start(const char *name, void (*body)(int socket, void *argument),
                            void *argument);

/* Kills and reaps the helper, which may be NULL. A helper that ended by itself stays a zombie until
 * this call. */
void helper_stop(struct helper *helper);

pid_t helper_pid(const struct helper *helper);

/* Our end of a SOCK_SEQPACKET pair, on which a read gives 0 once the helper has ended. */
int helper_socket(const struct helper *helper);

/* Whether `pid` is a helper. Code needs this if it finds processes other than through the first
 * thread's children. */
bool helper_is_own(pid_t pid);

/* Whether a process's name is one of those above. A job that runs timem has such processes. */
bool helper_is_of_relay(const char *name);

#endif
