#include "display.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/wording.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* TAKE switches to the alternate screen, hides the cursor and turns wrapping off. */
#define TAKE "\033[?1049h\033[?25l\033[?7l"
#define GIVE_BACK "\033[?7h\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"

#define HEIGHT_DEFAULT 24
#define WIDTH_MIN 20

static const int handled[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGCONT, SIGWINCH};

static struct termios saved_modes;
static volatile sig_atomic_t is_taken;
static volatile sig_atomic_t reads_keys;
static volatile sig_atomic_t is_stale;

static void give_back(void)
{
    if (reads_keys) {
        tcsetattr(STDIN_FILENO, TCSANOW, &saved_modes);
    }
    if (is_taken) {
        fd_write_all(STDOUT_FILENO, GIVE_BACK, strlen(GIVE_BACK));
    }
    is_taken = reads_keys = false;
}

static sigset_t handled_set(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_LENGTH(handled); i++) {
        sigaddset(&set, handled[i]);
    }
    return set;
}

/* The handler itself restores the terminal, because a look at many files can take long. */
static void on_signal(int number)
{
    int saved_errno = errno;
    is_stale = true;
    if (number != SIGWINCH && number != SIGCONT) {
        give_back();
        struct sigaction ours;
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, number);
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
        raise(number);
        sigprocmask(SIG_UNBLOCK, &only, NULL);
        sigaction(number, &ours, NULL);
    }
    errno = saved_errno;
}

bool display_open(void)
{
    const char *name = getenv("TERM");
    if (!isatty(STDOUT_FILENO) || !name || !*name || strcmp(name, "dumb") == 0) {
        return false;
    }
    struct sigaction action = {
        .sa_handler = on_signal, .sa_mask = handled_set(), .sa_flags = SA_RESTART};
    for (size_t i = 0; i < ARRAY_LENGTH(handled); i++) {
        struct sigaction before;
        if (sigaction(handled[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) {
            sigaction(handled[i], &action, NULL);
        }
    }
    at_quick_exit(give_back);
    return true;
}

void display_close(void)
{
    give_back();
}

/* Asks the terminal for its size, because the variable COLUMNS does not follow a resize. */
struct terminal display_measure(size_t *height)
{
    struct terminal terminal = terminal_detect(STDOUT_FILENO);
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    if (size.ws_col > 0) {
        terminal.width = u64_min(u64_max(size.ws_col, WIDTH_MIN), TERMINAL_WIDTH_MAX);
    }
    *height = size.ws_row > 0 ? size.ws_row : HEIGHT_DEFAULT;
    return terminal;
}

static void take(struct text *screen)
{
    is_taken = true;
    text_add(screen, TAKE);
    if (tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &saved_modes) == 0) {
        struct termios modes = saved_modes;
        modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        modes.c_cc[VMIN] = 1;
        modes.c_cc[VTIME] = 0;
        reads_keys = tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0;
    }
}

/* Each line is cleared before it is written. Clearing afterwards would erase the last character of
 * a line that fills the screen's width. */
static void add_lines(struct text *screen, const char *line)
{
    size_t height;
    size_t width = display_measure(&height).width;
    text_add(screen, HOME);
    for (size_t row = 0; row < height; row++) {
        size_t length = strcspn(line, "\n");
        const char *next = line + length + (line[length] == '\n');
        text_add(screen, row > 0 ? "\r\n" : "");
        text_add(screen, *line ? CLEAR_LINE : CLEAR_BELOW);
        size_t start = screen->length;
        if (!*line) {
            break;
        }
        if (row + 1 == height && *next) {
            text_add(screen, "(a taller window shows more)");
        } else {
            text_add_bytes(screen, line, length);
        }
        if (!memchr(line, '\033', length)) {
            wording_shorten(screen, start, width);
        }
        line = next;
    }
}

void display_show(const struct text *lines)
{
    sigset_t blocked = handled_set();
    sigset_t before;
    sigprocmask(SIG_BLOCK, &blocked, &before);
    is_stale = false;
    pid_t foreground = tcgetpgrp(STDOUT_FILENO);
    if (foreground < 0 || foreground == getpgrp()) {
        struct text screen = {0};
        if (!is_taken) {
            take(&screen);
        }
        add_lines(&screen, text_string(lines));
        fd_write_all(STDOUT_FILENO, text_string(&screen), screen.length);
        text_free(&screen);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
}

enum display_wake display_wait(uint64_t until_ns)
{
    while (!is_stale) {
        struct pollfd watched[] = {{.fd = STDOUT_FILENO},
                                   {.fd = reads_keys ? STDIN_FILENO : -1, .events = POLLIN}};
        struct timespec left = clock_timespec(u64_excess(until_ns, clock_boot_ns()));
        int ready = ppoll(watched, ARRAY_LENGTH(watched), &left, NULL);
        char key = 'q';
        if (ready == 0) {
            return DISPLAY_TIME_IS_UP;
        }
        if (ready > 0 &&
            (watched[0].revents || read(STDIN_FILENO, &key, 1) <= 0 || key == 'q' || key == 'Q')) {
            return DISPLAY_QUIT;
        }
    }
    return DISPLAY_IS_STALE;
}
