#include "elfutils.h"

#include "timem/base/number.h"

#define ELFUTILS_SYMBOL(function) DYNLIB_SYMBOL(struct elfutils, function),

const char *elfutils_load(struct elfutils *dw)
{
    static const struct dynlib_symbol symbols[] = {ELFUTILS_FUNCTIONS(ELFUTILS_SYMBOL)};
    const char *failure = dynlib_load(LIBDW_LIBRARY, symbols, ARRAY_LENGTH(symbols), dw);
    if (!failure) {
        dw->elf_version(EV_CURRENT);
    }
    return failure;
}
