#include "timem/sources/source.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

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

void source_warn(bool is_optional, const char *format, ...)
{
    char reason[4096];
    va_list values;
    va_start(values, format);
    vsnprintf(reason, sizeof reason, format, values);
    va_end(values);
    (is_optional ? log_info : log_warning)("%s", reason);
}

/* The writer's thread uses the names until timem ends, which is after the sources are closed. */
static const char *keep_name(const char *start, const char *rest)
{
    static struct tally names;
    struct text name = {0};
    text_printf(&name, "%s%s", start, rest);
    const struct tally_entry *kept = name.failed ? NULL : tally_add(&names, name.data, 0);
    text_free(&name);
    return kept ? kept->key : NULL;
}

int source_add_columns(struct source_context *context, const struct source *source,
                       const char *instance, size_t *first)
{
    for (size_t i = 0; i < source->column_count; i++) {
        struct column column = source->columns[i];
        if (instance) {
            column.instance = keep_name(instance, "");
            column.name = keep_name(instance, strchrnul(column.name, '_'));
        }
        if (instance && (!column.instance || !column.name)) {
            return source_refuse(context->config, "cannot record %s: out of memory", instance);
        }
        size_t index = layout_add(context->layout, &column);
        if (index == LAYOUT_NONE) {
            return source_refuse(context->config,
                                 "cannot record %s: a recording holds at most %d counters and "
                                 "added columns; ask for fewer",
                                 column.name, LAYOUT_ADDED_MAX);
        }
        *first = i == 0 ? index : *first;
    }
    return 0;
}
