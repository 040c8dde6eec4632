#ifndef TIMEM_WRITE_LINE_END_H
#define TIMEM_WRITE_LINE_END_H

#include <stdint.h>
#include <sys/types.h>

/* The end of a line, and what the recording holds up to there. */
struct line_end {
    off_t offset; /* in the text, before any packing; first, for cut_points_thin */
    uint64_t samples;
    uint64_t events;
};

#endif
