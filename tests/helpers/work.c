/* A workload of known size. Its arguments are steps, done in order:
 *
 *   burn S      use S seconds of this thread's CPU time    sleep S     sleep
 *   touch MIB   map and touch memory                       free        unmap the last of it
 *   write MIB   write to /dev/null                         read MIB    read from /dev/zero
 *   churn N     map, touch and unmap 64 KiB, N times       naps N      sleep 0.1 ms, N times
 *   say TEXT    print a line                               hold        read stdin to its end
 *   spin N      N million dependent multiplications        busy        spin until stdin ends
 *   wait        reap children and join threads             exit N      end the process
 *   autoreap    ignore SIGCHLD                             nocldwait   the same, by SA_NOCLDWAIT
 *   private     become non-dumpable                        leave       end this thread only
 *   share MIB   touch new shared memory                    sysv MIB    the same, from System V
 *   huge MIB    the same, in reserved huge pages           thp MIB     touch, asking for huge pages
 *   map FILE    map a file and read it                     again       map the last once more
 *   copy        write to all of the last again             lazy        give it back with MADV_FREE
 *   tables MIB  fill page tables, and no pages             stash MIB   fill a tmpfs file, unmapped
 *   fork N [ STEPS ]      start N children                 threads N [ STEPS ]   start N threads
 *   serial N [ STEPS ]    N children, one after another    vfork [ STEPS ]       share our memory
 *
 * Every process ends itself after two minutes. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define TIME_LIMIT_S 120
#define THREADS_MAX 8192
#define STACK_BYTES ((size_t)256 * 1024)

static pthread_t threads[THREADS_MAX];
static size_t thread_count;
static _Thread_local char *memory;
static _Thread_local size_t memory_size;

static void run_steps(char **step);

static void require(bool condition, const char *what)
{
    if (!condition) {
        perror(what);
        _exit(99);
    }
}

static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void burn(double seconds)
{
    for (double end = thread_seconds() + seconds; thread_seconds() < end;) {
        for (volatile int i = 0; i < 50000; i++) {
        }
    }
}

static void spin(double millions)
{
    static volatile unsigned long seed = 1;
    unsigned long value = seed;
    for (long left = (long)(millions * 1e6); left > 0; left--) {
        value = value * value + 1;
    }
    seed = value;
}

static void nap(double seconds)
{
    struct timespec left = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    while (nanosleep(&left, &left) != 0) {
    }
}

static void write_pages(void)
{
    for (size_t at = 0; at < memory_size; at += 4096) {
        memory[at] = 1;
    }
}

static void read_pages(size_t stride)
{
    for (size_t at = 0; at < memory_size; at += stride) {
        (void)((volatile char *)memory)[at];
    }
}

static void map(size_t size, int flags, int fd)
{
    memory_size = size;
    memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
    require(memory != MAP_FAILED, "mmap");
}

/* The same on machines that hand out huge pages unasked. */
static void touch(size_t size)
{
    map(size, MAP_PRIVATE, -1);
    if (size > MIB) {
        madvise(memory, size, MADV_NOHUGEPAGE);
    }
    write_pages();
}

/* False for a step of another kind. */
static bool run_memory_step(const char *name, const char *word)
{
    size_t size = (size_t)(strtod(word, NULL) * MIB);
    if (strcmp(name, "touch") == 0) {
        touch(size);
    } else if (strcmp(name, "share") == 0 || strcmp(name, "huge") == 0) {
        map(size, MAP_SHARED | (*name == 'h' ? MAP_HUGETLB : 0), -1);
        write_pages();
    } else if (strcmp(name, "thp") == 0) {
        map(size, MAP_PRIVATE, -1);
        madvise(memory, size, MADV_HUGEPAGE);
        write_pages();
    } else if (strcmp(name, "sysv") == 0) {
        int id = shmget(IPC_PRIVATE, size, 0600);
        memory = shmat(id, NULL, 0);
        memory_size = size;
        require(shmctl(id, IPC_RMID, NULL) == 0 && memory != MAP_FAILED, "shmat");
        write_pages();
    } else if (strcmp(name, "map") == 0) {
        int fd = open(word, O_RDWR);
        map((size_t)lseek(fd, 0, SEEK_END), MAP_SHARED, fd);
        read_pages(4096);
    } else if (strcmp(name, "tables") == 0) {
        /* A table of 4 KiB covers 2 MiB, and reading maps only the page of zeros. */
        map(size * 512, MAP_PRIVATE | MAP_NORESERVE, -1);
        madvise(memory, memory_size, MADV_NOHUGEPAGE);
        read_pages(2 * MIB);
    } else if (strcmp(name, "stash") == 0) {
        require(posix_fallocate(memfd_create("stash", 0), 0, (off_t)size) == 0, "fallocate");
    } else {
        return false;
    }
    return true;
}

