#include "files.h"

#include "timem/base/number.h"

#include <errno.h>
#include <sys/resource.h>

/* The most descriptors that are kept open. Each holds a page of kernel memory, which is charged to
 * the job's cgroup. */
#define KEPT_FDS_MAX 4096
#define FDS_FOR_OTHERS 64

#define READ_BYTES 4096

/* A read shorter than this has the whole file: the kernel gives a long file a page at a time, less
 * the last item that did not fit. */
#define SURELY_ALL_BYTES (READ_BYTES - 64)

void files_init(struct files *files)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    files->spare_fds = u64_min(u64_excess(limit.rlim_cur, FDS_FOR_OTHERS) / 2, KEPT_FDS_MAX);
}

void files_free(struct files *files)
{
    text_free(&files->text);
}

static int read_whole(int fd, struct text *text)
{
    text_truncate(text, 0);
    for (char *end; (end = text_reserve(text, READ_BYTES));) {
        ssize_t size = tree_kernel->read(fd, end, READ_BYTES, text->length);
        if (size < 0) {
            return (int)size;
        }
        end[size] = '\0';
        text->length += (size_t)size;
        if (size < SURELY_ALL_BYTES) {
            return 0;
        }
    }
    return -ENOMEM;
}

static int read_file(struct files *files, int *fd, struct file_name file, bool keep)
{
    if (*fd >= 0) {
        return read_whole(*fd, &files->text);
    }
    int opened = tree_kernel->open(file);
    if (opened < 0) {
        return opened;
    }
    int error = read_whole(opened, &files->text);
    if (keep && files->spare_fds > 0) {
        files->spare_fds--;
        *fd = opened;
    } else {
        tree_kernel->close(opened);
    }
    return error;
}

int files_read(struct files *files, int *fd, struct file_name file, bool keep)
{
    int error = read_file(files, fd, file, keep);
    if (error == -EMFILE || error == -ENFILE || error == -ENOMEM) {
        files->shortage = -error;
    }
    return error;
}

void files_close(struct files *files, int *fd)
{
    if (*fd >= 0) {
        files->spare_fds++;
        tree_kernel->close(*fd);
        *fd = -1;
    }
}

bool files_read_stat(struct files *files, pid_t pid, struct procfs_stat *stat)
{
    int fd = -1;
    return files_read(files, &fd, (struct file_name){pid, 0, "stat"}, false) == 0 &&
           procfs_parse_stat(files->text.data, stat);
}
