#include "timem/base/log.h"

#include "timem/base/fd.h"
#include "timem/base/pool.h"
#include "timem/base/progress.h"
#include "timem/base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MESSAGE_MAX 8192

static struct {
    const char *program;
    int verbosity;
    bool allow_colour;
    struct text *diversion;
} settings = {.program = "timem"};

void log_configure(const char *program, int verbosity, bool allow_colour)
{
    settings.program = program;
    settings.verbosity = verbosity;
    settings.allow_colour = allow_colour;
}

void log_divert(struct text *text)
{
    settings.diversion = text;
}

bool log_colour_on(int fd)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return settings.allow_colour && !(no_colour && *no_colour) && terminal &&
           strcmp(terminal, "dumb") != 0 && isatty(fd);
}

PRINTF_LIKE(3, 0)
static void print_message(const char *label, const char *colour, const char *format, va_list values)
{
    int saved_errno = errno;
    char message[MESSAGE_MAX];
    vsnprintf(message, sizeof message, format, values);
    if (settings.diversion && label) {
        text_printf(settings.diversion, "%s%s", settings.diversion->length ? "; " : "", message);
        return;
    }

    struct text line = {0};
    text_printf(&line, "%s: ", settings.program);
    if (label && log_colour_on(STDERR_FILENO)) {
        text_printf(&line, "\033[%sm%s:\033[0m ", colour, label);
    } else if (label) {
        text_printf(&line, "%s: ", label);
    }
    text_add_printable(&line, message);
    text_add(&line, "\n");
    pool_wait_turn();
    progress_clear();
    fd_write_all(STDERR_FILENO, line.data, line.length);
    text_free(&line);
    errno = saved_errno;
}

void log_error(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_message("error", "1;31", format, values);
    va_end(values);
}

void log_warning(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_message("warning", "1;33", format, values);
    va_end(values);
}

void log_info(const char *format, ...)
{
    if (settings.verbosity <= 0) {
        return;
    }
    va_list values;
    va_start(values, format);
    print_message(NULL, NULL, format, values);
    va_end(values);
}
