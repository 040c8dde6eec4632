#include "event_word.h"
#include "option_table.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/secrets.h"
#include "timem/base/signame.h"
#include "timem/model/event_sets.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_MAX_FREQ 1000
#define GNU_APPEND "for GNU time's -a -o FILE, use --report-file FILE"

struct parser {
    struct options *options;
    char *const *next; /* the first word that is not yet taken */
    char spelling[64]; /* of the option in hand, for messages */
};

static bool *flag_of(struct options *options, const struct option *option)
{
    return (bool *)((char *)options + option->flag);
}

static void note_bad_variable(struct options *options, const char *name, const char *value,
                              const char *fault)
{
    text_printf(&options->variables, "%s: '", name);
    text_add_printable(&options->variables, value);
    text_printf(&options->variables, "' %s\n", fault);
}

static void read_variable(struct options *options, const struct option *option)
{
    const char *value = option->variable ? getenv(option->variable) : NULL;
    /* Empty means off where that makes sense, and otherwise not set. */
    if (!value || (!*value && option->takes != TAKES_NOTHING)) {
        return;
    }
    option_setter *set = option->set_from_variable ? option->set_from_variable : option->set;
    const char *fault = set ? set(options, value)
                        : number_parse_bool(value, flag_of(options, option))
                            ? NULL
                            : "is neither on nor off";
    if (fault) {
        note_bad_variable(options, option->variable, value, fault);
    }
}

static const char *style_variable(char name[32], const char *group, const char *setting)
{
    stpcpy(stpcpy(stpcpy(name, "TIMEM_"), group), setting);
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static void read_digits(struct options *options, const char *group, const char *setting, int limit,
                        int *digits)
{
    char name[32];
    const char *value = style_variable(name, group, setting);
    uint64_t number;
    if (value && number_parse_u64(value, &number) && number <= (uint64_t)limit) {
        *digits = (int)number;
    } else if (value) {
        char fault[48];
        snprintf(fault, sizeof fault, "is not a whole number from 0 to %d", limit);
        note_bad_variable(options, name, value, fault);
    }
}

static void read_style(struct options *options, const char *group, struct quantity_style *style)
{
    read_digits(options, group, "WIDTH", QUANTITY_WIDTH_MAX, &style->width);
    read_digits(options, group, "PRECISION", QUANTITY_PRECISION_MAX, &style->precision);
    char name[32];
    const char *value = style_variable(name, group, "SCIENTIFIC");
    if (value && !number_parse_bool(value, &style->scientific)) {
        note_bad_variable(options, name, value, "is neither on nor off");
    }
}

static void read_units(struct options *options)
{
    struct units *units = &options->config.units;
    read_style(options, "", &units->other);
    units->timing.width = units->memory.width = units->other.width;
    units->timing.precision = units->memory.precision = units->other.precision;
    units->timing.scientific = units->memory.scientific = units->other.scientific;
    read_style(options, "TIMING_", &units->timing);
    read_style(options, "MEMORY_", &units->memory);

    char name[32];
    const char *value = style_variable(name, "TIMING_", "UNITS");
    if (value && !units_parse_timing(value, &units->timing)) {
        note_bad_variable(options, name, value,
                          "is not one of nsec, usec, msec, csec, dsec, sec, min and hr");
    }
    value = style_variable(name, "MEMORY_", "UNITS");
    if (value && !units_parse_memory(value, &units->memory)) {
        note_bad_variable(options, name, value, "is not one of B, KB to PB, and KiB to PiB");
    }
}

static bool is_listed_shell(const char *word)
{
    char shells[8192];
    fd_read_file("/etc/shells", shells, sizeof shells);
    char *rest = shells;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (*line == '/' &&
            (strcmp(line, word) == 0 || strcmp(strrchr(line, '/') + 1, word) == 0)) {
            return true;
        }
    }
    return false;
}

static bool is_integer(const char *word)
{
    word += *word == '-';
    return *word && !word[strspn(word, "0123456789")];
}

