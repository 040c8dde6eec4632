#include "timem/report.h"

enum report_status report_repair(const struct report_request *request)
{
    (void)request;
    log_error("repair is not implemented");
    return REPORT_TROUBLE;
}