static void transfer(bool writing, double mib)
{
    static char block[MIB / 16];
    int fd = writing ? open("/dev/null", O_WRONLY) : open("/dev/zero", O_RDONLY);
    for (long left = (long)(mib * 16); left > 0; left--) {
        ssize_t moved = writing ? write(fd, block, sizeof block) : read(fd, block, sizeof block);
        require(moved == sizeof block, "transfer");
    }
    close(fd);
}

static void *thread_body(void *steps)
{
    run_steps(steps);
    return NULL;
}

static int vfork_body(void *steps)
{
    run_steps(steps);
    return 0;
}

static void start(const char *how, char **steps)
{
    if (strcmp(how, "threads") == 0) {
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, STACK_BYTES);
        require(thread_count < THREADS_MAX &&
                    pthread_create(&threads[thread_count++], &attributes, thread_body, steps) == 0,
                "pthread_create");
        return;
    }
    if (strcmp(how, "vfork") == 0) {
        static _Alignas(16) char stack[STACK_BYTES];
        require(clone(vfork_body, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, steps) >
                    0,
                "clone");
        return;
    }
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        alarm(TIME_LIMIT_S);
        thread_count = 0;
        run_steps(steps);
        _exit(0);
    }
    if (strcmp(how, "serial") == 0) {
        waitpid(child, NULL, 0);
    }
}

static char **after_block(char **step)
{
    for (int depth = 0; *step; step++) {
        depth += (strcmp(*step, "[") == 0) - (strcmp(*step, "]") == 0);
        if (depth == 0) {
            return step + 1;
        }
    }
    return step;
}

static bool run_plain_step(const char *name)
{
    if (strcmp(name, "free") == 0) {
        munmap(memory, memory_size);
    } else if (strcmp(name, "copy") == 0) {
        write_pages();
    } else if (strcmp(name, "lazy") == 0) {
        require(madvise(memory, memory_size, MADV_FREE) == 0, "madvise");
    } else if (strcmp(name, "again") == 0) {
        memory = mremap(memory, 0, memory_size, MREMAP_MAYMOVE);
        require(memory != MAP_FAILED, "mremap");
        read_pages(4096);
    } else if (strcmp(name, "hold") == 0) {
        for (char byte; read(STDIN_FILENO, &byte, 1) > 0;) {
        }
    } else if (strcmp(name, "busy") == 0) {
        while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0) {
            spin(1);
        }
    } else if (strcmp(name, "wait") == 0) {
        while (thread_count > 0) {
            pthread_join(threads[--thread_count], NULL);
        }
        while (wait(NULL) > 0) {
        }
    } else if (strcmp(name, "autoreap") == 0) {
        signal(SIGCHLD, SIG_IGN);
    } else if (strcmp(name, "nocldwait") == 0) {
        sigaction(SIGCHLD, &(struct sigaction){.sa_flags = SA_NOCLDWAIT}, NULL);
    } else if (strcmp(name, "private") == 0) {
        prctl(PR_SET_DUMPABLE, 0);
    } else if (strcmp(name, "leave") == 0) {
        pthread_exit(NULL);
    } else {
        return false;
    }
    return true;
}

static void run_valued_step(const char *name, const char *word)
{
    double value = strtod(word, NULL);
    if (strcmp(name, "burn") == 0) {
        burn(value);
    } else if (strcmp(name, "spin") == 0) {
        spin(value);
    } else if (strcmp(name, "sleep") == 0) {
        nap(value);
    } else if (strcmp(name, "write") == 0 || strcmp(name, "read") == 0) {
        transfer(*name == 'w', value);
    } else if (strcmp(name, "churn") == 0) {
        for (long left = (long)value; left > 0; left--) {
            touch(MIB / 16);
            munmap(memory, memory_size);
        }
    } else if (strcmp(name, "naps") == 0) {
        for (long left = (long)value; left > 0; left--) {
            nap(1e-4);
        }
    } else if (strcmp(name, "say") == 0) {
        dprintf(STDOUT_FILENO, "%s\n", word);
    } else if (!run_memory_step(name, word)) {
        require(strcmp(name, "exit") == 0, name);
        _exit((int)value);
    }
}

static void run_steps(char **step)
{
    while (*step && strcmp(*step, "]") != 0) {
        const char *name = *step++;
        if (run_plain_step(name)) {
            continue;
        }
        if (!*step) {
            fprintf(stderr, "%s needs a value\n", name);
            _exit(99);
        }
        const char *word = strcmp(name, "vfork") == 0 ? "1" : *step++;
        if (*step && strcmp(*step, "[") == 0) {
            for (long left = strtol(word, NULL, 10); left > 0; left--) {
                start(name, step + 1);
            }
            step = after_block(step);
        } else {
            run_valued_step(name, word);
        }
    }
}

int main(int argc, char **argv)
{
    (void)argc;
    alarm(TIME_LIMIT_S);
    run_steps(argv + 1);
    _exit(0);
}
