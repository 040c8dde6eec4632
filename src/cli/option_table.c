#include "option_table.h"

#include "timem/base/duration.h"
#include "timem/base/number.h"
#include "timem/base/signame.h"
#include "timem/control/control.h"
#include "timem/run/schedule.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define BUFFER_SIZE_MAX 1000000
#define PROFILE_STACK_MIN (16 << 10)
#define PROFILE_STACK_MAX (8 << 20)
#define NOT_BOOLEAN "is neither on nor off"
#define GNU_FORMAT "looks like a format of GNU time's; give it to --report-format"

static const char *set_output(struct options *options, const char *value)
{
    if (value && strcmp(value, "-") == 0) {
        return "is refused, because stdout is the command's; name a file, or /dev/stderr";
    }
    options->config.output = value ? value : "";
    return NULL;
}

static const char *set_name(struct options *options, const char *value)
{
    options->config.name = value;
    return *value ? NULL : "is empty; give a name, such as align";
}

static const char *add_input_size(struct options *options, const char *value)
{
    uint64_t bytes;
    struct stat about;
    if (!units_parse_size(value, &bytes)) {
        if (stat(value, &about) < 0) {
            return "is neither a size, such as 40G, nor a file that can be found";
        }
        if (!S_ISREG(about.st_mode)) {
            return "is not a regular file; give a size, such as 40G or $(du -sb DIR | cut -f1)";
        }
        bytes = (uint64_t)about.st_size;
    }
    options->config.input_bytes = u64_min(options->config.input_bytes + bytes, INT64_MAX);
    options->config.has_input_size = true;
    return NULL;
}

static const char *set_input_size(struct options *options, const char *value)
{
    if (!options->input_size_from_flag) {
        options->input_size_from_flag = true;
        options->config.input_bytes = 0;
    }
    return add_input_size(options, value);
}

static const char *set_format(struct options *options, const char *value)
{
    if (strcasecmp(value, "json") != 0 && strcasecmp(value, "jsonl") != 0) {
        return strchr(value, '%') ? GNU_FORMAT : "is neither json nor jsonl";
    }
    options->config.format = strcasecmp(value, "json") == 0 ? FORMAT_JSON : FORMAT_JSONL;
    options->format_was_chosen = true;
    return NULL;
}

static bool parse_seconds(const char *value, double least, double *seconds)
{
    double parsed;
    bool fits = number_parse_real(value, &parsed) && parsed >= least && parsed <= 1e9;
    *seconds = fits ? parsed : *seconds;
    return fits;
}

static const char *set_flush_interval(struct options *options, const char *value)
{
    return parse_seconds(value, 0.001, &options->config.flush_interval)
               ? NULL
               : "is not a number of seconds from 0.001 to 1e9";
}

static const char *set_delay(struct options *options, const char *value)
{
    return parse_seconds(value, 0, &options->config.sample_delay)
               ? NULL
               : "is not a number of seconds from 0 to 1e9";
}

static const char *set_buffer_size(struct options *options, const char *value)
{
    uint64_t size = options->config.buffer_size;
    if (value && (!number_parse_u64(value, &size) || size > BUFFER_SIZE_MAX)) {
        return "is not a whole number from 0 to 1000000";
    }
    options->config.buffer_size = size;
    return NULL;
}

static const char *set_frequency(struct options *options, const char *value)
{
    struct config *config = &options->config;
    bool automatic = strcmp(value, "auto") == 0;
    double freq = AUTO_FIRST_FREQ;
    bool is_zero = number_parse_real(value, &freq) && freq == 0;
    const char *fault =
        automatic || is_zero ? NULL : schedule_parse_rate(value, FREQUENCY_MAX, &freq);
    if (!fault) {
        config->auto_frequency = automatic;
        config->frequency_given = true;
        config->sample_freq = is_zero ? 0 : freq;
        options->sampling_off_by_variable = false;
    }
    return strchr(value, '%') ? GNU_FORMAT : fault;
}

static const char *set_max_frequency(struct options *options, const char *value)
{
    return schedule_parse_rate(value, FREQUENCY_MAX, &options->config.max_freq);
}

static const char *disable_sampling(struct options *options, const char *value)
{
    (void)value;
    options->config.use_sample = false;
    return NULL;
}

