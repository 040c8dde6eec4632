#include "timem/report.h"

enum report_status report_compare(const struct report_request *request)
{
    (void)request;
    log_error("compare is not implemented");
    return REPORT_TROUBLE;
}
