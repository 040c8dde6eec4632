/* timem-report's command line. */
#ifndef TIMEM_CLI_REPORT_OPTIONS_H
#define TIMEM_CLI_REPORT_OPTIONS_H

#include "timem/analyze/commands.h"

typedef enum report_status (*report_command)(const struct report_request *request);

struct export_format {
    const char *name;
    report_command run;
    bool is_binary;
    const char *suffix; /* of an output name that chooses it */
    const char *help;
};

struct invocation {
    report_command run;                 /* NULL for watch, --help and --version */
    struct watch_request watch;         /* has `paths` only if that is the command */
    const struct export_format *format; /* NULL unless exporting */
    struct report_request request;      /* without its inputs and stream */
    char **paths;                       /* ends with NULL */
    bool recursive;
    const char **gates;
};

/* Logs bad usage. Free the invocation whatever the result. */
enum report_status invocation_parse(struct invocation *invocation, int argc, char **argv);
void invocation_free(struct invocation *invocation);

#endif
