/* The first screen of a run's summary. It needs only the header and the summary record, so timem
 * can print it as well as timem-report. Each part appends whole lines, or nothing. */
#ifndef TIMEM_SCREEN_H
#define TIMEM_SCREEN_H

#include "timem/report/render.h"

/* What only the samples tell of a gauge or a high-water mark. */
struct level_history {
    uint64_t peak_t_ns; /* VALUE_UNKNOWN if no sample has the total */
    double mean;        /* or NaN */
};

struct screen {
    const struct run_view *view;
    const struct facts *facts;
    const struct findings *findings;
    const struct level_history *levels; /* for each column; may be NULL */
    bool all;                           /* the trifles too */
    bool colour;
};

/* What ran and how it ended, the findings, the efficiency and the main figures. */
void screen_print_top(struct text *out, const struct screen *screen);

/* Counters, and the columns that sources add. */
void screen_print_columns(struct text *out, const struct screen *screen);
void screen_print_request(struct text *out, const struct screen *screen);

/* What was not measured or is inexact, and flaws of the file. */
void screen_print_notes(struct text *out, const struct screen *screen);

/* All of those, with the summary's tables before the notes. */
void screen_print_records(struct text *out, const cJSON *header, const cJSON *summary, bool colour);

/* Fits the request that follows byte `start` to the screen. Its flags stay on one line. */
void screen_wrap_request(struct text *out, size_t start);

/* Sets the next part off with an empty line, unless the last one had nothing to say. */
struct text *screen_next_part(struct text *out);

/* Takes back the empty line that no part followed. */
void screen_finish(struct text *out);

/* The figures alone; part of the top. */
void screen_print_usage(struct text *out, const struct screen *screen);

#endif
