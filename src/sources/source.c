#include "timem/sources/source.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

int source_refuse(const struct config *config, const char *format, ...)
{
    char reason[4096];
    va_list values;
    va_start(values, format);
    vsnprintf(reason, sizeof reason, format, values);
    va_end(values);
    if (config->best_effort) {
        log_warning("%s", reason);
    } else {
        log_error("%s", reason);
    }
    return -ECANCELED;
}
