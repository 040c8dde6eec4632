/* The site's settings for findings, from the JSON file that TIMEM_SITE names, or timem/site.json
 * under sysconfdir. The file is read when a run is first judged, which in timem is after the
 * command has ended. */
#ifndef TIMEM_SITE_H
#define TIMEM_SITE_H

#include "timem/job/findings.h"

struct thresholds {
#define THRESHOLD_ROW(id, name, kind, value) double id##_##name;
#include "timem/job/threshold_table.h"
#undef THRESHOLD_ROW
};

struct site {
    struct thresholds thresholds;
    cJSON *findings; /* by id, with each one's `off` and printable `note`; may be NULL */
};

/* Starts from the defaults, and takes each setting that is right. `fault` gets the place of the
 * first that is wrong, and why. The caller deletes `findings`. */
struct site site_parse(const char *text, size_t length, struct text *fault);

/* This process's settings. A fault in the file is logged once. */
const struct site *site_get(void);

#define THRESHOLD(id, name) (site_get()->thresholds.id##_##name)

/* Where a finding starts as a note: at its `note_below`, unless the warning's threshold is higher.
 */
#define NOTE_BELOW(id, warning)                                                                    \
    (THRESHOLD(id, warning) > THRESHOLD(id, note_below) ? THRESHOLD(id, warning)                   \
                                                        : THRESHOLD(id, note_below))

/* Drops the findings that are turned off, and gives the others their notes. It comes last, so that
 * a finding that is off still silences those that it explains. */
void site_apply(struct findings *findings);

#endif