static const char *set_if_off(const char *value, bool *is_off)
{
    bool on;
    if (!number_parse_bool(value, &on)) {
        return NOT_BOOLEAN;
    }
    *is_off = !on;
    return NULL;
}

static const char *set_use_sample(struct options *options, const char *value)
{
    return set_if_off(value, &options->sampling_off_by_variable);
}

static const char *disable_papi(struct options *options, const char *value)
{
    (void)value;
    options->config.use_papi = false;
    return NULL;
}

static const char *set_use_papi(struct options *options, const char *value)
{
    return set_if_off(value, &options->default_events_off);
}

static const char *add_events(struct options *options, const char *value)
{
    while (*(value += strspn(value, ",; "))) {
        size_t length = strcspn(value, ",; ");
        tally_add_bytes(&options->event_names, value, length, 0);
        value += length;
        if (options->event_names.count > COUNTERS_MAX) {
            tally_free(&options->event_names);
            return "makes more than 64 events";
        }
    }
    return NULL;
}

static const char *set_events(struct options *options, const char *value)
{
    if (!options->events_from_flag) {
        options->events_from_flag = true;
        tally_free(&options->event_names);
    }
    return value[strspn(value, ",; ")] ? add_events(options, value) : "names no event";
}

static const char *set_shell_path(struct options *options, const char *value)
{
    options->config.shell = value && *value ? value : options->config.shell;
    return NULL;
}

static const char *set_shell(struct options *options, const char *value)
{
    options->config.use_shell = true;
    return set_shell_path(options, value);
}

static const char *set_use_shell(struct options *options, const char *value)
{
    return number_parse_bool(value, &options->config.use_shell) ? NULL : NOT_BOOLEAN;
}

static const char *set_shell_flags(struct options *options, const char *value)
{
    options->config.shell_flags = value;
    return NULL;
}

static const char *set_network_stats(struct options *options, const char *value)
{
    return number_parse_bool(value ? value : "on", &options->config.network_stats) ? NULL
                                                                                   : NOT_BOOLEAN;
}

static const char *set_network_interfaces(struct options *options, const char *value)
{
    options->config.network_interfaces = strcmp(value, "all") == 0 ? NULL : value;
    return NULL;
}

static const char *set_signal(struct options *options, const char *value)
{
    if (!options->signals_from_flag) {
        options->signals_from_flag = true;
        options->config.forwarded_signals = 0;
    }
    int number = signame_parse(value);
    if (number < 0) {
        return "is not a signal's number or upper-case name";
    }
    if (number == SIGKILL || number == SIGSTOP || number == SIGCHLD) {
        return "cannot be relayed";
    }
    options->config.forwarded_signals |= number ? UINT64_C(1) << (number - 1) : 0;
    return NULL;
}

static const char *set_verbose(struct options *options, const char *value)
{
    int64_t level = options->config.verbose + 1;
    bool on;
    if (value && number_parse_bool(value, &on)) {
        level = on;
    } else if (value && (!number_parse_i64(value, &level) || level < -1 || level > 1000)) {
        return "is not a whole number from -1 to 1000";
    }
    options->config.verbose = (int)level;
    return NULL;
}

static const char *set_profile(struct options *options, const char *value)
{
    if (!value) {
        options->config.profile_freq = DEFAULT_PROFILE_FREQ;
        return NULL;
    }
    return schedule_parse_rate(value, FREQUENCY_MAX, &options->config.profile_freq);
}

static const char *set_profile_stack(struct options *options, const char *value)
{
    uint64_t size = 0;
    if (value && number_scan_u64(&value, &size) && size <= PROFILE_STACK_MAX) {
        size *= strcasecmp(value, "K") == 0 ? 1 << 10 : strcasecmp(value, "M") == 0 ? 1 << 20 : 0;
    }
    if (size < PROFILE_STACK_MIN || size > PROFILE_STACK_MAX) {
        return "is not a size from 16K to 8M";
    }
    options->config.profile_stack_bytes = size;
    return NULL;
}

static const char *set_trace(struct options *options, const char *value)
{
    options->config.trace_syscalls = value ? value : "";
    return NULL;
}

static const char *set_control(struct options *options, const char *value)
{
    options->config.control = value ? value : "";
    return NULL;
}

