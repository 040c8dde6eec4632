/* The report that timem prints when the command has ended. */
#ifndef TIMEM_TEXT_REPORT_H
#define TIMEM_TEXT_REPORT_H

#include "timem/base/json.h"
#include "timem/model/sample.h"
#include "timem/model/units.h"

struct text_report {
    const cJSON *header;
    const struct units *units;
    const char *output_name; /* NULL without a recording */
    bool colour;
};

/* "[command]> ", with the rank if there are several. */
void text_report_prefix(struct text *out, const cJSON *header);

/* The original timem's lines: the totals, and then one line for each counter. */
void text_report_totals(struct text *out, const struct text_report *report, const cJSON *summary);

/* The same lines for one sample, under its number. */
void text_report_sample(struct text *out, const struct text_report *report,
                        const struct sample *sample);

#endif
