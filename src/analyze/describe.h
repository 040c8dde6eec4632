/* A run in words. All of it is safe for a terminal. */
#ifndef TIMEM_ANALYZE_DESCRIBE_H
#define TIMEM_ANALYZE_DESCRIBE_H

#include "timem/base/json.h"

/* The command, cut short if it is very long. */
void describe_command(struct text *out, const cJSON *header);

#endif
