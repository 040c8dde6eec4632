#include "generated.h"

#include "perf_map.h"
#include "timem/base/array.h"
#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"
#include "timem/base/tally.h"
#include "timem/model/sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Held stacks are lost if timem is killed, so they wait longer than this only for a process that is
 * known to write its map at exit. */
#define HOLD_NS_MAX (30 * NS_PER_S)
#define HELD_BYTES_MAX ((size_t)64 << 20)
#define AT_EXIT_FLAG "+DumpPerfMapAtExit"
#define ARGUMENT_BYTES_MAX ((size_t)256 << 10)

/* A file's times come from a clock that lags by a tick. */
#define FILE_CLOCK_LAG_NS (20 * NS_PER_MS)

/* A stack that waits for names. It has no padding, and only its used part is stored: the frames,
 * then their addresses. */
struct held_stack {
    char comm[16];
    const char *syscall_name;
    uint16_t in_kernel;
    uint16_t truncated;
    uint16_t depth;
    uint16_t address_count;
    uint64_t words[2 * STACK_DEPTH_MAX];
};

struct held_sample {
    struct sample_origin origin;
    const struct tally_entry *stack;
};

struct process {
    pid_t pid;
    uid_t owner;
    uint64_t since_unix_ns;
    bool writes_at_exit;
    struct perf_map map;

    struct tally stacks;
    struct held_sample *samples;
    size_t count;
    size_t capacity;
    size_t held_bytes;
};

struct generated {
    struct profile *profile;
    struct stack_sink sink;
    struct idmap processes;
    size_t held_bytes;
    uint64_t next_check_ns;
    struct held_stack scratch;
    struct frame *frames[STACK_DEPTH_MAX];
};

struct generated *generated_create(struct profile *profile, struct stack_sink sink)
{
    struct generated *generated = calloc(1, sizeof *generated);
    if (generated) {
        generated->profile = profile;
        generated->sink = sink;
    }
    return generated;
}

static void free_process(void *item)
{
    struct process *process = item;
    perf_map_free(&process->map);
    tally_free(&process->stacks);
    free(process->samples);
    free(process);
}

void generated_destroy(struct generated *generated)
{
    if (generated) {
        idmap_free(&generated->processes, free_process);
        free(generated);
    }
}

static bool has_at_exit_flag(pid_t pid, const char *list)
{
    char *bytes = malloc(ARGUMENT_BYTES_MAX);
    ssize_t size =
        bytes ? fd_read_file(procfs_path(pid, "%s", list).text, bytes, ARGUMENT_BYTES_MAX) : 0;
    bool found = size > 0 && memmem(bytes, (size_t)size, AT_EXIT_FLAG, strlen(AT_EXIT_FLAG));
    free(bytes);
    return found;
}

/* The user who must own the process's perf map. Only root can be measuring another user's
 * process. */
static uid_t owner_of(pid_t pid)
{
    struct stat status;
    return geteuid() == 0 && stat(procfs_path(pid, ".").text, &status) == 0 ? status.st_uid
                                                                            : geteuid();
}

static struct process *process_of(struct generated *generated, pid_t pid, uint64_t start_ns)
{
    struct process *process = idmap_get(&generated->processes, (uint64_t)pid);
    if (process) {
        return process;
    }
    process = calloc(1, sizeof *process);
    if (!process || !idmap_put(&generated->processes, (uint64_t)pid, process)) {
        free(process);
        return NULL;
    }
    process->pid = pid;
    process->owner = owner_of(pid);
    /* An older file was left by an earlier process with this pid. */
    process->since_unix_ns = clock_unix_ns() - (clock_boot_ns() - start_ns) - FILE_CLOCK_LAG_NS;
    process->writes_at_exit = has_at_exit_flag(pid, "cmdline") || has_at_exit_flag(pid, "environ");
    return process;
}

/* Names the frames that the perf map knows, and keeps only the addresses that still lack a name. */
static void name_frames(struct generated *generated, const struct process *process,
                        struct unnamed_stack *unnamed)
{
    struct stack *stack = &unnamed->stack;
    size_t next = 0;
    size_t left = 0;
    for (size_t i = 0; i < stack->depth && next < unnamed->address_count; i++) {
        if (!frame_is_anonymous(stack->frames[i])) {
            continue;
        }
        uint64_t address = unnamed->addresses[next++];
        const char *name = perf_map_find(&process->map, address);
        struct frame *frame =
            name ? profile_frame(generated->profile, name, SHLIB_GENERATED, VALUE_UNKNOWN) : NULL;
        if (frame) {
            stack->frames[i] = frame;
        } else {
            unnamed->addresses[left++] = address;
        }
    }
    unnamed->address_count = left;
}

