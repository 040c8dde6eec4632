#include "timem/report.h"

enum report_status report_export_otlp(const struct report_request *request)
{
    (void)request;
    log_error("export_otlp is not implemented");
    return REPORT_TROUBLE;
}
