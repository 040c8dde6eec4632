/* Another process's memory, read while it runs. Errors are negative errno values: -EFAULT for
 * an address that is not mapped, -EPERM if the process may not be read, -ESRCH if it is gone. */
#ifndef TIMEM_PROFILE_PYTHON_REMOTE_H
#define TIMEM_PROFILE_PYTHON_REMOTE_H

#include <stdint.h>
#include <string.h>
#include <sys/uio.h>

#define REMOTE_BLOCK_BYTES 2048
#define REMOTE_BLOCKS 4
#define REMOTE_BATCH_MAX 128

int remote_read(pid_t pid, uint64_t address, void *out, size_t size);

/* Reads up to the first address that cannot be read, and returns the number of bytes. */
size_t remote_read_some(pid_t pid, uint64_t address, void *out, size_t size);

/* A reader that saves system calls by caching and by batching. After its first error it does
 * nothing, and reads give zeros. */
struct remote {
    pid_t pid;
    int error;

    uint64_t block_addresses[REMOTE_BLOCKS];
    size_t next_block;
    char blocks[REMOTE_BLOCKS][REMOTE_BLOCK_BYTES];

    struct iovec ours[REMOTE_BATCH_MAX];
    struct iovec theirs[REMOTE_BATCH_MAX];
    size_t queued;
    size_t queued_bytes;
};

void remote_begin(struct remote *remote, pid_t pid);

/* Reads now, as for following pointers. Bytes near an earlier read may come from that read's
 * cache. */
void remote_fetch(struct remote *remote, uint64_t address, void *out, size_t size);
uint64_t remote_word(struct remote *remote, uint64_t address);

/* Queues a read, for addresses that are known together. `out` is filled afresh, by the flush at the
 * latest. */
void remote_queue(struct remote *remote, uint64_t address, void *out, size_t size);
int remote_flush(struct remote *remote);

/* Members of a structure that was read. */
static inline uint64_t word_at(const void *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, (const char *)bytes + offset, sizeof word);
    return word;
}

static inline int32_t int_at(const void *bytes, size_t offset)
{
    int32_t value;
    memcpy(&value, (const char *)bytes + offset, sizeof value);
    return value;
}

#endif
