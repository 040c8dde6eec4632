/* What a job is using now, in one line. */
#ifndef TIMEM_PRESENT_H
#define TIMEM_PRESENT_H

#include "timem/base/text.h"
#include "timem/model/sample.h"

/* Appends "1.98 CPUs  1.50 GiB  read 12.0 MiB/s  write 0 B/s  GPU 93% 8.00 GiB", with the rates
 * between the two samples and "?" for what is not known. It is ASCII, and has no newline. */
void present_print(struct text *out, const struct layout *layout, const struct sample *earlier,
                   const struct sample *latest);

#endif
