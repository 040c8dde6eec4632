#include "timem/report.h"

enum report_status report_export_parquet(const struct report_request *request)
{
    (void)request;
    log_error("export_parquet is not implemented");
    return REPORT_TROUBLE;
}
