#include "positions.h"

#include "timem/base/array.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"
#include "timem/model/amount.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* A longer path is cut, so that its event stays small. */
#define PATH_BYTES 1024

/* Less than this is not worth a guess. */
#define POSSIBLE_MIN_BYTES (64 << 10)

enum {
    READ,
    WRITTEN
};

struct move {
    char *path;
    const struct mount *mount;
    int access; /* O_RDONLY, O_WRONLY or O_RDWR */
    bool never_moved;
    uint64_t bytes;
};

struct look {
    struct positions *positions;
    pid_t pid;
    bool has_history; /* a new descriptor's position is the job's doing */
    size_t descriptors;
    size_t count;
    struct move moves[DESCRIPTORS_MAX];
};

/* How far the position has moved. A step back is taken for a new pass from the start. */
static uint64_t advance(struct positions *positions, struct cursor now, bool counts_from_zero)
{
    size_t count = u64_min(positions->cursors_made, ARRAY_LENGTH(positions->cursors));
    struct cursor *own = NULL;
    bool is_shared = false; /* as after dup or fork, and counted already */
    for (struct cursor *each = positions->cursors; each < positions->cursors + count; each++) {
        if (each->file == now.file) {
            own = each->owner == now.owner ? each : own;
            is_shared |= each->position == now.position;
        }
    }
    uint64_t from = own ? own->position : counts_from_zero ? 0 : now.position;
    own = own ? own
              : &positions->cursors[positions->cursors_made++ % ARRAY_LENGTH(positions->cursors)];
    *own = now;
    return is_shared ? 0 : now.position - (now.position >= from ? from : 0);
}

static void add_descriptor(void *context, int fd)
{
    struct look *look = context;
    char path[PATH_BYTES];
    char info[256];
    struct cursor cursor = {.owner = fd <= 2 ? 0 : (uint64_t)look->pid << 32 | (uint64_t)fd};
    uint64_t mount_id;
    uint64_t inode = 0;
    const char *flags_line;
    if (look->descriptors++ >= DESCRIPTORS_MAX ||
        fd_read_link(procfs_path(look->pid, "fd/%d", fd).text, path, sizeof path) <= 0 ||
        fnmatch("/!(proc/*|sys/*|dev/@(null|zero|*random|tty*|pts/*|nvidia*|infiniband/*))", path,
                FNM_EXTMATCH) != 0 ||
        fd_read_file(procfs_path(look->pid, "fdinfo/%d", fd).text, info, sizeof info) <= 0 ||
        !fd_find_value(info, "pos:", &cursor.position) ||
        !fd_find_value(info, "mnt_id:", &mount_id) || !(flags_line = strstr(info, "flags:"))) {
        return;
    }
    struct mount *mount = mounts_find(&look->positions->mounts, look->pid, mount_id);
    if (mount) {
        mounts_use(&look->positions->mounts, mount);
    }
    unsigned long flags = strtoul(flags_line + strlen("flags:"), NULL, 8);
    if (flags & (O_DIRECTORY | O_PATH)) {
        return;
    }
    /* A temporary file keeps its row when it is unlinked. */
    if (text_has_suffix(path, " (deleted)")) {
        path[strlen(path) - strlen(" (deleted)")] = '\0';
    }
    fd_find_value(info, "ino:", &inode);
    cursor.file = tally_hash(path, strlen(path)) + 4 * inode + (flags & O_ACCMODE);
    size_t cursors_made = look->positions->cursors_made;
    struct move move = {
        .path = strdup(path),
        .mount = mount,
        .access = (int)(flags & O_ACCMODE),
        .bytes = advance(look->positions, cursor, look->has_history && !(flags & O_APPEND))};
    /* A file that was just opened is at 0 too, and did not take the I/O before that. */
    move.never_moved =
        cursor.position == 0 && fd > 2 && look->positions->cursors_made == cursors_made;
    if (move.path) {
        look->moves[look->count++] = move;
    }
}

