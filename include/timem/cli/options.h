/* timem's command line and variables. One table drives parsing, the environment and --help. */
#ifndef TIMEM_OPTIONS_H
#define TIMEM_OPTIONS_H

#include "timem/base/tally.h"
#include "timem/base/text.h"
#include "timem/model/config.h"

enum options_action {
    ACTION_RUN,
    ACTION_HELP,
    ACTION_VERSION,
    ACTION_CHECK,
    ACTION_LIST_METRICS,
    ACTION_LIST_EVENTS
};

struct options {
    struct config config;
    enum options_action action;
    const char *event_pattern; /* for --list-events; NULL for all */

    struct text error;     /* bad usage */
    struct text variables; /* a line for each bad variable, which was then ignored */
    bool saw_mpi_option;
    bool why_lacks_stacks; /* because the recording is .json */

    /* The parser's own */
    struct tally event_names;
    char **masked_command;
    bool format_was_chosen;
    bool events_from_flag;
    bool input_size_from_flag;
    bool signals_from_flag;
    bool default_events_off;
    bool sampling_off_by_variable;
};

/* Reads the environment, then `argv`, and prints nothing. False on bad usage. */
bool options_parse(struct options *options, char *const *argv);
void options_free(struct options *options);

void options_print_help(struct text *out);

#endif
