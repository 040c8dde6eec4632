/* Makes known system calls. Its argument names a scene; see the table at the end. Calls of interest
 * stand between two calls of getppid. It ends itself after two minutes. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TIME_LIMIT_S 120
#define PAGE 65536L
#define MS 1000000L

static char buffer[4096];

static void fence(void)
{
    syscall(SYS_getppid);
}

static void say(const char *line)
{
    puts(line);
    fflush(stdout);
}

static void hold(void)
{
    while (read(STDIN_FILENO, buffer, sizeof buffer) > 0) {
    }
}

static int files(void)
{
    fence();
    long fd = syscall(SYS_openat, AT_FDCWD, "./link", O_RDWR);
    syscall(SYS_write, fd, buffer, 1000L);
    syscall(SYS_pread64, fd, buffer, sizeof buffer, 400L);
    syscall(SYS_writev, fd, (struct iovec[]){{buffer, 3}, {buffer, 4}}, 2L);
    syscall(SYS_lseek, fd, 77L, SEEK_SET);
    syscall(SYS_close, fd);
    syscall(SYS_read, fd, buffer, 1L);
    syscall(SYS_openat, AT_FDCWD, ".//missing", O_RDONLY);
    long folder = syscall(SYS_openat, AT_FDCWD, "/dev", O_RDONLY);
    syscall(SYS_faccessat, folder, "null", F_OK);
    syscall(SYS_faccessat, folder, "/", F_OK);
    syscall(SYS_faccessat, folder, 1L, F_OK);
    fence();
    return 0;
}

static int messages(void)
{
    int pair[2];
    socketpair(AF_UNIX, SOCK_DGRAM, 0, pair);
    struct iovec parts[] = {{buffer, 10}, {buffer, 32}};
    struct mmsghdr batch[] = {{.msg_hdr = {.msg_iov = parts, .msg_iovlen = 1}},
                              {.msg_hdr = {.msg_iov = parts + 1, .msg_iovlen = 1}}};
    fence();
    sendmmsg(pair[0], batch, 2, 0);
    recvmmsg(pair[1], batch, 2, 0, NULL);
    sendto(pair[0], buffer, 100, 0, NULL, 0);
    recvfrom(pair[1], buffer, 30, MSG_TRUNC, NULL, NULL);
    fence();
    return 0;
}

static int memory(void)
{
    int zero = open("/dev/zero", O_RDONLY);
    long end = syscall(SYS_brk, 0L);
    fence();
    char *area = mmap(NULL, 3 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, 0, 0);
    mprotect(area, PAGE, PROT_READ);
    area = mremap(area, 3 * PAGE, 5 * PAGE, MREMAP_MAYMOVE);
    munmap(area, 5 * PAGE);
    area = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, zero, 0);
    syscall(SYS_brk, 0L);
    syscall(SYS_brk, end + 2 * PAGE);
    fence();
    if (fork() == 0) {
        syscall(SYS_brk, end + PAGE);
        _exit(0);
    }
    wait(NULL);
    return area == MAP_FAILED;
}

static int sleeps(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_nsec += 50 * MS;
    deadline.tv_sec += deadline.tv_nsec / (1000 * MS);
    deadline.tv_nsec %= 1000 * MS;
    fence();
    syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
    syscall(SYS_nanosleep, &(struct timespec){0, 20 * MS}, NULL);
    syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){0, 1234}, NULL);
    syscall(SYS_nanosleep, NULL, NULL);
    fence();
    return 0;
}

static int polling(void)
{
    int ends[2];
    if (pipe(ends) != 0) {
        return 1;
    }
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    fence();
    int epoll = epoll_create1(0);
    epoll_ctl(epoll, EPOLL_CTL_ADD, ends[1], &event);
    epoll_ctl(epoll, EPOLL_CTL_MOD, ends[1], &(struct epoll_event){.events = EPOLLOUT});
    epoll_pwait(epoll, &event, 1, -1, NULL);
    epoll_ctl(epoll, EPOLL_CTL_DEL, ends[1], NULL);
    epoll_ctl(epoll, 77, ends[1], &(struct epoll_event){.events = EPOLLIN});
    fence();
    return 0;
}

static void ignore(int signal)
{
    (void)signal;
}

static int interrupted(void)
{
    sigset_t none;
    sigset_t one;
    sigemptyset(&none);
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    sigprocmask(SIG_BLOCK, &one, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL);
    raise(SIGUSR1);
    fence();
    sigsuspend(&none);
    fence();
    return errno != EINTR;
}

static int renamed(void)
{
    fence();
    prctl(PR_SET_NAME, "a\"b,\n\xff'c");
    fence();
    return 0;
}

static int hidden(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    return files();
}

static int unknown(void)
{
    fence();
    syscall(1000);
    syscall(123456);
#ifdef __x86_64__
    /* getpid by its 32-bit number, which is writev's for 64 bits. */
    long result = 20;
    __asm__ volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
