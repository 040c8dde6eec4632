#include "snapshot.h"

#include "timem/base/number.h"

#include <string.h>

struct sample_parts sample_split(const struct perf_record *record, bool has_chain)
{
    const uint64_t *word = record->body;
    const uint64_t *end = word + record->size / 8;
    struct sample_parts parts = {0};
    if (has_chain && word < end) {
        parts.chain = word + 1;
        parts.chain_length = u64_min(*word, (uint64_t)(end - parts.chain));
        word = parts.chain + parts.chain_length;
    }
    if (end - word < REGISTER_COUNT + 2 || *word == PERF_SAMPLE_REGS_ABI_NONE) {
        return parts;
    }
    parts.abi = *word;
    parts.registers = word + 1;
    uint64_t reserved = parts.registers[REGISTER_COUNT];
    parts.stack = parts.registers + REGISTER_COUNT + 1;
    /* The kernel always sets aside a whole stack, and says after it how much it filled. */
    size_t left = (size_t)(end - parts.stack);
    parts.stack_bytes =
        reserved / 8 < left ? u64_min(parts.stack[reserved / 8], reserved) : left * 8;
    parts.stack_bytes &= ~(size_t)7;
    return parts;
}

size_t snapshot_fill(struct snapshot *snapshot, const struct sample_parts *parts)
{
    *snapshot = (struct snapshot){.abi = parts->abi, .stack_bytes = parts->stack_bytes};
    for (size_t i = 0; i < parts->chain_length; i++) {
        if (parts->chain[i] < PERF_CONTEXT_MAX && snapshot->kernel_depth < KERNEL_DEPTH_MAX) {
            snapshot->words[snapshot->kernel_depth++] = parts->chain[i];
        }
    }
    if (parts->registers) {
        for (size_t i = 0; i < REGISTER_COUNT; i++) {
            snapshot->registers[REGISTER_OF_SAMPLED(i)] = parts->registers[i];
        }
        memcpy(snapshot->words + snapshot->kernel_depth, parts->stack, parts->stack_bytes);
    }
    return sizeof *snapshot + snapshot->kernel_depth * 8 + snapshot->stack_bytes;
}
