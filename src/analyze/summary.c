#include "timem/report.h"

enum report_status report_summary(const struct report_request *request)
{
    (void)request;
    log_error("summary is not implemented");
    return REPORT_TROUBLE;
}
