/* What a terminal can show. */
#ifndef TIMEM_TERMINAL_H
#define TIMEM_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>

#define TERMINAL_WIDTH_MAX 240

struct terminal {
    size_t width;
    bool utf8;
    bool colour;
};

/* Finds out what the terminal on `fd` can show, from the descriptor and the environment. */
struct terminal terminal_detect(int fd);

/* One column of a sparkline, for a height from 0 to 1; a blank for NaN. */
const char *terminal_bar(double height, bool utf8);

#endif
