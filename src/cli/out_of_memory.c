#include "out_of_memory.h"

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

void out_of_memory_cover_json(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){.malloc_fn = __wrap_malloc, .free_fn = free});
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
