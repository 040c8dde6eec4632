/* The terminal on standard output, taken over as a screen. It is given back on every way out: by
 * display_close, by a signal that ends the program, and for as long as it is stopped. */
#ifndef TIMEM_WATCH_DISPLAY_H
#define TIMEM_WATCH_DISPLAY_H

#include "timem/base/terminal.h"
#include "timem/base/text.h"

#include <stdint.h>

/* False if standard output is not a terminal, or cannot move its cursor. */
bool display_open(void);
void display_close(void);

/* The terminal's present size and abilities. */
struct terminal display_measure(size_t *height);

/* Replaces the screen by as much of the lines as fits. A job in the background shows nothing. */
void display_show(const struct text *lines);

enum display_wake {
    DISPLAY_TIME_IS_UP,
    DISPLAY_IS_STALE, /* it was resized, or we were stopped */
    DISPLAY_QUIT      /* by the key q, or because no one reads the output any more */
};

/* Sleeps until that time, a key or a resize. It also works if standard output is a pipe. */
enum display_wake display_wait(uint64_t until_ns);

#endif
