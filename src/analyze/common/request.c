#include "timem/analyze/commands.h"

#include "timem/base/progress.h"

#include <unistd.h>

bool report_write(const struct report_request *request, struct text *text)
{
    if (isatty(fileno(request->out))) {
        progress_end();
    }
    fwrite(text_string(text), 1, text->length, request->out);
    text_truncate(text, 0);
    return !ferror(request->out);
}

enum report_status report_conclude(const struct report_request *request, enum report_status status,
                                   size_t unreadable)
{
    if (status != REPORT_OK || unreadable == 0) {
        return status;
    }
    log_warning("this leaves out %zu of the %zu inputs, which could not be read", unreadable,
                request->input_count);
    return REPORT_PARTIAL;
}
