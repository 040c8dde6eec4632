/* Raw deflate data, without gzip's frame. It needs gzip_load. */
#ifndef TIMEM_WRITE_DEFLATER_H
#define TIMEM_WRITE_DEFLATER_H

#include "timem/base/text.h"

#include <stdint.h>

struct deflater;

/* NULL without memory. */
struct deflater *deflater_create(void);
void deflater_destroy(struct deflater *deflater);

/* Appends whole blocks, none of them marked as the last, and brings `crc` up to date. */
void deflater_add(struct deflater *deflater, const char *data, size_t size, uint32_t *crc,
                  struct text *out);

/* Later blocks will not refer to earlier ones. */
void deflater_forget(struct deflater *deflater);

#endif
