/* Parts of a report that `timem` prints after its totals and `timem-report summary` prints again.
 * Each appends whole lines, made from the two records alone, or nothing if it has nothing to say.
 */
#ifndef TIMEM_SECTIONS_H
#define TIMEM_SECTIONS_H

#include "timem/base/json.h"

/* Why the job died or crawled, as far as the evidence goes, one line a finding. */
void section_diagnosis(struct text *out, const cJSON *header, const cJSON *summary);

/* What to request from a scheduler: the line to paste, and its basis. */
void section_advice(struct text *out, const cJSON *header, const cJSON *summary);

/* The same advice as a JSON object, or NULL if there is no basis for any. */
cJSON *advice_create(const cJSON *header, const cJSON *summary);

void section_programs(struct text *out, const cJSON *summary);
void section_profile(struct text *out, const cJSON *summary);
void section_waits(struct text *out, const cJSON *summary);
void section_syscalls(struct text *out, const cJSON *summary);

#endif
