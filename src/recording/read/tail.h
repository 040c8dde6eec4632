/* Ways to pass over most of a recording. Both come before the parser's first record. */
#ifndef TIMEM_READ_TAIL_H
#define TIMEM_READ_TAIL_H

#include "parser.h"

#include "timem/fold/fold.h"

/* Reads only the end of a complete recording, so damage before that goes unseen. False, with
 * nothing passed over, for a file that is short, torn, incomplete or not laid out as timem writes
 * it. */
bool parser_skip_history(struct parser *parser);

/* Goes to the last checkpoint that leaves at least `recent_ns` of the history to read, or else
 * stays at the start. Gives the fold of all that it passed over; NULL without memory. */
struct fold *parser_resume(struct parser *parser, uint64_t recent_ns);

#endif
