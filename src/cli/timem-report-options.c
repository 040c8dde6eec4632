#include "timem-report-options.h"

#include "timem/analyze/period.h"
#include "timem/base/number.h"
#include "timem/job/request.h"
#include "timem/model/units.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    SUMMARY = 1 << 0,
    PLOT = 1 << 1,
    COMPARE = 1 << 2,
    EXPORT = 1 << 3,
    REPAIR = 1 << 4,
    WATCH = 1 << 5,
    ADVISE = 1 << 6,
    WINDOWED = SUMMARY | PLOT | COMPARE | EXPORT,
    DATED = SUMMARY | ADVISE | PLOT | EXPORT,
    EVERY = WINDOWED | ADVISE | REPAIR | WATCH
};

static const struct command {
    const char *name;
    int bit;
    report_command run;
    const char *operands;
    const char *help;
} commands[] = {
    {"summary", SUMMARY, report_summary, "INPUT...",
     "What a run or job used, and what to change; with -o as .html"},
    {"advise", ADVISE, report_advise, "INPUT...",
     "What to request for each name, from all its runs"},
    {"plot", PLOT, report_plot, "INPUT...", "Charts in the terminal, or with -o as .svg or .html"},
    {"watch", WATCH, NULL, "INPUT...", "Follow running jobs until they end"},
    {"compare", COMPARE, report_compare, "BASE NEW",
     "Two runs, jobs or folders of repeats, with gates for CI"},
    {"export", EXPORT, NULL, "INPUT...", "Recordings in another format"},
    {"repair", REPAIR, report_repair, "FILE",
     "Make a torn recording valid again, in place or with -o"},
};

/* A suffix that ends another comes after it. */
static const struct export_format formats[] = {
    {"csv", report_export_csv, false, ".csv", "A row for each sample or event"},
    {"trace", report_export_trace, false, ".trace.json", "Trace events, for Perfetto"},
    {"otlp", report_export_otlp, false, ".otlp.json", "Metrics, for OpenTelemetry"},
    {"json", report_export_json, false, ".json", "The timem layout"},
    {"jsonl", report_export_jsonl, false, ".jsonl", "JSON Lines"},
    {"pprof", report_export_pprof, true, ".pb.gz", "The profile, for pprof"},
    {"folded", report_export_folded, false, ".folded",
     "The profile as folded stacks, for flame graphs"},

    {"parquet", report_export_parquet, true, ".parquet", "A row for each sample or event"},
};

enum option_id {
    OPTION_JSON,
    OPTION_ALL,
    OPTION_CSV,
    OPTION_BY,
    OPTION_SORT,
    OPTION_FOR,
    OPTION_INPUT_SIZE,
    OPTION_RECURSIVE,
    OPTION_ONCE,
    OPTION_METRICS,
    OPTION_FAIL_ABOVE,
    OPTION_FORMAT,
    OPTION_RECORDS,
    OPTION_TIMESTAMPS,
    OPTION_VERBATIM,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_FROM,
    OPTION_TO,
    OPTION_OUTPUT,
    OPTION_MONOCHROME,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT
};

/* What getopt gives for a long option lies above every letter. */
#define LONG_OPTIONS 256

