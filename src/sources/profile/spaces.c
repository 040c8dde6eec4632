#include "spaces.h"

#include "snapshot.h"
#include "timem/base/array.h"
#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* PERF_RECORD_MISC_MMAP_BUILD_ID, which headers before Linux 5.12 lack. */
#define MISC_BUILD_ID (1U << 14)

/* With more processes than this, lost records start a search for the processes whose exit was among
 * them. */
#define SPACES_UNCHECKED_MAX 1024

struct comm_body {
    uint32_t pid, tid;
    char comm[];
};

struct mmap_body {
    uint32_t pid, tid;
    uint64_t start, length, file_offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct {
            uint8_t build_id_size, reserved[3], build_id[BUILD_ID_MAX];
        };
    };
    uint32_t protection, flags;
    char path[];
};

static void clear_mappings(struct space *space)
{
    while (space->count > 0) {
        image_release(space->mappings[--space->count].image);
    }
}

static void free_space(void *item)
{
    struct space *space = item;
    if (space) {
        clear_mappings(space);
        free(space->mappings);
        free(space);
    }
}

void spaces_free(struct spaces *spaces)
{
    idmap_free(&spaces->by_pid, free_space);
}

/* The index of the first mapping that ends after `address`. */
static size_t first_after(const struct space *space, uint64_t address)
{
    size_t low = 0;
    for (size_t high = space->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (space->mappings[middle].end <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const struct mapping *space_mapping(const struct space *space, uint64_t address)
{
    size_t at = first_after(space, address);
    return at < space->count && space->mappings[at].start <= address ? &space->mappings[at] : NULL;
}

/* Unmapping leaves no record, so a new mapping replaces whatever it overlaps. */
static void insert_mapping(struct space *space, struct mapping added)
{
    size_t first = first_after(space, added.start);
    size_t last = first;
    while (last < space->count && space->mappings[last].start < added.end) {
        last++;
    }
    struct mapping pieces[3];
    size_t count = 0;
    if (first < last && space->mappings[first].start < added.start) {
        pieces[count] = space->mappings[first];
        pieces[count++].end = added.start;
    }
    pieces[count++] = added;
    if (first < last && space->mappings[last - 1].end > added.end) {
        const struct mapping *cut = &space->mappings[last - 1];
        pieces[count++] =
            (struct mapping){added.end, cut->end, mapping_file_offset(cut, added.end), cut->image};
    }
    for (size_t i = 0; i < count; i++) {
        image_retain(pieces[i].image);
    }
    for (size_t i = first; i < last; i++) {
        image_release(space->mappings[i].image);
    }
    memmove(space->mappings + first + count, space->mappings + last,
            (space->count - last) * sizeof added);
    memcpy(space->mappings + first, pieces, count * sizeof added);
    space->count = space->count - (last - first) + count;
}

static void add_mapping(struct spaces *spaces, struct space *space, struct mapping mapping,
                        const char *path, const struct file_identity *identity)
{
    /* A 32-bit process has a vDSO that is not ours. */
    if (strcmp(path, "[vdso]") == 0 && mapping.start <= UINT32_MAX) {
        path = "";
    }
    mapping.image = images_acquire(spaces->images, path, identity);
    if (!mapping.image) {
        return;
    }
    if (ARRAY_RESERVE(space->mappings, space->capacity, space->count + 2)) {
        insert_mapping(space, mapping);
    }
    image_release(mapping.image);
}

/* Finds or adds a process's space. A new one counts as incomplete unless the caller sets its
 * `gaps`. */
static struct space *space_of(struct spaces *spaces, uint32_t pid)
{
    struct space *space = idmap_get(&spaces->by_pid, pid);
    if (!space) {
        space = malloc(sizeof *space);
        if (!space || !idmap_put(&spaces->by_pid, pid, space)) {
            free(space);
            return NULL;
        }
        *space = (struct space){.pid = (pid_t)pid, .threads = 1, .gaps = UINT64_MAX};
    }
    return space;
}

static void on_mmap(struct spaces *spaces, const struct perf_record *record)
{
    const struct mmap_body *body = record->body;
    struct file_identity identity = {0};
    if (record->misc & MISC_BUILD_ID) {
        identity.build_id.size = (uint8_t)u64_min(body->build_id_size, BUILD_ID_MAX);
        memcpy(identity.build_id.bytes, body->build_id, identity.build_id.size);
    } else {
        identity.inode = body->inode;
        identity.generation = body->generation;
        identity.mapped_unix_ns = clock_unix_ns() - (clock_boot_ns() - record->boot_ns);
    }
    struct space *space = space_of(spaces, body->pid);
    if (space) {
        struct mapping mapping = {body->start, body->start + body->length, body->file_offset, NULL};
        add_mapping(spaces, space, mapping, body->path, &identity);
    }
}

/* Only an exec names the program; threads rename themselves freely. */
static void on_exec(struct spaces *spaces, const struct comm_body *body, uint64_t boot_ns)
{
    struct space *space = space_of(spaces, body->pid);
    if (space) {
        clear_mappings(space);
        snprintf(space->comm, sizeof space->comm, "%s", body->comm);
        space->threads = 1;
        space->start_ns = boot_ns;
        space->gaps = spaces->gaps;
    }
}

static void on_fork(struct spaces *spaces, const struct task_body *body, uint64_t boot_ns)
{
    struct space *parent = idmap_get(&spaces->by_pid, body->parent_pid);
    if (!parent) {
        return;
    }
    if (body->pid == body->parent_pid) {
        parent->threads++;
        return;
    }
    free_space(idmap_take(&spaces->by_pid, body->pid));
    struct space *child = space_of(spaces, body->pid);
    if (child && ARRAY_RESERVE(child->mappings, child->capacity, parent->count)) {
        memcpy(child->comm, parent->comm, sizeof child->comm);
        child->start_ns = boot_ns;
        child->gaps = parent->gaps;
        for (; child->count < parent->count; child->count++) {
            child->mappings[child->count] = parent->mappings[child->count];
            image_retain(child->mappings[child->count].image);
        }
    }
}

static void on_task_exit(struct spaces *spaces, const struct task_body *body)
{
    struct space *space = idmap_get(&spaces->by_pid, body->pid);
    /* The threads of a process that was already running were not counted. */
    if (space && (space->start_ns ? --space->threads == 0 : body->pid == body->tid)) {
        free_space(idmap_take(&spaces->by_pid, body->pid));
    }
}

static void on_gap(struct spaces *spaces)
{
    spaces->gaps++;
    struct idmap *map = &spaces->by_pid;
    for (size_t i = 0; map->count > SPACES_UNCHECKED_MAX && i < map->capacity; i++) {
        const struct space *space = map->slots[i].value;
        if (space && kill(space->pid, 0) != 0 && errno == ESRCH) {
            free_space(idmap_take(map, map->slots[i].id));
        }
    }
}

void spaces_update(struct spaces *spaces, const struct perf_record *record)
{
    if (record->type == PERF_RECORD_MMAP2) {
        on_mmap(spaces, record);
    } else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC)) {
        on_exec(spaces, record->body, record->boot_ns);
    } else if (record->type == PERF_RECORD_FORK) {
        on_fork(spaces, record->body, record->boot_ns);
    } else if (record->type == PERF_RECORD_EXIT) {
        on_task_exit(spaces, record->body);
    } else if (record->type == PERF_RECORD_LOST) {
        on_gap(spaces);
    }
}

/* "START-END r-xp OFFSET DEVICE INODE   PATH" */
static void add_listed_mapping(struct spaces *spaces, struct space *space, char *line)
{
    struct mapping mapping = {0};
    struct file_identity identity = {0};
    line[strcspn(line, "\n")] = '\0';
    mapping.start = strtoull(line, &line, 16);
    mapping.end = *line == '-' ? strtoull(line + 1, &line, 16) : 0;
    if (mapping.end <= mapping.start || strlen(line) < sizeof " r-xp " || line[3] != 'x') {
        return;
    }
    mapping.file_offset = strtoull(line + strlen(" r-xp "), &line, 16);
    line += strspn(line, " ");
    identity.inode = strtoull(line + strcspn(line, " "), &line, 10);
    add_mapping(spaces, space, mapping, line + strspn(line, " "), &identity);
}

/* After lost records, rereads the process's mappings from /proc. If it has ended, what was known
 * before stays. */
static void reread(struct spaces *spaces, struct space *space)
{
    FILE *maps = fopen(procfs_path(space->pid, "maps").text, "re");
    if (!maps) {
        return;
    }
    char *line = NULL;
    size_t size = 0;
    for (bool is_first = true; getline(&line, &size, maps) > 0; is_first = false) {
        if (is_first) {
            clear_mappings(space);
        }
        add_listed_mapping(spaces, space, line);
    }
    free(line);
    fclose(maps);

    char comm[sizeof space->comm + 1];
    ssize_t length = fd_read_file(procfs_path(space->pid, "comm").text, comm, sizeof comm);
    if (length > 0) {
        comm[length - 1] = '\0';
        memcpy(space->comm, comm, (size_t)length);
    }
}

const struct space *spaces_find(struct spaces *spaces, pid_t pid)
{
    struct space *space = space_of(spaces, (uint32_t)pid);
    if (space && space->gaps != spaces->gaps) {
        space->gaps = spaces->gaps;
        reread(spaces, space);
    }
    return space;
}
