#ifndef TIMEM_EXPORT_RECORDING_H
#define TIMEM_EXPORT_RECORDING_H

#include "timem/analyze/commands.h"
#include "timem/model/config.h"

/* Writes the request's only input anew. */
enum report_status recording_export(const struct report_request *request, enum format format,
                                    const struct units *units);

#endif
