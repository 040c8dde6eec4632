#include "timem/report.h"

enum report_status report_export_pprof(const struct report_request *request)
{
    (void)request;
    log_error("export_pprof is not implemented");
    return REPORT_TROUBLE;
}
