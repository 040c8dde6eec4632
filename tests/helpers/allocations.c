/* Preloaded into timem: appends a byte to the file "allocations" for each one that the sampling
 * thread makes. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((constructor)) static void spare_the_job(void)
{
    unsetenv("LD_PRELOAD");
}

static void note_allocation(void)
{
    if (syscall(SYS_gettid) == getpid()) {
        int fd = open("allocations", O_WRONLY | O_APPEND | O_CREAT, 0644);
        syscall(SYS_write, fd, "x", 1);
        close(fd);
    }
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
/* NOLINTEND(bugprone-reserved-identifier) */

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *malloc(size_t size)
{
    note_allocation();
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    note_allocation();
    return __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    note_allocation();
    return __libc_realloc(memory, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
