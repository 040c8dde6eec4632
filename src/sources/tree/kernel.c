#include "kernel.h"

#include "reaped_io.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool has_proc(void)
{
    char link[NUMBER_SIZE] = {0};
    uint64_t pid;
    return readlink("/proc/self", link, sizeof link - 1) > 0 && number_parse_u64(link, &pid) &&
           pid == (uint64_t)getpid();
}

static bool counts_io(void)
{
    return access("/proc/self/io", F_OK) == 0;
}

static int open_file(struct file_name file)
{
    struct procfs_path path = file.tid ? procfs_path(file.pid, "task/%d/%s", file.tid, file.name)
                                       : procfs_path(file.pid, "%s", file.name);
    int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static ssize_t read_file(int fd, char *buffer, size_t size, size_t offset)
{
    ssize_t length = pread(fd, buffer, size, (off_t)offset);
    return length < 0 ? -errno : length;
}

static void list(pid_t pid, void (*visit)(void *context, int id), void *context)
{
    fd_list_numbers(pid ? procfs_path(pid, "task").text : "/proc", visit, context);
}

static uint64_t cpu_ns(pid_t pid, enum cpu_clock kind)
{
    return clock_read_ns(clock_of_process(pid, kind));
}

static long compare_memory(pid_t a, pid_t b)
{
    return syscall(SYS_kcmp, a, b, KCMP_VM, 0, 0);
}

static const struct kernel real_kernel = {
    .has_proc = has_proc,
    .counts_io = counts_io,
    .open = open_file,
    .read = read_file,
    .close = close,
    .list = list,
    .now_ns = clock_boot_ns,
    .cpu_ns = cpu_ns,
    .compare_memory = compare_memory,
    .read_reaped_io = reaped_io_read,
};

const struct kernel *tree_kernel = &real_kernel;
