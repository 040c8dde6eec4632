/* What the user asked of one run. Strings are borrowed from argv and the environment. */
#ifndef TIMEM_MODEL_CONFIG_H
#define TIMEM_MODEL_CONFIG_H

#include "timem/model/sample.h"
#include "timem/model/units.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define FREQUENCY_MIN 1e-6
#define FREQUENCY_MAX 10000.0
#define DEFAULT_PROFILE_FREQ 99
#define MARK_TEXT_MAX 256

/* timem's own failures before the command starts. */
#define EXIT_TIMEM_FAILED 125

enum format {
    FORMAT_JSON,
    FORMAT_JSONL
};

enum report_style {
    REPORT_CLASSIC,
    REPORT_SUMMARY,
    REPORT_GNU,
    REPORT_NONE,
    REPORT_FORMAT,
    REPORT_DEFAULT /* the summary on a terminal, and classic elsewhere */
};

/* What --why turned on and no other option asked for. A machine that lacks it is no fault. */
struct optional_measurements {
    bool profile;
    bool programs;
    bool gpu;
    bool event_sets;
};

struct config {
    const char *program;     /* timem's argv[0] */
    char *const *command;    /* with its secrets masked: for all that is written or printed */
    char *const *exec_words; /* as it was given: only for the exec */
    pid_t pid;               /* of a running process to attach to; 0 for a command */
    uint64_t duration_ns;    /* of an attachment; 0 for as long as the process runs */

    const char *name;     /* NULL for the scheduler's */
    uint64_t input_bytes; /* if `has_input_size` */
    bool has_input_size;

    const char *output; /* NULL for none, "" for the default name */
    enum format format;
    double flush_interval;
    uint64_t buffer_size;

    bool use_sample;
    bool auto_frequency;
    bool frequency_given;
    double sample_freq;
    double sample_delay;
    double max_freq;

    bool use_papi;       /* false: no counters at all */
    bool events_given;   /* false: the two defaults, which may be silently absent */
    unsigned event_sets; /* of enum event_set; they are not among the `events` */
    size_t event_count;
    const char *events[COUNTERS_MAX];

    bool use_shell;
    const char *shell;
    const char *shell_flags;

    bool network_stats;
    const char *network_interfaces; /* NULL for all */

    uint64_t forwarded_signals; /* bit N-1 stands for signal N */
    bool best_effort;
    bool strict;
    bool wait_all;

    bool why;
    bool why_is_alone; /* no option asks for a table that --why would reduce to a line */
    struct optional_measurements optional;

    bool pss;
    bool gpu;
    bool energy;
    bool programs;
    bool commands; /* implies `programs` */
    bool advice;
    bool waits;
    bool threads;
    double profile_freq;        /* 0 for off */
    size_t profile_stack_bytes; /* 0 for what a sample holds */
    const char *control;        /* NULL for off, "" for the default path */
    const char *trace_syscalls; /* NULL for off, "" for all */

    enum report_style report;
    const char *report_format; /* for REPORT_FORMAT */
    const char *report_file;   /* NULL for stderr */
    bool live;
    bool quiet;
    bool debug;
    bool monochrome;
    int verbose;
    struct units units;
};

/* Whether samples and events go to a file. */
static inline bool config_has_history(const struct config *config)
{
    return config->output && config->use_sample && config->buffer_size > 0;
}

/* Whether a long run writes fewer samples than it takes readings. */
static inline bool config_spaces_out(const struct config *config)
{
    return config_has_history(config) && !config->frequency_given;
}

#endif
