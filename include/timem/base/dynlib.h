/* Libraries loaded on demand, so that a run that does not use one does not pay for it. */
#ifndef TIMEM_DYNLIB_H
#define TIMEM_DYNLIB_H

#include <stddef.h>

struct dynlib_symbol {
    const char *name;
    size_t offset;
};

/* Declares a member of a struct of function pointers, with the name and type of the library's
 * function. */
#define DYNLIB_MEMBER(function) __typeof__ (&(function))(function)
#define DYNLIB_SYMBOL(type, function)                                                              \
    {                                                                                              \
#function, offsetof(type, function)                                                        \
    }

/* Fills `functions`, and keeps the library for good. Returns NULL, or why it failed. */
const char *dynlib_load(const char *file, const struct dynlib_symbol *symbols, size_t count,
                        void *functions);

#endif
