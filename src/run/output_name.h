#ifndef TIMEM_RUN_OUTPUT_NAME_H
#define TIMEM_RUN_OUTPUT_NAME_H

#include "timem/base/text.h"
#include "timem/model/config.h"
#include "timem/model/job_identity.h"

#include <sys/types.h>

/* Fills in the placeholders of a name, and adds nothing else. Returns NULL, or what is wrong. */
const char *output_name_fill(const char *pattern, const struct config *config,
                             const struct job_identity *job, pid_t pid, struct text *name);

/* The file that -o names, with its placeholders, rank and suffix. Returns NULL, or why not. */
const char *output_name_expand(const struct config *config, const struct job_identity *job,
                               pid_t pid, struct text *name);

#endif
