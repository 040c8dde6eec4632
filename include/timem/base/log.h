/* Messages on stderr: one write each, under the program's name, safe for a terminal. */
#ifndef TIMEM_LOG_H
#define TIMEM_LOG_H

#include <stdbool.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/* Sets the program's name and how much is printed. Call it before any thread starts. */
void log_configure(const char *program, int verbosity, bool allow_colour);

void log_error(const char *format, ...) PRINTF_LIKE(1, 2);
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);

/* Printed with --verbose only. */
void log_info(const char *format, ...) PRINTF_LIKE(1, 2);

/* Until it is called with NULL, errors and warnings are appended to `text` in place of being
 * printed. It is for a program with one thread that logs. */
struct text;
void log_divert(struct text *text);

/* Whether colour is allowed and `fd` is a terminal that shows it. */
bool log_colour_on(int fd);

#endif