#endif
    fence();
    return 0;
}

static void *wait_on_futex(void *unused)
{
    static int word;
    for (;;) {
        syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
    }
    return unused;
}

static void *replace_program(void *unused)
{
    execlp("work", "work", "say", "replaced", "exit", "7", NULL);
    return unused;
}

static int thread_exec(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, wait_on_futex, NULL);
    pthread_create(&thread, NULL, replace_program, NULL);
    pthread_join(thread, NULL);
    return 1;
}

/* Three threads in futex and one in read; after a line of input, that one is in ppoll. */
static int blocked(void)
{
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, wait_on_futex, NULL);
    }
    if (read(STDIN_FILENO, buffer, sizeof buffer) > 0) {
        syscall(SYS_ppoll, (int[]){STDIN_FILENO, 0}, 1L, NULL, NULL, 0L);
    }
    return 0;
}

/* Says whether anything broke it out of epoll_wait before input came. */
static int patient(void)
{
    int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(epoll, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    say(epoll_wait(epoll, &event, 1, -1) == 1 ? "undisturbed" : "interrupted");
    return 0;
}

/* Says whether a read with a time limit lasted until its byte came. A thread sends that once our
 * input ends. */
static void *send_after_input(void *socket)
{
    bool sent = read(STDIN_FILENO, buffer, 1) == 0 && write(*(int *)socket, "", 1) == 1;
    return sent ? socket : NULL;
}

static int timed_read(void)
{
    static int ends[2];
    pthread_t thread;
    struct timeval limit = {.tv_sec = TIME_LIMIT_S};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    pthread_create(&thread, NULL, send_after_input, &ends[1]);
    say("ready");
    say(read(ends[0], &(char){0}, 1) == 1 ? "undisturbed" : "interrupted");
    return 0;
}

/* Says whether a write to a full pipe was whole. A thread empties the pipe once our input ends. */
static void *empty_after_input(void *pipe)
{
    for (int from = STDIN_FILENO; read(from, buffer, sizeof buffer) >= 0;) {
        from = *(int *)pipe;
    }
    return NULL;
}

static int long_write(void)
{
    static int ends[2];
    static char block[64 * PAGE];
    pthread_t thread;
    if (pipe(ends) != 0 || pthread_create(&thread, NULL, empty_after_input, &ends[0]) != 0) {
        return 1;
    }
    say("ready");
    say(write(ends[1], block, sizeof block) == sizeof block ? "undisturbed" : "interrupted");
    return 0;
}

/* Says whether any of many short waits was cut before input came. */
static void *wait_often(void *interrupted)
{
    int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(epoll, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    int ready;
    while ((ready = epoll_wait(epoll, &event, 1, 1)) == 0) {
    }
    return ready < 0 ? interrupted : NULL;
}

static int restless(void)
{
    pthread_t threads[32];
    const size_t count = sizeof threads / sizeof *threads;
    for (size_t i = 0; i < count; i++) {
        pthread_create(&threads[i], NULL, wait_often, buffer);
    }
    say("ready");
    bool interrupted = false;
    for (size_t i = 0; i < count; i++) {
        void *result;
        pthread_join(threads[i], &result);
        interrupted |= result != NULL;
    }
    say(interrupted ? "interrupted" : "undisturbed");
    return 0;
}

/* Makes calls until a signal comes, then says so. */
static volatile sig_atomic_t signalled;

static void note_signal(int signal)
{
    signalled = signal;
}

static void *call_until_signalled(void *unused)
{
    while (!signalled) {
        fence();
    }
    return unused;
}

static int storm(void)
{
    sigaction(SIGRTMAX - 1, &(struct sigaction){.sa_handler = note_signal}, NULL);
    pthread_t threads[8];
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++) {
        pthread_create(&threads[i], NULL, call_until_signalled, NULL);
    }
    say("ready");
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++) {
        pthread_join(threads[i], NULL);
    }
    say("signalled");
    hold();
    return 0;
}

static const struct {
    const char *name;
    int (*play)(void);
} scenes[] = {
    {"files", files},       {"messages", messages},       {"memory", memory},
    {"sleeps", sleeps},     {"polling", polling},         {"interrupted", interrupted},
    {"renamed", renamed},   {"hidden", hidden},           {"unknown", unknown},
    {"blocked", blocked},   {"thread-exec", thread_exec}, {"patient", patient},
    {"storm", storm},       {"timed-read", timed_read},   {"long-write", long_write},
    {"restless", restless},
};

int main(int argc, char **argv)
{
    alarm(TIME_LIMIT_S);
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            return scenes[i].play();
        }
    }
    fputs("calls: no such scene\n", stderr);
    return 2;
}
