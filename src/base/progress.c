#include "timem/base/progress.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define QUIET_NS (500 * NS_PER_MS)
#define REDRAW_NS (100 * NS_PER_MS)
#define ERASE "\033[K"

static struct {
    bool is_allowed;
    pthread_mutex_t lock;
    bool is_shown;
    uint64_t next_ns;
} line = {.lock = PTHREAD_MUTEX_INITIALIZER};

void progress_allow(bool is_allowed)
{
    progress_clear();
    line.is_allowed = is_allowed;
    line.next_ns = line.next_ns ? line.next_ns : clock_boot_ns() + QUIET_NS;
}

void progress_show(const char *format, ...)
{
    if (!line.is_allowed) {
        return;
    }
    uint64_t now = clock_boot_ns();
    pthread_mutex_lock(&line.lock);
    if (now >= line.next_ns) {
        line.next_ns = now + REDRAW_NS;
        line.is_shown = true;
        char words[80];
        va_list values;
        va_start(values, format);
        vsnprintf(words, sizeof words, format, values);
        va_end(values);
        dprintf(STDERR_FILENO, "\r%s" ERASE "\r", words);
    }
    pthread_mutex_unlock(&line.lock);
}

static void erase(bool for_good)
{
    if (!line.is_allowed) {
        return;
    }
    pthread_mutex_lock(&line.lock);
    line.next_ns = for_good ? UINT64_MAX : line.next_ns;
    if (line.is_shown) {
        line.is_shown = false;
        fd_write_all(STDERR_FILENO, ERASE, strlen(ERASE));
    }
    pthread_mutex_unlock(&line.lock);
}

void progress_clear(void)
{
    erase(false);
}

void progress_end(void)
{
    erase(true);
}