static const struct option_row {
    const char *name;
    char letter;
    const char *value;
    int commands;
    const char *help;
} options[OPTION_COUNT] = {
    [OPTION_JSON] = {"json", 0, NULL, SUMMARY | ADVISE | COMPARE, "JSON, for scripts"},
    [OPTION_ALL] = {"all", 0, NULL, SUMMARY | ADVISE | COMPARE, "Show every figure and row"},
    [OPTION_CSV] = {"csv", 0, NULL, SUMMARY, "A row for each job, for spreadsheets"},
    [OPTION_BY] = {"by", 0, "KEY", SUMMARY, "Group jobs by user, account, name or program"},
    [OPTION_SORT] = {"sort", 0, "ORDER", SUMMARY, "Order jobs by waste, cpu, memory or time"},
    [OPTION_FOR] = {"for", 0, "SYSTEM", SUMMARY | ADVISE | PLOT | WATCH,
                    "Word the request for another system, such as pbs"},
    [OPTION_INPUT_SIZE] = {"input-size", 0, "SIZE", ADVISE,
                           "Advise for an input of this size, such as 40G"},
    [OPTION_RECURSIVE] = {"recursive", 'r', NULL, EVERY & ~REPAIR, "Also read subfolders"},
    [OPTION_ONCE] = {"once", 0, NULL, WATCH, "Print the screen once, and exit"},
    [OPTION_METRICS] = {"metrics", 0, "LIST", PLOT, "The metrics to draw, separated by commas"},
    [OPTION_FAIL_ABOVE] = {"fail-above", 0, "METRIC=MAX", COMPARE,
                           "Exit 1 above a rise (5%) or an amount (2G, 90s)"},
    [OPTION_FORMAT] = {"format", 0, "FORMAT", EXPORT,
                       "See below; by default from the suffix of -o"},
    [OPTION_RECORDS] = {"records", 0, "TYPE", EXPORT,
                        "csv, parquet: sample (default), syscall, ..."},
    [OPTION_TIMESTAMPS] = {"timestamps", 0, NULL, EXPORT, "pprof: keep the time of each stack"},
    [OPTION_VERBATIM] = {"verbatim", 0, NULL, SUMMARY | EXPORT,
                         "csv: no ' before text that looks like a formula"},
    [OPTION_SINCE] = {"since", 0, "WHEN", DATED, "Only jobs that started since: 7d, 2026-03-01"},
    [OPTION_UNTIL] = {"until", 0, "WHEN", DATED, "Only jobs that started until then"},
    [OPTION_FROM] = {"from", 0, "TIME", WINDOWED | WATCH,
                     "Start at a time (90s; -5m from the end) or a mark"},
    [OPTION_TO] = {"to", 0, "TIME", WINDOWED, "End at a time or a mark"},
    [OPTION_OUTPUT] = {"output", 'o', "FILE", EVERY & ~WATCH, "Write to FILE"},
    [OPTION_MONOCHROME] = {"monochrome", 'N', NULL, EVERY, "No colour"},
    [OPTION_HELP] = {"help", 'h', NULL, EVERY, "Show this help"},
    [OPTION_VERSION] = {"version", 0, NULL, EVERY, "Show the version"},
};

static void print_options(int bits)
{
    puts("\nOptions:");
    for (const struct option_row *row = options; row < options + OPTION_COUNT; row++) {
        char usage[64];
        snprintf(usage, sizeof usage, "%c%c%c --%s %s", row->letter ? '-' : ' ',
                 row->letter ? row->letter : ' ', row->letter ? ',' : ' ', row->name,
                 row->value ? row->value : "");
        if (row->commands & bits) {
            printf("  %-28s%s\n", usage, row->help);
        }
    }
}

static void print_help(const struct command *only)
{
    if (only) {
        printf("Usage: timem-report %s [OPTIONS] %s\n%s.\n", only->name, only->operands,
               only->help);
    } else {
        puts("Usage: timem-report COMMAND [OPTIONS] INPUT...\nReads recordings made by "
             "timem.\n\nCommands:");
        for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
            printf("  %-8s%-10s%s\n", commands[i].name, commands[i].operands, commands[i].help);
        }
    }
    print_options(only ? only->bit : EVERY);
    if (!only || only->bit == EXPORT) {
        puts("\nFormats:");
        for (size_t i = 0; i < ARRAY_LENGTH(formats); i++) {
            printf("  %-9s%-13s%s\n", formats[i].name, formats[i].suffix, formats[i].help);
        }
    }
    puts("\nAn input is a .json or .jsonl recording, gzipped or not, a folder of them, or -\n"
         "for standard input. Exit status: 0, 1 if a gate fails, 2 for trouble.\n"
         "See timem-report(1).");
}

/* Each option's last value, "" for a flag, or NULL. Leaves the operands from `optind` on. */
static bool read_options(struct invocation *invocation, int argc, char **argv, const char **given)
{
    struct option table[OPTION_COUNT + 1] = {0};
    for (int id = 0; id < OPTION_COUNT; id++) {
        table[id] =
            (struct option){options[id].name, options[id].value ? required_argument : no_argument,
                            NULL, LONG_OPTIONS + id};
    }
    for (int found; (found = getopt_long(argc, argv, ":o:rNh", table, NULL)) != -1;) {
        if (found == ':') {
            log_error("%s needs a value", argv[optind - 1]);
            return false;
        }
        int id = 0;
        while (id < OPTION_COUNT && found != LONG_OPTIONS + id && found != options[id].letter) {
            id++;
        }
        if (id == OPTION_COUNT) {
            bool is_letter = optopt > 0 && optopt < LONG_OPTIONS;
            log_error("unknown option %s; see timem-report --help",
                      is_letter ? (char[]){'-', (char)optopt, '\0'} : argv[optind - 1]);
            return false;
        }
        given[id] = options[id].value ? optarg : "";
        if (id == OPTION_FAIL_ABOVE) {
            invocation->gates[invocation->request.gate_count++] = optarg;
        }
    }
    return true;
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; name && i < ARRAY_LENGTH(commands); i++) {
        if (strcmp(commands[i].name, name) == 0) {
            return &commands[i];
        }
    }
    return NULL;
}

