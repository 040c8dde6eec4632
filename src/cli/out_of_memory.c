/* In timem-report, an allocation succeeds or ends the program: it prints "out of memory" and exits
 * with status 2. Code that only timem-report runs therefore does not check malloc, calloc, realloc,
 * reallocarray, strdup, strndup, cJSON, or the helpers in base/ that are built on them.
 *
 * The linker sends those calls here (--wrap, in analyze/local.mk), which covers the code that is
 * shared with timem too. timem is linked without that: there, the same calls can return NULL.
 * Memory that libc allocates for itself, as in asprintf or scandir, must still be checked.
 *
 * The exit is a quick_exit, so buffered output is dropped. Register clean-up with at_quick_exit. */
#include "timem/analyze/commands.h"
#include "timem/base/fd.h"

#include <stdlib.h>
#include <unistd.h>

/* log_error is of no use here, because it allocates. A request for no bytes may give NULL. */
static void *or_stop(void *memory, bool wanted_bytes)
{
    static const char message[] = "timem-report: out of memory\n";
    if (!memory && wanted_bytes) {
        fd_write_all(STDERR_FILENO, message, sizeof message - 1);
        quick_exit(REPORT_TROUBLE);
    }
    return memory;
}

/* The linker chooses the names __wrap_NAME, for the replacement, and __real_NAME, for libc's. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define WRAP(name, parameters, arguments, wanted_bytes)                                            \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    __attribute__((used)) void *__wrap_##name parameters                                           \
    {                                                                                              \
        return or_stop(__real_##name arguments, wanted_bytes);                                     \
    }

WRAP(malloc, (size_t size), (size), size > 0)
WRAP(calloc, (size_t count, size_t size), (count, size), count > 0 && size > 0)
WRAP(realloc, (void *old, size_t size), (old, size), size > 0)
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size),
     count > 0 && size > 0)
WRAP(strdup, (const char *string), (string), true)
WRAP(strndup, (const char *string, size_t size), (string, size), true)
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
