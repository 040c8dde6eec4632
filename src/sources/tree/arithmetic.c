#include "arithmetic.h"

#include "timem/base/number.h"

#include <string.h>

/* A usage is nothing but counters, so it can be gone through as an array. */
static uint64_t *counter_at(const struct usage *usage, size_t offset)
{
    return (uint64_t *)((const char *)usage + offset);
}

void usage_add(struct usage *restrict sum, const struct usage *restrict part)
{
#pragma GCC unroll 16
    for (size_t at = 0; at < sizeof *sum; at += sizeof(uint64_t)) {
        *counter_at(sum, at) += *counter_at(part, at);
    }
}

struct usage usage_excess(const struct usage *a, const struct usage *b)
{
    struct usage excess = {0};
    for (size_t at = 0; at < sizeof excess; at += sizeof(uint64_t)) {
        *counter_at(&excess, at) = u64_excess(*counter_at(a, at), *counter_at(b, at));
    }
    return excess;
}

bool usage_is_zero(const struct usage *usage)
{
    return memcmp(usage, &(struct usage){0}, sizeof *usage) == 0;
}

struct procfs_io usage_io(const struct usage *usage)
{
    return (struct procfs_io){
        usage->read_chars,    usage->written_chars,           usage->read_bytes,
        usage->written_bytes, usage->cancelled_written_bytes, usage->read_calls,
        usage->write_calls};
}

void usage_set_io(struct usage *usage, struct procfs_io io)
{
    usage->read_chars = io.read_chars;
    usage->written_chars = io.written_chars;
    usage->read_bytes = io.read_bytes;
    usage->written_bytes = io.written_bytes;
    usage->cancelled_written_bytes = io.cancelled_written_bytes;
    usage->read_calls = io.read_calls;
    usage->write_calls = io.write_calls;
}