static bool separator_follows(char *const *word)
{
    while (*word && strcmp(*word, "--") != 0) {
        word++;
    }
    return *word != NULL;
}

/* Whether the next word is an optional value, or a further one, and not the command. */
static bool takes_next(enum option_takes takes, char *const *next)
{
    const char *word = *next;
    bool unused;
    if (!word || !*word) {
        return false;
    }
    switch (takes) {
    case TAKES_IF_NOT_OPTION:
        return *word != '-' || !word[1];
    case TAKES_IF_INTEGER:
        return is_integer(word);
    case TAKES_IF_BOOLEAN:
        /* Alone at the end, `true`, `false` and `yes` are commands. */
        return number_parse_bool(word, &unused) && next[1];
    case TAKES_IF_SHELL:
        return (next[1] && strcmp(next[1], "--") == 0 && text_has_suffix(word, "sh") &&
                *word != '-') ||
               is_listed_shell(word);
    case TAKES_SIGNALS:
        return is_integer(word) || signame_parse(word) >= 0 || strncmp(word, "SIG", 3) == 0;
    case TAKES_EVENTS:
        return strncmp(word, "PAPI_", 5) == 0 ||
               (event_set_find(word) && next[1] && word_is_event(word)) ||
               (*word != '-' && separator_follows(next) && word_is_event(word));
    default:
        return false;
    }
}

static bool set_value(struct parser *parser, const struct option *option, const char *value)
{
    if (!option->set) {
        *flag_of(parser->options, option) = true;
        return true;
    }
    const char *fault = option->set(parser->options, value);
    if (fault) {
        text_printf(&parser->options->error, "%s: '%s' %s", parser->spelling, value, fault);
    }
    return !fault;
}

static bool apply(struct parser *parser, const struct option *option, const char *value)
{
    enum option_takes takes = option->takes;
    bool takes_several = takes == TAKES_SIGNALS || takes == TAKES_EVENTS;
    if (!value && (takes == TAKES_WORD || takes_several)) {
        if (!*parser->next || strcmp(*parser->next, "--") == 0) {
            text_printf(&parser->options->error, "%s needs a value: %s%s", parser->spelling,
                        option->value_name,
                        strcmp(parser->spelling, "-p") == 0 ? "; " GNU_PORTABILITY : "");
            return false;
        }
        value = *parser->next++;
    } else if (!value && takes_next(takes, parser->next)) {
        value = *parser->next++;
    }
    bool ok = set_value(parser, option, value);
    while (ok && takes_several && takes_next(takes, parser->next)) {
        ok = set_value(parser, option, *parser->next++);
    }
    return ok;
}

static bool refuse_unknown(struct parser *parser)
{
    static const char *const gnu_habits[][2] = {
        {"-a", GNU_APPEND},
        {"--append", GNU_APPEND},
        {"--portability", GNU_PORTABILITY},
        {"-V", "use --version"},
    };
    const char *advice = "see --help";
    for (size_t i = 0; i < ARRAY_LENGTH(gnu_habits); i++) {
        advice = strcmp(parser->spelling, gnu_habits[i][0]) == 0 ? gnu_habits[i][1] : advice;
    }
    text_printf(&parser->options->error, "unknown option '%s'; %s", parser->spelling, advice);
    return false;
}

static bool has_name(const struct option *option, const char *name, size_t length)
{
    for (const char *at = option->names; at && *at; at += strspn(at, " ")) {
        size_t candidate = strcspn(at, " ");
        if (candidate == length && strncmp(at, name, length) == 0) {
            return true;
        }
        at += candidate;
    }
    return false;
}

