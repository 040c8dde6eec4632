/* A command in few words. */
#ifndef TIMEM_COMMAND_BRIEF_H
#define TIMEM_COMMAND_BRIEF_H

#include "timem/base/json.h"

/* Appends the `arguments` of an event or row, or else its `name`, printable and in at most
 * `columns`. To make it fit, folders are left out first, then
 * options or, for a compiler, all but the source files. */
void command_add_brief(struct text *out, const cJSON *command, size_t columns);

#endif
