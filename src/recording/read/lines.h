/* JSON Lines. Line ends carry no meaning, since tools that re-save a file move them. */
#ifndef TIMEM_READ_LINES_H
#define TIMEM_READ_LINES_H

#include "../json/fields.h"

cJSON *lines_read_header(struct scanner *scanner);

/* Passes over the lines that hold nothing but a stack from before `t_ns`. */
void lines_skip_stacks(struct scanner *scanner, uint64_t t_ns);

/* `is_list` if the records are in an array, as `jq -s` leaves them. True with a sample. */
bool lines_step(struct fields *fields, bool is_list, struct yield *yield);

#endif
