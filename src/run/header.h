/* What ran, where and how: the header record. */
#ifndef TIMEM_RUN_HEADER_H
#define TIMEM_RUN_HEADER_H

#include "timem/model/config.h"
#include "timem/model/job_identity.h"
#include "timem/model/records.h"

#include <sys/types.h>

cJSON *header_describe_run(const struct config *config, const struct job_identity *job, pid_t pid,
                           const struct layout *layout);

/* Makes this instant time 0, and returns it on the boot clock. `header` may be NULL. */
uint64_t header_start_clock(cJSON *header);

#endif