static bool names_format(const char *output, const struct export_format *format)
{
    char gzipped[32];
    snprintf(gzipped, sizeof gzipped, "%s.gz", format->suffix);
    return text_has_suffix(output, format->suffix) || text_has_suffix(output, gzipped);
}

static const struct export_format *find_format(const char *name, const char *output)
{
    struct text names = {0};
    for (const struct export_format *format = formats; format < formats + ARRAY_LENGTH(formats);
         format++) {
        if (name ? strcasecmp(name, format->name) == 0 : output && names_format(output, format)) {
            text_free(&names);
            return format;
        }
        text_printf(&names, "%s%s", names.length ? ", " : "", format->name);
    }
    if (name) {
        log_error("unknown format '%s'; the formats are %s", name, text_string(&names));
    } else {
        log_error("export needs --format, one of %s", text_string(&names));
    }
    text_free(&names);
    return NULL;
}

static bool choose_format(struct invocation *invocation, const char *const *given)
{
    const struct export_format *format =
        find_format(given[OPTION_FORMAT], invocation->request.output_path);
    if (!format) {
        return false;
    }
    if (given[OPTION_RECORDS] && format->run != report_export_csv &&
        format->run != report_export_parquet) {
        log_warning("--records is for csv and parquet, and has no effect on %s", format->name);
    }
    if (given[OPTION_TIMESTAMPS] && format->run != report_export_pprof) {
        log_warning("--timestamps is for pprof, and has no effect on %s", format->name);
    }
    invocation->format = format;
    invocation->run = format->run;
    return true;
}

/* The place of the option's value among `words`, whose first stands for no value; or -1. */
static int choose_word(enum option_id id, const char *given, const char *const *words, int count)
{
    struct text names = {0};
    int found = given ? -1 : 0;
    for (int i = 1; given && i < count; i++) {
        found = strcasecmp(given, words[i]) == 0 ? i : found;
        text_printf(&names, "%s%s", i == 1 ? "" : i + 1 < count ? ", " : " or ", words[i]);
    }
    if (found < 0) {
        log_error("--%s takes %s, not '%s'", options[id].name, text_string(&names), given);
    }
    text_free(&names);
    return found;
}

static bool choose_listing(struct report_request *request, const char *const *given)
{
    static const char *const keys[] = {[JOB_KEY_USER] = "user",
                                       [JOB_KEY_ACCOUNT] = "account",
                                       [JOB_KEY_NAME] = "name",
                                       [JOB_KEY_PROGRAM] = "program"};
    static const char *const orders[] = {[JOB_ORDER_WASTE] = "waste",
                                         [JOB_ORDER_CPU] = "cpu",
                                         [JOB_ORDER_MEMORY] = "memory",
                                         [JOB_ORDER_TIME] = "time"};
    if (given[OPTION_CSV] && given[OPTION_JSON]) {
        log_error("give --csv or --json, not both");
        return false;
    }
    int by = choose_word(OPTION_BY, given[OPTION_BY], keys, (int)ARRAY_LENGTH(keys));
    int order = choose_word(OPTION_SORT, given[OPTION_SORT], orders, (int)ARRAY_LENGTH(orders));
    if (by < 0 || order < 0) {
        return false;
    }
    request->csv = given[OPTION_CSV];
    request->by = (enum job_key)by;
    request->order = (enum job_order)order;
    return true;
}

#define SYNTAXES_MAX 16

static bool choose_syntax(struct report_request *request, const struct command *command,
                          const char *given)
{
    static const char *const engines[] = {
        [ENGINE_NEXTFLOW] = "nextflow", [ENGINE_SNAKEMAKE] = "snakemake"};
    const char *names[SYNTAXES_MAX + ARRAY_LENGTH(engines)] = {0};
    int count = 1;
    for (const struct syntax *syntax = syntaxes; syntax->name && count <= SYNTAXES_MAX; syntax++) {
        names[count++] = syntax->name;
    }
    int last_syntax = count - 1;
    for (size_t i = 1; command->bit == ADVISE && i < ARRAY_LENGTH(engines); i++) {
        names[count++] = engines[i];
    }
    int found = choose_word(OPTION_FOR, given, names, count);
    request->engine =
        found > last_syntax ? (enum workflow_engine)(found - last_syntax) : ENGINE_NONE;
    syntax_choose(syntax_find(given));
    return found >= 0;
}

