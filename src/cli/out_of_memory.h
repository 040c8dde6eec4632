/* In timem-report, an allocation succeeds or ends the program: it prints "out of memory" and exits
 * with status 2. Code that only timem-report runs therefore does not check malloc, calloc, realloc,
 * reallocarray, strdup, strndup, cJSON, or the helpers in base/ that are built on them.
 *
 * The linker sends those calls here (--wrap, in analyze/local.mk), which covers the code that is
 * shared with timem too. timem is linked without that: there, the same calls can return NULL.
 * Memory that libc allocates for itself, as in asprintf or scandir, must still be checked.
 *
 * The exit is a quick_exit, so buffered output is dropped. Register clean-up with at_quick_exit. */
#ifndef TIMEM_OUT_OF_MEMORY_H
#define TIMEM_OUT_OF_MEMORY_H

/* Extends the rule to cJSON, a shared library whose calls the linker cannot redirect. */
void out_of_memory_cover_json(void);

#endif
