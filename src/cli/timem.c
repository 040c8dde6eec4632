#include "timem/base/fd.h"
#include "timem/base/table.h"
#include "timem/cli/options.h"
#include "timem/run/columns.h"
#include "timem/run/run.h"
#include "timem/sources/counters.h"
#include "timem/sources/source.h"
#include "timem/supervise/supervise.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void print_metrics(struct text *out)
{
    static const char *const headings[] = {"NAME", "UNIT", "KIND", "MEANING"};
    struct table table = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++) {
        table_column(&table, headings[i], ALIGN_LEFT);
    }
    struct layout layout = {0};
    run_list_columns(&layout);
    for (size_t i = 0; i < layout_count(&layout); i++) {
        const struct column *column = layout_column(&layout, i);
        if (layout.has[i]) {
            table_cell(&table, "%s", column->name);
            table_cell(&table, "%s", column_unit_name(column));
            table_cell(&table, "%s", kind_name(column->kind));
            table_cell(&table, "%s", column->help);
        }
    }
    table_print(out, &table);
}

static int answer_question(const struct options *options)
{
    struct text out = {0};
    if (options->action == ACTION_LIST_EVENTS) {
        return counters_list(options->event_pattern);
    }
    int status = 0;
    if (options->action == ACTION_CHECK) {
        status = run_check_machine(&out) ? EXIT_SUCCESS : EXIT_FAILURE;
    } else if (options->action == ACTION_HELP) {
        options_print_help(&out);
    } else if (options->action == ACTION_LIST_METRICS) {
        print_metrics(&out);
    } else {
        text_add(&out, PACKAGE_STRING "\n");
    }
    int error = fd_write_all(STDOUT_FILENO, out.data, out.length);
    text_free(&out);
    if (error) {
        log_error("cannot write to stdout: %s", strerror(-error));
    }
    return error ? EXIT_TIMEM_FAILED : status;
}

static bool accept_variables(const struct options *options)
{
    for (const char *line = text_string(&options->variables); *line;) {
        int length = (int)strcspn(line, "\n");
        source_refuse(&options->config, "%.*s", length, line);
        line += length + (line[length] == '\n');
    }
    return options->variables.length == 0 || options->config.best_effort;
}

int main(int argc, char **argv)
{
    (void)argc;
    struct options options;
    bool usable = options_parse(&options, argv);
    const struct config *config = &options.config;
    log_configure("timem", config->debug ? 1 : config->verbose, !config->monochrome);

    int status = W_EXITCODE(EXIT_TIMEM_FAILED, 0);
    if (!usable) {
        log_error("%s", text_string(&options.error));
    } else if (options.action != ACTION_RUN) {
        status = W_EXITCODE(answer_question(&options), 0);
    } else if (accept_variables(&options)) {
        if (options.saw_mpi_option) {
            log_warning("no MPI option is needed: each rank records itself, and `timem-report "
                        "summary FOLDER` merges them");
        }
        if (options.why_lacks_stacks) {
            log_warning(
                "--why takes no stacks for a .json recording; for those, give -o a name that "
                "ends in .jsonl");
        }
        status = config->pid ? run_attached(config) : run_command(config);
    }
    options_free(&options);
    mirror_exit(status);
}
