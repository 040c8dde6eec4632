#include "timem/report.h"

enum report_status report_summary_many(const struct report_request *request)
{
    (void)request;
    log_error("summary_many is not implemented");
    return REPORT_TROUBLE;
}
