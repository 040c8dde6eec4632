/* Why some figures are lower bounds or estimates: a line for each reason, with their names. */
#ifndef TIMEM_REPORT_CAVEATS_H
#define TIMEM_REPORT_CAVEATS_H

#include "timem/base/tally.h"
#include "timem/report/document.h"

/* Start from {0}. */
struct caveats {
    struct tally reasons;
    bool all; /* name every figure, not only the first few */
    bool failed;
};

/* Takes no note of what is exact or unknown. It borrows the reason. */
void caveats_add(struct caveats *caveats, const char *name, struct quality quality);

/* Appends whole lines, each after `prefix`, and frees the caveats. */
void caveats_print(struct text *out, const char *prefix, struct caveats *caveats);

/* The same, as sentences in a document. */
void caveats_report(struct document *document, struct caveats *caveats);

#endif
