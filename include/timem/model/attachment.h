/* What the header says of a job that was running before timem attached to it. */
#ifndef TIMEM_ATTACHMENT_H
#define TIMEM_ATTACHMENT_H

#include "timem/base/json.h"
#include "timem/model/sample.h"

/* `before` has the built-in metrics up to the attachment. */
void attachment_describe(const struct sample *before, cJSON *header);

bool attachment_is_in(const cJSON *header);

/* The CPU time that the job used before timem attached; 0 if it is not known. */
uint64_t attachment_cpu_before_ns(const cJSON *header);

/* "after 2h 05m, 7h 58m of CPU time and a peak of 1.50 GiB, which the figures leave out". */
void attachment_print(struct text *out, const cJSON *header);

#endif
