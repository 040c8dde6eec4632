/* Writes a recording anew, in either encoding. It serves `export` and `repair`. */
#ifndef TIMEM_ANALYZE_CONVERT_H
#define TIMEM_ANALYZE_CONVERT_H

#include "timem/analyze/commands.h"
#include "timem/model/config.h"

/* Converts the request's only input. */
enum report_status convert_recording(const struct report_request *request, enum format format,
                                     const struct units *units);

#endif