static bool parse_long(struct parser *parser, const char *word)
{
    size_t length = strcspn(word, "=");
    const char *value = word[length] ? word + length + 1 : NULL;
    snprintf(parser->spelling, sizeof parser->spelling, "%.*s", (int)length, word);
    for (const struct option *option = option_table; option < option_table_end; option++) {
        if (!has_name(option, word + 2, length - 2)) {
            continue;
        }
        if (value && option->takes == TAKES_NOTHING) {
            text_printf(&parser->options->error, "%s takes no value", parser->spelling);
            return false;
        }
        return apply(parser, option, value);
    }
    return refuse_unknown(parser);
}

static const struct option *find_letter(char letter)
{
    for (const struct option *option = option_table; option < option_table_end; option++) {
        if (option->letters && strchr(option->letters, letter)) {
            return option;
        }
    }
    return NULL;
}

static bool parse_cluster(struct parser *parser, const char *word)
{
    for (const char *letter = word + 1; *letter; letter++) {
        memcpy(parser->spelling, (char[]){'-', *letter, '\0'}, 3);
        const struct option *option = find_letter(*letter);
        if (!option) {
            return refuse_unknown(parser);
        }
        const char *rest = letter + 1;
        if (!*rest) {
            return apply(parser, option, NULL);
        }
        /* In -bq and -sq the rest is more options; in -b20, -s/bin/sh and -oq it is the value. */
        bool rest_is_value = option->takes == TAKES_IF_INTEGER ? !find_letter(*rest)
                             : option->takes == TAKES_IF_SHELL
                                 ? *rest == '=' || text_has_suffix(rest, "sh")
                                 : option->takes != TAKES_NOTHING;
        if (rest_is_value) {
            return apply(parser, option, rest + (*rest == '='));
        }
        if (!set_value(parser, option, NULL)) {
            return false;
        }
    }
    return true;
}

static void set_defaults(struct options *options, const char *program)
{
    const char *shell = getenv("SHELL");
    *options = (struct options){.config = {
                                    .program = program,
                                    .flush_interval = 1,
                                    .buffer_size = 500,
                                    .use_sample = true,
                                    .sample_freq = 5,
                                    .sample_delay = 1e-6,
                                    .use_papi = true,
                                    .shell = shell && *shell ? shell : "/bin/sh",
                                    .shell_flags = "",
                                    .report = REPORT_DEFAULT,
                                    .forwarded_signals = ~UINT64_C(0),
                                    .units = units_default(),
                                }};
}

static void settle_events(struct options *options)
{
    struct config *config = &options->config;
    for (size_t i = 0; i < options->event_names.count; i++) {
        const char *name = options->event_names.entries[i]->key;
        config->event_sets |= event_set_find(name);
        if (!event_set_find(name)) {
            config->events[config->event_count++] = name;
        }
    }
    config->events_given = config->event_count > 0;
    if (!config->events_given) {
        config->events[config->event_count++] = "PAPI_TOT_CYC";
        config->events[config->event_count++] = "PAPI_TOT_INS";
        config->use_papi &= !options->default_events_off || config->event_sets;
    }
}

static bool needs_lines(const struct config *config)
{
    return config->profile_freq > 0 || config->trace_syscalls;
}

static void settle_format(struct options *options)
{
    struct config *config = &options->config;
    if (!config->output) {
        return;
    }
    bool was_chosen = options->format_was_chosen || text_has_suffix(config->output, ".json");
    bool names_lines =
        text_has_suffix(config->output, ".jsonl") || text_has_suffix(config->output, ".jsonl.gz");
    if (names_lines || ((needs_lines(config) || config->why) && !was_chosen)) {
        config->format = FORMAT_JSONL;
    }
}

static void settle_why(struct options *options)
{
    struct config *config = &options->config;
    config->why_is_alone = !config->programs && config->profile_freq <= 0 && !config->threads &&
                           !config->waits && !config->gpu && !config->trace_syscalls;
    options->why_lacks_stacks = config->output && config->format == FORMAT_JSON;
    config->optional = (struct optional_measurements){.profile = config->profile_freq <= 0 &&
                                                                 !options->why_lacks_stacks,
                                                      .programs = !config->programs,
                                                      .gpu = !config->gpu};
    /* Events that were named keep the counters to themselves. An attachment would need a
     * descriptor for each event and thread. */
    config->optional.event_sets = !config->events_given && !config->event_sets && !config->pid;
    config->profile_freq = config->optional.profile ? DEFAULT_PROFILE_FREQ : config->profile_freq;
    config->programs = config->gpu = true;
    config->threads |= config->use_sample;
    config->waits |= config->use_sample;
    config->report = config->report == REPORT_DEFAULT ? REPORT_SUMMARY : config->report;
}