/* Moves of a known direction come first. So do short ones, as a long one may be a seek. */
static int by_certainty(const void *left, const void *right)
{
    const struct move *a = left;
    const struct move *b = right;
    int by_access = COMPARE(a->access == O_RDWR, b->access == O_RDWR);
    return by_access ? by_access : COMPARE(a->bytes, b->bytes);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return u64_max(a, b) - u64_min(a, b);
}

static void credit(struct positions *positions, const struct move *move, struct file_io more)
{
    struct file_io blank = {move->path, move->mount ? move->mount->info.point : NULL,
                            move->mount ? move->mount->info.type : NULL,
                            .possible_bytes = VALUE_UNKNOWN};
    struct file_io *row = row_list_get(&positions->traced, &file_io_type, &blank);
    if (row) {
        row_add(&file_io_type, row, &more);
    }
}

/* No file gets more than is left of what the process read and wrote. */
static void share_out(struct look *look, uint64_t left[2], bool is_own_io)
{
    qsort(look->moves, look->count, sizeof *look->moves, by_certainty);
    const struct move *end = look->moves + look->count;
    for (const struct move *move = look->moves; move < end; move++) {
        bool is_write = move->access == O_RDWR ? distance(left[WRITTEN], move->bytes) <=
                                                     distance(left[READ], move->bytes)
                                               : move->access == O_WRONLY;
        uint64_t bytes = u64_min(move->bytes, left[is_write]);
        left[is_write] -= bytes;
        if (bytes > 0) {
            credit(look->positions, move,
                   (struct file_io){.read_bytes = is_write ? 0 : bytes,
                                    .written_bytes = is_write ? bytes : 0,
                                    .possible_bytes = VALUE_UNKNOWN});
        }
    }
    for (const struct move *move = look->moves; is_own_io && move < end; move++) {
        uint64_t possible = (move->access == O_WRONLY ? 0 : left[READ]) +
                            (move->access == O_RDONLY ? 0 : left[WRITTEN]);
        if (move->never_moved && possible >= POSSIBLE_MIN_BYTES) {
            credit(look->positions, move, (struct file_io){.possible_bytes = possible});
        }
    }
}

static bool read_io(pid_t pid, struct procfs_io *io)
{
    char text[512];
    return fd_read_file(procfs_path(pid, "io").text, text, sizeof text) > 0 &&
           procfs_parse_io(text, io);
}

void positions_look(struct positions *positions, struct io_process *process)
{
    pid_t pid = process->pid;
    /* The process goes on meanwhile, so its counts are read on both sides of the positions. */
    struct procfs_io before;
    struct procfs_io after;
    struct look look = {.positions = positions, .pid = pid, .has_history = process->has_counts};
    if (!read_io(pid, &before)) {
        return;
    }
    fd_list_numbers(procfs_path(pid, "fd").text, add_descriptor, &look);
    if (process->has_counts && look.count > 0 && read_io(pid, &after)) {
        share_out(&look,
                  (uint64_t[]){u64_excess(after.read_chars, process->chars[READ]),
                               u64_excess(after.written_chars, process->chars[WRITTEN])},
                  !process->has_reaped);
    }
    process->has_counts = true;
    process->chars[READ] = before.read_chars;
    process->chars[WRITTEN] = before.written_chars;
    for (size_t i = 0; i < look.count; i++) {
        free(look.moves[i].path);
    }

    /* Files that are open only briefly are most often in the working folder. */
    char folder[PATH_BYTES];
    struct mount *mount = fd_read_link(procfs_path(pid, "cwd").text, folder, sizeof folder) > 0
                              ? mounts_find_path(&positions->mounts, pid, folder)
                              : NULL;
    if (mount) {
        mounts_use(&positions->mounts, mount);
    }
}

void positions_free(struct positions *positions)
{
    mounts_free(&positions->mounts);
    row_list_free(&positions->traced, &file_io_type);
}
