#include "timem/report.h"

enum report_status report_export_folded(const struct report_request *request)
{
    (void)request;
    log_error("export_folded is not implemented");
    return REPORT_TROUBLE;
}
