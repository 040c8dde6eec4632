/* A recording as three gzip members: the header, the history, and the last sample with the summary,
 * which a reader can so find without unpacking the rest. The history is one stream, since a member
 * for each flush would be two to three times as large at the default rate. Each write ends on a
 * whole deflate block, so all that it holds can be unpacked, and the stream can go on from there
 * if a later one fails. Errors are negative errno values. */
#ifndef TIMEM_WRITE_PACKED_FILE_H
#define TIMEM_WRITE_PACKED_FILE_H

#include "line_end.h"
#include "sink.h"

struct packed_file;

/* Borrows `sink`, and needs gzip_load. NULL without memory. */
struct packed_file *packed_file_create(struct sink *sink);
void packed_file_destroy(struct packed_file *file);

/* Writes the lines that end at `end`: all of them, or none. The header comes alone, and starts the
 * file anew. */
int packed_file_add(struct packed_file *file, const char *lines, size_t size,
                    const struct line_end *end);

/* Ends the file, with a last member unless `size` is 0. */
int packed_file_end(struct packed_file *file, const char *lines, size_t size);

/* After a failed end: gives up the last writes, to let one of about that size fit, and tells in
 * `kept` what is left. False, with nothing given up, if that cannot be done. */
bool packed_file_make_room(struct packed_file *file, struct line_end *kept);

#endif
