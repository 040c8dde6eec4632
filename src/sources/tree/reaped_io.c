#include "reaped_io.h"

#include "timem/base/fd.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define ATTEMPTS 100

/* Returns the length of the file, which the read adds to our own count; 0 on failure. */
static size_t read_io(const char *path, struct procfs_io *io)
{
    char text[512];
    ssize_t length = fd_read_file(path, text, sizeof text);
    return length > 0 && procfs_parse_io(text, io) ? (size_t)length : 0;
}

static void subtract_other_thread(void *context, int tid)
{
    struct procfs_io *from = context;
    char path[48];
    struct procfs_io io;
    snprintf(path, sizeof path, "/proc/self/task/%d/io", tid);
    if (tid != getpid() && read_io(path, &io)) {
        *from = procfs_io_minus(*from, io);
    }
}

/* The process's figures less those of each thread, at a moment when no other thread moved. */
bool reaped_io_read(struct procfs_io *io)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct procfs_io before = {0};
        struct procfs_io after = {0};
        struct procfs_io whole;
        struct procfs_io own;
        fd_list_numbers("/proc/self/task", subtract_other_thread, &before);
        size_t length = read_io("/proc/self/io", &whole);
        if (!length || !read_io("/proc/thread-self/io", &own)) {
            return false;
        }
        fd_list_numbers("/proc/self/task", subtract_other_thread, &after);
        if (memcmp(&before, &after, sizeof before) == 0) {
            struct procfs_io others = procfs_io_minus((struct procfs_io){0}, before);
            own.read_chars -= length;
            own.read_calls--;
            *io = procfs_io_minus(procfs_io_minus(whole, others), own);
            return true;
        }
    }
    return false;
}
