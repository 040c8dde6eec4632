/* How a run ended, and the one way to say so. */
#ifndef TIMEM_ENDING_H
#define TIMEM_ENDING_H

#include "timem/base/json.h"

/* Why a timem that was attached stopped measuring. It never learns the exit status. */
enum detachment {
    NOT_ATTACHED,
    DETACHED_AT_END,
    DETACHED_AFTER_DURATION,
    DETACHED_BY_SIGNAL
};

struct ending {
    enum detachment detachment;
    bool is_complete; /* false while it runs, or if timem was killed */
    bool core_dumped;
    int signal;   /* 0 for none */
    int64_t code; /* -1 for none */
};

struct ending ending_decode(const cJSON *summary);

/* Makes the summary complete, in place of summary_set_exit. */
void ending_describe_detachment(enum detachment detachment, cJSON *summary);

/* Whether the job ran on after the last sample, or may have. */
bool ending_is_open(const struct ending *ending);

/* Creates a summary's `exit` object. */
cJSON *ending_create_exit(const struct ending *ending);

/* Whether the run ended by a signal, or with a status other than 0. */
bool ending_is_failure(const struct ending *ending);

/* "killed by SIGSEGV, core dumped", "exited with status 3", or why neither is known. */
void ending_print(struct text *out, const struct ending *ending);

/* For a list of runs: "ok", "status 3", "killed by SIGSEGV", "incomplete", "attached" or "unknown".
 */
void ending_print_brief(struct text *out, const struct ending *ending);

#endif
