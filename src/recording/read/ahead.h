/* Shares the work of reading a long file among a few threads. */
#ifndef TIMEM_READ_AHEAD_H
#define TIMEM_READ_AHEAD_H

#include "parser.h"

/* Calls `advance` until that gives false, from one thread at a time. Each call takes one record
 * from the parser, which does all that it would do alone, but finds most samples ready. */
void parser_read_ahead(struct parser *parser, bool (*advance)(void *context), void *context);

#endif
