/* Ways to pass over most of a recording. Each comes before the parser's first record, and damage in
 * what it passes over goes unseen. */
#ifndef TIMEM_READ_TAIL_H
#define TIMEM_READ_TAIL_H

#include "parser.h"

#include "timem/fold/fold.h"

/* Reads only the end of a complete recording. False, with nothing passed over, for a file that is
 * short, torn, incomplete or not laid out as timem writes it. */
bool parser_skip_history(struct parser *parser);

/* Goes to the last checkpoint that leaves at least `recent_ns` of the history to read, or else
 * stays at the start. Gives the fold of all that it passed over; NULL without memory. */
struct fold *parser_resume(struct parser *parser, uint64_t recent_ns);

/* Goes to a line shortly before the last sample that is no later than `t_ns`, if the file allows.
 */
void parser_seek_time(struct parser *parser, uint64_t t_ns);

/* At the end of a pass, since it moves the scanner: what its line numbers lack after
 * parser_seek_time. It can take a long read to tell. */
uint64_t parser_count_skipped_lines(struct parser *parser);

#endif
