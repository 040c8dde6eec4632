/* timem-job: what a site's scheduler puts in front of a job's script and of its tasks. It records
 * the command in the site's spool, and runs it unrecorded after any trouble.
 * Without a command it gives the job's report. Without any word it only shows that it can start. */
#include "timem/cli/options.h"
#include "timem/run/site.h"
#include "timem/supervise/supervise.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: timem-job [slurm] [spool=FOLDER] [report=WHERE] [OPTIONS] -- COMMAND...\n"
    "A site's scheduler starts this to record every job: see SITES in timem(1).\n"
    "To record a command yourself, use timem.";

static void set_report(struct site_run *site, const char *value)
{
    static const char *const places[] = {[SITE_REPORT_OUTPUT] = "output",
                                         [SITE_REPORT_BESIDE] = "beside",
                                         [SITE_REPORT_NONE] = "none"};
    for (enum site_report place = 0; place < ARRAY_LENGTH(places); place++) {
        if (strcmp(value, places[place]) == 0) {
            site->report = place;
            return;
        }
    }
    site->fault = "report= takes output, beside or none";
}

/* Leaves timem's options and the command in `argv`. */
static void take_site_words(struct site_run *site, char **argv)
{
    char **kept = argv + 1;
    char **word = kept;
    for (; *word && strcmp(*word, "--") != 0; word++) {
        if (strcmp(*word, "slurm") == 0) {
            site->is_slurm = true;
        } else if (strncmp(*word, "spool=", 6) == 0) {
            site->spool = *word + 6;
        } else if (strncmp(*word, "report=", 7) == 0) {
            set_report(site, *word + 7);
        } else {
            *kept++ = *word;
        }
    }
    site->command = kept + (*word != NULL);
    while ((*kept++ = *word++)) {
    }
}

/* The TIMEM_ variables in the job's environment are for the user's own timem. Returns NULL, or what
 * is wrong. */
static const char *parse_options(struct options *options, char **argv, char *const *command)
{
    static char flush[] = "TIMEM_FLUSH_INTERVAL=10";
    char *defaults[] = {flush, NULL};
    char **environment = environ;
    environ = defaults;
    bool is_usable = options_parse(options, argv);
    environ = environment;
    if (!is_usable) {
        return text_string(&options->error);
    }
    const struct config *config = &options->config;
    return options->action != ACTION_RUN || config->exec_words != command || config->use_shell ||
                   config->output
               ? "a word is none of spool=, report= and timem's options for what to measure"
               : NULL;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        return 0;
    }
    if (argc == 2 && strcmp(argv[1], "--help") == 0) {
        return puts(usage) < 0;
    }
    log_configure("timem", 0, false);
    static struct options options;
    struct site_run site = {.spool = "/var/spool/timem", .config = &options.config};
    take_site_words(&site, argv);
    if (!site.fault && *site.command) {
        site.fault = parse_options(&options, argv, site.command);
    }
    mirror_exit(run_for_site(&site));
}