/* A bare number below this has probably lost its unit. */
#define BARE_SIZE_MIN 1024

static bool choose_input_size(struct report_request *request, const char *given)
{
    request->input_bytes = VALUE_UNKNOWN;
    if (given && (!units_parse_size(given, &request->input_bytes) ||
                  (request->input_bytes < BARE_SIZE_MIN && !given[strspn(given, "0123456789.")]))) {
        log_error("--input-size takes a size with its unit, such as 40G or 500M, not '%s'", given);
        return false;
    }
    return true;
}

static bool fits_command(const struct command *command, const char *const *given, int path_count)
{
    for (int id = 0; id < OPTION_COUNT; id++) {
        if (given[id] && !(options[id].commands & command->bit)) {
            log_error("%s has no option --%s; see timem-report %s --help", command->name,
                      options[id].name, command->name);
            return false;
        }
    }
    if (path_count == 0 || (command->bit == COMPARE && path_count != 2) ||
        (command->bit == REPAIR && path_count != 1)) {
        log_error("usage: timem-report %s [OPTIONS] %s", command->name, command->operands);
        return false;
    }
    if (given[OPTION_OUTPUT] && !*given[OPTION_OUTPUT]) {
        log_error("-o needs a file name");
        return false;
    }
    return true;
}

static void fill_request(struct report_request *request, const struct command *command,
                         const char *const *given)
{
    request->output_path = given[OPTION_OUTPUT];
    if (request->output_path && strcmp(request->output_path, "-") == 0) {
        /* For repair, no output means the input. */
        request->output_path = command->bit == REPAIR ? "/dev/stdout" : NULL;
    }
    request->window = (struct window){given[OPTION_FROM], given[OPTION_TO]};
    request->json = given[OPTION_JSON];
    request->all = given[OPTION_ALL];
    request->metrics = given[OPTION_METRICS];
    request->records = given[OPTION_RECORDS] ? given[OPTION_RECORDS] : "sample";
    request->timestamps = given[OPTION_TIMESTAMPS];
    request->verbatim = given[OPTION_VERBATIM];
}

enum report_status invocation_parse(struct invocation *invocation, int argc, char **argv)
{
    const char **gates = calloc((size_t)argc + 1, sizeof *gates);
    *invocation = (struct invocation){.gates = gates, .request.gates = gates};
    const char *given[OPTION_COUNT] = {0};
    if (!gates || !read_options(invocation, argc, argv, given)) {
        return REPORT_TROUBLE;
    }
    log_configure("timem-report", 0, !given[OPTION_MONOCHROME]);
    const char *word = optind < argc ? argv[optind] : NULL;
    const struct command *command = find_command(word);
    if (given[OPTION_HELP] || given[OPTION_VERSION]) {
        if (given[OPTION_HELP]) {
            print_help(command);
        } else {
            puts("timem-report " PACKAGE_VERSION);
        }
        return fflush(stdout) == 0 ? REPORT_OK : REPORT_TROUBLE;
    }
    if (!command) {
        log_error("%s%s%s: give summary, advise, plot, watch, compare, export or repair, or --help",
                  word ? "unknown command '" : "no command", word ? word : "", word ? "'" : "");
        return REPORT_TROUBLE;
    }
    invocation->run = command->run;
    invocation->recursive = given[OPTION_RECURSIVE];
    invocation->paths = argv + optind + 1;
    if (command->bit == WATCH) {
        invocation->watch = (struct watch_request){invocation->paths, invocation->recursive,
                                                   given[OPTION_ONCE], given[OPTION_FROM]};
    }
    fill_request(&invocation->request, command, given);
    bool valid =
        fits_command(command, given, argc - optind - 1) &&
        choose_listing(&invocation->request, given) &&
        choose_syntax(&invocation->request, command, given[OPTION_FOR]) &&
        choose_input_size(&invocation->request, given[OPTION_INPUT_SIZE]) &&
        period_parse(&invocation->request.period, given[OPTION_SINCE], given[OPTION_UNTIL]) &&
        (command->bit != EXPORT || choose_format(invocation, given));
    return valid ? REPORT_OK : REPORT_TROUBLE;
}

void invocation_free(struct invocation *invocation)
{
    free(invocation->gates);
}
