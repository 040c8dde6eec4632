#include "timem/report.h"

enum report_status report_export_trace(const struct report_request *request)
{
    (void)request;
    log_error("export_trace is not implemented");
    return REPORT_TROUBLE;
}
