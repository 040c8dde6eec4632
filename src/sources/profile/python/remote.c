#include "remote.h"

#include "timem/base/number.h"

#include <errno.h>

#define NO_BLOCK 1

static int read_pieces(pid_t pid, const struct iovec *ours, const struct iovec *theirs,
                       size_t count, size_t bytes)
{
    ssize_t got = process_vm_readv(pid, ours, count, theirs, count, 0);
    return got < 0 ? -errno : (size_t)got < bytes ? -EFAULT : 0;
}

int remote_read(pid_t pid, uint64_t address, void *out, size_t size)
{
    return read_pieces(pid, &(struct iovec){out, size}, &(struct iovec){(void *)address, size}, 1,
                       size);
}

size_t remote_read_some(pid_t pid, uint64_t address, void *out, size_t size)
{
    /* process_vm_readv(2) promises no partial copy of one iovec, but in fact copies page by
     * page. */
    ssize_t got = process_vm_readv(pid, &(struct iovec){out, size}, 1,
                                   &(struct iovec){(void *)address, size}, 1, 0);
    return got > 0 ? (size_t)got : 0;
}

void remote_begin(struct remote *remote, pid_t pid)
{
    remote->pid = pid;
    remote->error = 0;
    remote->queued = remote->queued_bytes = 0;
    for (size_t i = 0; i < REMOTE_BLOCKS; i++) {
        remote->block_addresses[i] = NO_BLOCK;
    }
}

static const char *find_block(struct remote *remote, uint64_t address)
{
    for (size_t i = 0; i < REMOTE_BLOCKS; i++) {
        if (remote->block_addresses[i] == address) {
            return remote->blocks[i];
        }
    }
    size_t i = remote->next_block++ % REMOTE_BLOCKS;
    remote->block_addresses[i] = address;
    remote->error = remote_read(remote->pid, address, remote->blocks[i], REMOTE_BLOCK_BYTES);
    return remote->blocks[i];
}

void remote_fetch(struct remote *remote, uint64_t address, void *out, size_t size)
{
    for (size_t done = 0; done < size && !remote->error;) {
        size_t offset = (address + done) % REMOTE_BLOCK_BYTES;
        size_t part = u64_min(size - done, REMOTE_BLOCK_BYTES - offset);
        memcpy((char *)out + done, find_block(remote, address + done - offset) + offset, part);
        done += part;
    }
    if (remote->error) {
        memset(out, 0, size);
    }
}

uint64_t remote_word(struct remote *remote, uint64_t address)
{
    uint64_t word;
    remote_fetch(remote, address, &word, sizeof word);
    return word;
}

void remote_queue(struct remote *remote, uint64_t address, void *out, size_t size)
{
    if (remote->queued == REMOTE_BATCH_MAX) {
        remote_flush(remote);
    }
    remote->ours[remote->queued] = (struct iovec){out, size};
    remote->theirs[remote->queued++] = (struct iovec){(void *)address, size};
    remote->queued_bytes += size;
}

int remote_flush(struct remote *remote)
{
    if (!remote->error && remote->queued > 0) {
        remote->error = read_pieces(remote->pid, remote->ours, remote->theirs, remote->queued,
                                    remote->queued_bytes);
    }
    remote->queued = remote->queued_bytes = 0;
    return remote->error;
}
