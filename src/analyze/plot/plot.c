#include "timem/report.h"

enum report_status report_plot(const struct report_request *request)
{
    (void)request;
    log_error("plot is not implemented");
    return REPORT_TROUBLE;
}
