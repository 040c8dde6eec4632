/* One line on stderr that shows how far long work has come. Any thread may draw or clear it. */
#ifndef TIMEM_PROGRESS_H
#define TIMEM_PROGRESS_H

#include "timem/base/log.h"

/* Nothing is shown unless it is allowed. Call it while there is one thread. */
void progress_allow(bool is_allowed);

/* Call it often: it draws only after the first half second, and then ten times a second. */
void progress_show(const char *format, ...) PRINTF_LIKE(1, 2);

/* Before other output to the terminal. Logging a message does it. */
void progress_clear(void);

/* The same for output that may stop in mid-line, where the next drawing would erase it. */
void progress_end(void);

#endif
