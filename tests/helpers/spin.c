/* Burns CPU time under stacks of known shape. Its arguments are steps, done in order; S is seconds
 * of the thread's CPU time.
 *
 *   first S, second S   main > phase_first or phase_second > middle > burn
 *   thread S            in_thread > burn, in a new thread
 *   child S             in_child > burn, in a forked child
 *   library PATH S      load PATH, call its library_entry, unload it
 *   signal S            raise_signal > ... > in_handler > burn
 *   aligned S           with_aligned_frame > burn, whose frame needs a DWARF expression
 *   deep S              burn, below more stack than a sample holds
 *   clock S             read the clock through the vDSO
 *   generated S         run code that lies in no file
 *   reads S, faults S   keep the kernel busy with read(), or with page faults
 *   delete PATH         say TEXT         hold: read stdin to its end
 *
 * Every process ends itself after two minutes. */
#include "spin.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_LIMIT_S 120
#define BLOCK_BYTES ((size_t)4 << 20)

static double handler_seconds;

static void require(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(2);
    }
}

OWN_FRAME static void middle(double seconds)
{
    burn(seconds);
    NO_TAIL_CALL();
}

OWN_FRAME static void phase_first(double seconds)
{
    middle(seconds);
    NO_TAIL_CALL();
}

OWN_FRAME static void phase_second(double seconds)
{
    middle(seconds);
    NO_TAIL_CALL();
}

OWN_FRAME static void *in_thread(void *seconds)
{
    burn(*(double *)seconds);
    return NULL;
}

static void run_thread(double seconds)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, in_thread, &seconds) == 0, "pthread_create");
    pthread_join(thread, NULL);
}

OWN_FRAME static void in_child(double seconds)
{
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        alarm(TIME_LIMIT_S);
        burn(seconds);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

OWN_FRAME static void call_library(const char *path, double seconds)
{
    void *library = dlopen(path, RTLD_NOW);
    require(library != NULL, path);
    void (*entry)(double) = (void (*)(double))dlsym(library, "library_entry");
    require(entry != NULL, "library_entry");
    entry(seconds);
    dlclose(library);
}

OWN_FRAME static void in_handler(int number)
{
    (void)number;
    burn(handler_seconds);
    NO_TAIL_CALL();
}

OWN_FRAME static void raise_signal(double seconds)
{
    handler_seconds = seconds;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler}, NULL);
    raise(SIGUSR1);
    NO_TAIL_CALL();
}

OWN_FRAME static void with_aligned_frame(double seconds)
{
    _Alignas(256) char aligned[256];
    char *sized = __builtin_alloca(16 + (size_t)seconds);
    __asm__ volatile("" : : "r"(aligned), "r"(sized) : "memory");
    burn(seconds);
    NO_TAIL_CALL();
}

OWN_FRAME static void with_deep_frame(double seconds)
{
    char large[128 * 1024];
    __asm__ volatile("" : : "r"(large) : "memory");
    middle(seconds);
    NO_TAIL_CALL();
}

OWN_FRAME static void read_clock(double seconds)
{
    for (double end = thread_seconds() + seconds; thread_seconds() < end;) {
        for (int i = 0; i < 20000; i++) {
            struct timespec now;
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
        }
    }
}

OWN_FRAME static void run_generated(double seconds)
{
    /* Counts its argument down to zero. */
#if defined(__aarch64__)
    static const unsigned code[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#else
    static const unsigned char code[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#endif
    char *page =
        mmap(NULL, sizeof code, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(page != MAP_FAILED, "mmap");
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    require(mprotect(page, sizeof code, PROT_READ | PROT_EXEC) == 0, "mprotect");
    for (double end = thread_seconds() + seconds; thread_seconds() < end;) {
        ((void (*)(long))page)(1000000);
    }
}

OWN_FRAME static void keep_reading(double seconds)
{
    static char block[BLOCK_BYTES];
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    for (double end = thread_seconds() + seconds; thread_seconds() < end;) {
        require(read(zeros, block, sizeof block) > 0, "/dev/zero");
    }
    close(zeros);
}

OWN_FRAME static void touch_pages(volatile char *block)
{
    for (size_t at = 0; at < BLOCK_BYTES; at += 4096) {
        block[at] = 1;
    }
}

OWN_FRAME static void keep_faulting(double seconds)
{
    for (double end = thread_seconds() + seconds; thread_seconds() < end;) {
        char *block =
            mmap(NULL, BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        require(block != MAP_FAILED, "mmap");
        touch_pages(block);
        munmap(block, BLOCK_BYTES);
    }
}

static void (*find_step(const char *name))(double)
{
    static const struct {
        const char *name;
        void (*run)(double seconds);
    } steps[] = {
        {"first", phase_first},       {"second", phase_second},  {"thread", run_thread},
        {"child", in_child},          {"signal", raise_signal},  {"aligned", with_aligned_frame},
        {"deep", with_deep_frame},    {"clock", read_clock},     {"reads", keep_reading},
        {"generated", run_generated}, {"faults", keep_faulting},
    };
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        if (strcmp(name, steps[i].name) == 0) {
            return steps[i].run;
        }
    }
    fprintf(stderr, "spin: unknown step %s\n", name);
    exit(2);
}

int main(int count, char **words)
{
    alarm(TIME_LIMIT_S);
    for (int at = 1; at < count; at++) {
        const char *step = words[at];
        if (strcmp(step, "hold") == 0) {
            while (getchar() != EOF) {
            }
            continue;
        }
        require(++at < count, step);
        if (strcmp(step, "say") == 0) {
            puts(words[at]);
            fflush(stdout);
        } else if (strcmp(step, "delete") == 0) {
            require(unlink(words[at]) == 0, words[at]);
        } else if (strcmp(step, "library") == 0) {
            require(++at < count, step);
            call_library(words[at - 1], strtod(words[at], NULL));
        } else {
            find_step(step)(strtod(words[at], NULL));
        }
    }
    return 0;
}