static const char *set_pid(struct options *options, const char *value)
{
    uint64_t pid;
    if (!number_parse_u64(value, &pid) || pid == 0 || pid > INT32_MAX) {
        return strpbrk(value, ", \n") ? "is several pids; give one, or that of their parent"
                                      : "is not a process id; " GNU_PORTABILITY;
    }
    if (options->config.pid) {
        return "is a second pid; give one, or that of their parent";
    }
    options->config.pid = (pid_t)pid;
    return NULL;
}

static const char *set_duration(struct options *options, const char *value)
{
    return duration_parse(value, &options->config.duration_ns) && options->config.duration_ns > 0
               ? NULL
               : "is not a time above 0, such as 90, 5m or 1:30:00";
}

static const char *set_report(struct options *options, const char *value)
{
    static const char *const styles[] = {[REPORT_CLASSIC] = "classic",
                                         [REPORT_SUMMARY] = "summary",
                                         [REPORT_GNU] = "gnu",
                                         [REPORT_NONE] = "none"};
    for (enum report_style style = 0; style < ARRAY_LENGTH(styles); style++) {
        if (strcasecmp(value, styles[style]) == 0) {
            options->config.report = style;
            return NULL;
        }
    }
    return strchr(value, '%') ? GNU_FORMAT : "is not one of classic, summary, gnu and none";
}

static const char *set_report_format(struct options *options, const char *value)
{
    options->config.report = REPORT_FORMAT;
    options->config.report_format = value;
    return NULL;
}

static const char *set_report_file(struct options *options, const char *value)
{
    if (!*value || *value == '-') {
        return "is not a file's name; give one, or /dev/stdout";
    }
    options->config.report_file = value;
    return NULL;
}

/* The variable of an option with an optional value is on, off or that value. */
static const char *switch_or_value(struct options *options, const char *value, option_setter *set)
{
    bool on;
    if (!number_parse_bool(value, &on)) {
        return set(options, value);
    }
    return on ? set(options, NULL) : NULL;
}

static const char *set_profile_variable(struct options *options, const char *value)
{
    return switch_or_value(options, value, set_profile);
}

static const char *set_trace_variable(struct options *options, const char *value)
{
    return switch_or_value(options, value, set_trace);
}

/* Inside a job this variable is the outer timem's, and so is the socket. */
static const char *set_control_variable(struct options *options, const char *value)
{
    return getenv(CONTROL_VARIABLE) ? NULL : switch_or_value(options, value, set_control);
}

#define ACTION_SETTER(name, which)                                                                 \
    static const char *name(struct options *options, const char *value)                            \
    {                                                                                              \
        options->action = which;                                                                   \
        options->event_pattern = value;                                                            \
        return NULL;                                                                               \
    }
ACTION_SETTER(ask_help, ACTION_HELP)
ACTION_SETTER(ask_version, ACTION_VERSION)
ACTION_SETTER(ask_check, ACTION_CHECK)
ACTION_SETTER(ask_metrics, ACTION_LIST_METRICS)
ACTION_SETTER(ask_events, ACTION_LIST_EVENTS)

#define SWITCH(member) .flag = offsetof(struct options, member)

