#include "timem/base/dynlib.h"

#include <dlfcn.h>
#include <string.h>

const char *dynlib_load(const char *file, const struct dynlib_symbol *symbols, size_t count,
                        void *functions)
{
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        return dlerror();
    }
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function) {
            return dlerror();
        }
        memcpy((char *)functions + symbols[i].offset, &function, sizeof function);
    }
    return NULL;
}
