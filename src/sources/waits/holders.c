#include "holders.h"

#include "tables.h"
#include "timem/base/array.h"
#include "timem/base/fd.h"
#include "timem/base/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPENINGS_MAX 65536

struct opening {
    const struct job_process *process;
    int fd;
    size_t previous; /* of the same target, counted from 1 */
};

struct listing {
    struct holders *holders;
    const struct job_process *process;
};

static void add_opening(void *context, int fd)
{
    const struct listing *listing = context;
    struct holders *holders = listing->holders;
    char target[PATH_MAX];
    bool has_room =
        holders->opening_count < OPENINGS_MAX &&
        ARRAY_RESERVE(holders->openings, holders->opening_capacity, holders->opening_count + 1);
    ssize_t length = has_room ? readlink(procfs_path(listing->process->pid, "fd/%d", fd).text,
                                         target, sizeof target)
                              : -1;
    struct tally_entry *entry =
        length > 0 ? tally_add_bytes(&holders->targets, target, (size_t)length, 0) : NULL;
    if (entry) {
        holders->openings[holders->opening_count++] =
            (struct opening){listing->process, fd, entry->sum};
        entry->sum = holders->opening_count;
    } else if (!has_room || errno != ENOENT) {
        holders->is_whole = false;
    }
}

static size_t last_opening(struct holders *holders, const char *target)
{
    holders->is_whole |= !holders->is_listed;
    for (size_t i = 0; !holders->is_listed && i < holders->count; i++) {
        int result = fd_list_numbers(procfs_path(holders->processes[i].pid, "fd").text, add_opening,
                                     &(struct listing){holders, holders->processes + i});
        holders->is_whole &= result >= 0 || result == -ENOENT;
    }
    holders->is_listed = true;
    const struct tally_entry *entry = tally_find(&holders->targets, target);
    return entry ? entry->sum : 0;
}

static void set_holder(struct blocker *blocker, const struct job_process *process)
{
    blocker->holder_pid = (uint64_t)process->pid;
    snprintf(blocker->holder_name, sizeof blocker->holder_name, "%s", process->name);
}

typedef bool opening_test(const struct opening *opening, mode_t access);

/* Whether a descriptor is open for `access`. The mode of its link in /proc tells how the file was
 * opened. */
static bool is_open_for(const struct opening *opening, mode_t access)
{
    struct stat link;
    return lstat(procfs_path(opening->process->pid, "fd/%d", opening->fd).text, &link) == 0 &&
           (link.st_mode & access);
}

static bool has_lock(const struct opening *opening, mode_t access)
{
    (void)access;
    char info[512];
    return fd_read_file(procfs_path(opening->process->pid, "fdinfo/%d", opening->fd).text, info,
                        sizeof info) > 0 &&
           strstr(info, "\nlock:");
}

/* Names the youngest holder, as its ancestors mostly just passed the descriptor on; and the waiter
 * only if it is the only one. */
static void find_holders(struct holders *holders, pid_t waiter, const char *target,
                         opening_test *test, mode_t access, struct blocker *blocker)
{
    const struct job_process *last = NULL;
    uint64_t count = 0;
    for (size_t at = last_opening(holders, target); at; at = holders->openings[at - 1].previous) {
        const struct opening *opening = &holders->openings[at - 1];
        if (opening->process != last && test(opening, access)) {
            last = opening->process;
            if (count++ == 0 || blocker->holder_pid == (uint64_t)waiter) {
                set_holder(blocker, last);
            }
        }
    }
    blocker->holders = count > 0 || holders->is_whole ? count : VALUE_UNKNOWN;
}

void holders_find_pipe(struct holders *holders, pid_t waiter, const char *target, mode_t access,
                       struct blocker *blocker)
{
    find_holders(holders, waiter, target, is_open_for, access, blocker);
}

bool holders_name(struct blocker *blocker, pid_t id)
{
    struct procfs_stat stat;
    if (id <= 0 || !procfs_read_stat(id, &stat)) {
        return false;
    }
    blocker->holder_pid = (uint64_t)id;
    snprintf(blocker->holder_name, sizeof blocker->holder_name, "%s", stat.name);
    return true;
}

/* The kernel's list names whoever took the lock, which may since have ended and left it to others
 * with the descriptor, as after `flock 9` in a script. */
void holders_find_lock(struct holders *holders, pid_t waiter, const char *target,
                       struct blocker *blocker)
{
    FILE *locks = fopen("/proc/locks", "re");
    pid_t taker = locks ? tables_find_lock(locks, waiter) : 0;
    if (locks) {
        fclose(locks);
    }
    if (!holders_name(blocker, taker)) {
        find_holders(holders, waiter, target, has_lock, 0, blocker);
        return;
    }
    blocker->holders = 0;
    for (size_t i = 0; i < holders->count; i++) {
        blocker->holders += holders->processes[i].pid == taker;
    }
}

void holders_find_socket(struct holders *holders, pid_t waiter, const char *target,
                         struct blocker *blocker)
{
    static const char *const names[] = {"tcp", "tcp6"};
    uint64_t inode = strtoull(target + strlen("socket:["), NULL, 10);
    uint64_t peer = 0;
    for (size_t i = 0; i < 2 && !*blocker->object; i++) {
        FILE *table = fopen(procfs_path(waiter, "net/%s", names[i]).text, "re");
        if (table) {
            peer = tables_find_socket(table, inode, blocker->object, sizeof blocker->object);
            fclose(table);
        }
    }
    if (peer > 0) {
        char other[64];
        snprintf(other, sizeof other, "socket:[%" PRIu64 "]", peer);
        find_holders(holders, waiter, other, is_open_for, S_IRWXU, blocker);
    }
}

void holders_find_child(const struct holders *holders, pid_t waiter, pid_t child,
                        struct blocker *blocker)
{
    uint64_t count = 0;
    for (size_t i = 0; i < holders->count; i++) {
        const struct job_process *process = &holders->processes[i];
        if (process->parent_pid == waiter && (child == 0 || process->pid == child) &&
            count++ == 0) {
            set_holder(blocker, process);
        }
    }
    blocker->holders = count > 0 ? count : VALUE_UNKNOWN;
}

void holders_forget(struct holders *holders)
{
    tally_free(&holders->targets);
    free(holders->openings);
    *holders = (struct holders){
        .processes = holders->processes, .count = holders->count, .capacity = holders->capacity};
}