static const char *settle_command(const struct config *config)
{
    if (!config->command[0]) {
        return config->output && *config->output
                   ? "no command follows the output's name; write -o NAME -- COMMAND, or -o -- "
                     "COMMAND"
                   : "no command to run; see --help";
    }
    return config->duration_ns ? "--duration needs -p; to end a command in time, use `timeout`"
                               : NULL;
}

static const char *settle_attachment(struct config *config)
{
    config->use_shell = false;
    config->live |= !config->quiet && isatty(STDERR_FILENO);
    if (config->command[0]) {
        return "-p takes one pid, and no command";
    }
    if (config->trace_syscalls) {
        return "--trace-syscalls would stop the job at each call, which -p never does; --waits "
               "shows the calls that block";
    }
    return config->use_sample ? NULL
                              : "-p needs sampling: Linux gives a job's totals only to its parent";
}

/* Settles what depends on several options, and returns what is wrong with them together. */
static const char *settle(struct options *options)
{
    struct config *config = &options->config;
    settle_events(options);
    config->use_sample &= config->sample_freq > 0 && !options->sampling_off_by_variable;
    config->quiet |= config->verbose < 0;
    config->programs |= config->commands;
    settle_format(options);
    if (config->why) {
        settle_why(options);
    }
    if (config->max_freq == 0) {
        config->max_freq =
            config->sample_freq > DEFAULT_MAX_FREQ ? config->sample_freq : DEFAULT_MAX_FREQ;
    }

    const char *fault = config->pid ? settle_attachment(config) : settle_command(config);
    if (fault) {
        return fault;
    }
    if (config->live && !config->use_sample) {
        return "--live shows the latest sample, but sampling is off";
    }
    if (config->sample_freq > config->max_freq) {
        return "the sampling rate is above --max-freq";
    }
    if (config->output && config->format == FORMAT_JSON && needs_lines(config)) {
        return "stacks and system calls are too many for a .json recording; give -o a name that "
               "ends in .jsonl";
    }
    return NULL;
}

bool options_parse(struct options *options, char *const *argv)
{
    set_defaults(options, argv[0] ? argv[0] : "timem");
    read_units(options);
    /* The rate's variable comes before TIMEM_SAMPLE in the table, so only a flag overrides that. */
    for (const struct option *option = option_table; option < option_table_end; option++) {
        read_variable(options, option);
    }

    struct parser parser = {.options = options, .next = argv + (argv[0] != NULL)};
    while (*parser.next && (*parser.next)[0] == '-' && (*parser.next)[1]) {
        const char *word = *parser.next++;
        if (strcmp(word, "--") == 0) {
            break;
        }
        if (!(word[1] == '-' ? parse_long(&parser, word) : parse_cluster(&parser, word))) {
            return false;
        }
    }
    options->config.exec_words = parser.next;
    options->masked_command = secrets_mask_list(parser.next);
    /* Without memory the job still runs, and nothing of its command line is shown. */
    static char mask[] = SECRET_MASK;
    static char *const hidden[] = {mask, NULL};
    options->config.command =
        options->masked_command ? options->masked_command : hidden + !*parser.next;
    const char *fault = options->action == ACTION_RUN ? settle(options) : NULL;
    if (fault) {
        text_add(&options->error, fault);
    }
    return !fault;
}

void options_free(struct options *options)
{
    text_free(&options->error);
    text_free(&options->variables);
    tally_free(&options->event_names);
    free(options->masked_command);
}