static bool hold(struct generated *generated, struct process *process,
                 const struct unnamed_stack *unnamed, const struct sample_origin *origin)
{
    const struct stack *stack = &unnamed->stack;
    struct held_stack *held = &generated->scratch;
    memset(held->comm, 0, sizeof held->comm);
    snprintf(held->comm, sizeof held->comm, "%s", stack->comm ? stack->comm : "");
    held->syscall_name = stack->syscall_name;
    held->in_kernel = stack->in_kernel;
    held->truncated = stack->truncated;
    held->depth = (uint16_t)stack->depth;
    held->address_count = (uint16_t)unnamed->address_count;
    memcpy(held->words, stack->frames, stack->depth * 8);
    memcpy(held->words + stack->depth, unnamed->addresses, unnamed->address_count * 8);
    size_t size = offsetof(struct held_stack, words) + (stack->depth + unnamed->address_count) * 8;
    const struct tally_entry *entry = tally_add_bytes(&process->stacks, held, size, 0);
    if (!entry || !ARRAY_RESERVE(process->samples, process->capacity, process->count + 1)) {
        return false;
    }
    process->samples[process->count++] = (struct held_sample){*origin, entry};
    size_t bytes = sizeof *process->samples + (entry->count == 1 ? 2 * sizeof *entry + size : 0);
    process->held_bytes += bytes;
    generated->held_bytes += bytes;
    return true;
}

static void release(struct generated *generated, struct process *process)
{
    if (process->count > 0) {
        perf_map_update(&process->map, process->pid, process->owner, process->since_unix_ns);
    }
    struct held_stack *held = &generated->scratch;
    for (size_t i = 0; i < process->count; i++) {
        const struct held_sample *sample = &process->samples[i];
        memcpy(held, sample->stack->key, sample->stack->key_size);
        memcpy(generated->frames, held->words, (size_t)held->depth * 8);
        struct unnamed_stack unnamed = {
            .stack = {generated->frames, held->depth, held->comm[0] ? held->comm : NULL,
                      held->syscall_name, held->in_kernel, held->truncated},
            .addresses = held->words + held->depth,
            .address_count = held->address_count,
        };
        name_frames(generated, process, &unnamed);
        generated->sink.take(generated->sink.context, &unnamed.stack, &sample->origin);
    }
    tally_free(&process->stacks);
    generated->held_bytes -= process->held_bytes;
    process->count = process->held_bytes = 0;
}

static void release_overdue(struct generated *generated, uint64_t now_ns)
{
    bool is_full = generated->held_bytes > HELD_BYTES_MAX;
    if (generated->held_bytes == 0 || (now_ns < generated->next_check_ns && !is_full)) {
        return;
    }
    generated->next_check_ns = now_ns + NS_PER_S;
    for (size_t i = 0; i < generated->processes.capacity; i++) {
        struct process *process = generated->processes.slots[i].value;
        if (process && process->count > 0 &&
            (is_full || (!process->writes_at_exit &&
                         u64_excess(now_ns, process->samples[0].origin.boot_ns) > HOLD_NS_MAX))) {
            release(generated, process);
        }
    }
}

void generated_add(struct generated *generated, struct unnamed_stack *unnamed,
                   const struct sample_origin *origin)
{
    release_overdue(generated, origin->boot_ns);
    struct process *process = unnamed->address_count > 0 ? process_of(generated, (pid_t)origin->pid,
                                                                      unnamed->process_start_ns)
                                                         : NULL;
    if (process) {
        perf_map_update(&process->map, process->pid, process->owner, process->since_unix_ns);
        name_frames(generated, process, unnamed);
    }
    if (!process || unnamed->address_count == 0 || !hold(generated, process, unnamed, origin)) {
        generated->sink.take(generated->sink.context, &unnamed->stack, origin);
    }
}

void generated_end_process(struct generated *generated, pid_t pid)
{
    struct process *process = idmap_take(&generated->processes, (uint64_t)pid);
    if (process) {
        release(generated, process);
        free_process(process);
    }
}

void generated_end_all(struct generated *generated)
{
    for (size_t i = 0; i < generated->processes.capacity; i++) {
        if (generated->processes.slots[i].value) {
            release(generated, generated->processes.slots[i].value);
        }
    }
}