/* clang-format off */
const struct option option_table[] = {
    {.heading = "Recording", .letters = "o", .names = "output", .value_name = "[NAME]",
     .takes = TAKES_IF_NOT_OPTION, .set = set_output, .variable = "TIMEM_OUTPUT",
     .help = "Record to NAME.json, or give NAME.jsonl or NAME.jsonl.gz\n"
             "(%p pid, %j job, %r rank, %s ranks, %h host, %m MD5,\n"
             "%{step} job step, %{user}, %{name}, %{time})"},
    {.names = "name", .value_name = "NAME", .takes = TAKES_WORD, .set = set_name,
     .variable = "TIMEM_NAME", .help = "What this is a run of, such as a workflow's step"},
    {.names = "input-size", .value_name = "SIZE|FILE", .takes = TAKES_WORD, .set = set_input_size,
     .variable = "TIMEM_INPUT_SIZE", .set_from_variable = add_input_size,
     .help = "How much input it has (40G); repeats add up"},
    {.names = "format", .value_name = "json|jsonl", .takes = TAKES_WORD, .set = set_format,
     .variable = "TIMEM_FORMAT", .help = "The encoding; jsonl is a quarter of the size (json)"},
    {.letters = "b", .names = "buffer-size", .value_name = "[N]", .takes = TAKES_IF_INTEGER,
     .set = set_buffer_size, .variable = "TIMEM_BUFFER_SIZE",
     .help = "Samples that may wait to be written (500); 0: no history"},
    {.names = "flush-interval", .value_name = "S", .takes = TAKES_WORD, .set = set_flush_interval,
     .variable = "TIMEM_FLUSH_INTERVAL", .help = "Write at least this often (1)"},

    {.heading = "Sampling", .letters = "f", .names = "sample-freq", .value_name = "HZ|auto",
     .takes = TAKES_WORD, .set = set_frequency, .variable = "TIMEM_SAMPLE_FREQ",
     .help = "Samples a second (5); auto starts at 100 and slows down"},
    {.letters = "d", .names = "sample-delay", .value_name = "S", .takes = TAKES_WORD,
     .set = set_delay, .variable = "TIMEM_SAMPLE_DELAY", .help = "Time to the first sample (1e-6)"},
    {.names = "disable-sample disable-sampling", .set = disable_sampling,
     .variable = "TIMEM_SAMPLE", .set_from_variable = set_use_sample, .help = "Totals only"},
    {.names = "control", .value_name = "[=PATH]", .takes = TAKES_ATTACHED_ONLY, .set = set_control,
     .variable = "TIMEM_CONTROL", .set_from_variable = set_control_variable,
     .help = "Let timem-ctl mark phases and change the rate"},
    {.names = "max-freq", .value_name = "HZ", .takes = TAKES_WORD, .set = set_max_frequency,
     .variable = "TIMEM_MAX_FREQ", .help = "The highest rate that timem-ctl may set (1000)"},

    {.heading = "What else to measure", .names = "why", SWITCH(config.why), .variable = "TIMEM_WHY",
     .help = "Why is it slow? All that helps, and is cheap and safe here"},
    {.letters = "e", .names = "events papi-events",
     .value_name = "EVENT...", .takes = TAKES_EVENTS, .set = set_events,
     .variable = "TIMEM_PAPI_EVENTS", .set_from_variable = add_events,
     .help = "The sets flops, stalls and memory, PAPI presets or\n"
             "native events (cycles and instructions)"},
    {.names = "disable-papi", .set = disable_papi, .variable = "TIMEM_USE_PAPI",
     .set_from_variable = set_use_papi, .help = "No counters"},
    {.names = "network-stats", .value_name = "[BOOL]", .takes = TAKES_IF_BOOLEAN,
     .set = set_network_stats, .variable = "TIMEM_NETWORK_STATS",
     .help = "Network traffic: the whole node's, not the job's"},
    {.variable = "TIMEM_NETWORK_INTERFACE", .set = set_network_interfaces},
    {.names = "pss", SWITCH(config.pss), .variable = "TIMEM_PSS",
     .help = "Memory with shared pages counted once, and swap"},
    {.names = "gpu", SWITCH(config.gpu), .variable = "TIMEM_GPU",
     .help = "The job's GPUs: how busy, their memory and energy"},
    {.names = "energy", SWITCH(config.energy), .variable = "TIMEM_ENERGY",
     .help = "Energy: the whole node's, where it can be read"},
    {.names = "advice", SWITCH(config.advice), .variable = "TIMEM_ADVICE",
     .help = "Print what to request from the scheduler"},
    {.names = "programs", SWITCH(config.programs), .variable = "TIMEM_PROGRAMS",
     .help = "What each program in the job used"},
    {.names = "commands", SWITCH(config.commands), .variable = "TIMEM_COMMANDS",
     .help = "--programs, with arguments, which can hold secrets"},
    {.names = "profile", .value_name = "[=HZ]", .takes = TAKES_ATTACHED_ONLY, .set = set_profile,
     .variable = "TIMEM_PROFILE", .set_from_variable = set_profile_variable,
     .help = "Sample call stacks (99)"},
    {.names = "profile-stack", .value_name = "SIZE", .takes = TAKES_WORD,
     .set = set_profile_stack, .variable = "TIMEM_PROFILE_STACK",
     .help = "How much of each stack to read (16K)"},
    {.names = "threads", SWITCH(config.threads), .variable = "TIMEM_THREADS",
     .help = "CPU time, CPU wait and allowed CPUs of each thread"},
    {.names = "waits", SWITCH(config.waits), .variable = "TIMEM_WAITS",
     .help = "Which process is blocked on what"},
    {.names = "trace-syscalls", .value_name = "[=LIST]", .takes = TAKES_ATTACHED_ONLY,
     .set = set_trace, .variable = "TIMEM_TRACE_SYSCALLS", .set_from_variable = set_trace_variable,
     .help = "Every system call; slow, and the job can notice it"},

    {.heading = "Running the command", .letters = "s", .names = "shell", .value_name = "[SHELL]",
     .takes = TAKES_IF_SHELL, .set = set_shell, .variable = "TIMEM_USE_SHELL",
     .set_from_variable = set_use_shell, .help = "Join the words and run them with SHELL -c ($SHELL)"},
    {.variable = "TIMEM_SHELL", .set = set_shell_path},
    {.names = "shell-flags", .value_name = "FLAGS", .takes = TAKES_WORD, .set = set_shell_flags,
     .variable = "TIMEM_SHELL_FLAGS", .help = "Flags for that shell"},
    {.letters = "F", .names = "forward-signal", .value_name = "SIG...", .takes = TAKES_SIGNALS,
     .set = set_signal, .help = "Relay only these signals; 0 for none"},
    {.names = "wait-all", SWITCH(config.wait_all), .variable = "TIMEM_WAIT_ALL",
     .help = "Wait for what the command leaves running"},
    {.names = "best-effort", SWITCH(config.best_effort), .variable = "TIMEM_BEST_EFFORT",
     .help = "Run the command even if it cannot be measured as asked"},
    {.names = "strict", SWITCH(config.strict), .variable = "TIMEM_STRICT",
     .help = "Exit with 125, not 0, if the recording is incomplete"},

    {.heading = "A job that is already running", .letters = "p", .names = "pid",
     .value_name = "PID", .takes = TAKES_WORD, .set = set_pid,
     .help = "Measure that process and its descendants from now on"},
    {.names = "duration", .value_name = "TIME", .takes = TAKES_WORD, .set = set_duration,
     .help = "With -p, stop measuring after so long: 90, 5m, 1h30m"},

    {.heading = "The report", .names = "report", .value_name = "STYLE", .takes = TAKES_WORD,
     .set = set_report, .variable = "TIMEM_REPORT_STYLE",
     .help = "summary (on a terminal), classic (elsewhere), gnu or none"},
    {.names = "report-format", .value_name = "FORMAT", .takes = TAKES_WORD,
     .set = set_report_format, .variable = "TIMEM_REPORT_FORMAT",
     .help = "As GNU time's -f ('%e %M'), and %{NAME} for any total"},
    {.names = "report-file", .value_name = "FILE", .takes = TAKES_WORD, .set = set_report_file,
     .variable = "TIMEM_REPORT_FILE", .help = "Append the report there, not to stderr"},

    {.heading = "Messages", .names = "live", SWITCH(config.live),
     .help = "Show the present use each second (with -p on a terminal)"},
    {.letters = "q", .names = "quiet", SWITCH(config.quiet),
     .help = "With -o, print only warnings and errors"},
    {.letters = "v", .names = "verbose", .value_name = "[N]", .takes = TAKES_IF_INTEGER,
     .set = set_verbose, .variable = "TIMEM_VERBOSE",
     .help = "Diagnostics; from 2, with -o, each sample in NAME.txt"},
    {.names = "debug", SWITCH(config.debug), .variable = "TIMEM_DEBUG", .help = "Diagnostics"},
    {.letters = "N", .names = "monochrome", SWITCH(config.monochrome), .help = "No colour"},
    {.names = "check", .set = ask_check, .help = "Test what timem can measure on this machine"},
    {.names = "list-metrics", .set = ask_metrics, .help = "List the metrics"},
    {.names = "list-events", .value_name = "[PATTERN]", .takes = TAKES_IF_NOT_OPTION,
     .set = ask_events, .help = "List the events that you can count here"},
    {.letters = "h?", .names = "help", .set = ask_help, .help = "Show this help"},
    {.names = "version", .set = ask_version, .help = "Show the version"},
    {.letters = "i", .names = "mpi disable-mpi indiv", SWITCH(saw_mpi_option)},
};
/* clang-format on */

const struct option *const option_table_end = option_table + ARRAY_LENGTH(option_table);
