/* How the text report and the timem layout show times and sizes. */
#ifndef TIMEM_UNITS_H
#define TIMEM_UNITS_H

#include <stdbool.h>
#include <stdint.h>

struct quantity_style {
    const char *unit;
    uint64_t scale; /* nanoseconds or bytes in one unit */
    int width;
    int precision;
    bool scientific;
};

struct units {
    struct quantity_style timing;
    struct quantity_style memory;
    struct quantity_style other;
};

/* Seconds and MB. */
struct units units_default(void);

/* These set the style's unit and scale from a name in any case; false if it is unknown. */
bool units_parse_timing(const char *name, struct quantity_style *style);
bool units_parse_memory(const char *name, struct quantity_style *style);

/* The bytes in a size's unit, or NaN. A letter alone counts in 1024s, as it does for Slurm. */
double units_size_scale(const char *suffix);

/* Parses "40G", "1.5 GB" or a number of bytes. */
bool units_parse_size(const char *text, uint64_t *bytes);

#define QUANTITY_SIZE 128
#define QUANTITY_WIDTH_MAX 64
#define QUANTITY_PRECISION_MAX 30

/* Writes a value that is already in the style's unit, padded to its width; "n/a" for NaN. */
int units_format(char out[QUANTITY_SIZE], const struct quantity_style *style, double value);

#endif
