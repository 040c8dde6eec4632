#include "timem/cli/options.h"

#include "random.h"

#include "timem/base/number.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct options options;
static const struct config *const config = &options.config;

static void free_options(void)
{
    options_free(&options);
}

TestSuite(options, .fini = free_options);

/* Parses words separated by spaces, and returns the command's words, or NULL on bad usage. */
static const char *command_of(const char *line)
{
    static char copy[512];
    static char *words[64];
    snprintf(copy, sizeof copy, "timem %s", line);
    size_t count = 0;
    for (char *rest = copy; rest;) {
        words[count++] = strsep(&rest, " ");
    }
    words[count] = NULL;
    options_free(&options);
    if (!options_parse(&options, words)) {
        return NULL;
    }
    return config->exec_words[0] ? line + (config->exec_words[0] - words[1]) : "";
}

Test(options, the_command_starts_at_the_first_word_that_is_not_ours)
{
    static const char *const cases[][2] = {
        {"ls -l", "ls -l"},
        {"git log -- file", "git log -- file"},
        {"-s git log -- f", "git log -- f"},
        {"-s bash -- echo", "echo"},
        {"-s /opt/mysh -- echo", "echo"},
        {"-s ssh host", "ssh host"},
        {"-F 15 kill 1", "kill 1"},
        {"-F TERM SIGUSR1 2 R script", "R script"},
        {"-b 7z a", "7z a"},
        {"-b 20 -v 2 ls", "ls"},
        {"-o -q ls", "ls"},
        {"-o out ls", "ls"},
        {"-e PAPI_TOT_CYC PAPI_TOT_INS my_app", "my_app"},
        {"-e cycles perf::CS my_event -- ls", "ls"},
        {"--network-stats off ls", "ls"},
        {"--network-stats true", "true"},
        {"--profile 10 x", "10 x"},
        {"-- -q", "-q"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        const char *command = command_of(cases[i][0]);
        cr_assert_not_null(command, "%s: %s", cases[i][0], options.error.data);
        cr_assert_str_eq(command, cases[i][1]);
    }
}

Test(options, values_attach_and_letters_cluster)
{
    cr_assert(command_of("-qb -f20 --output=a.jsonl -d=2 -e a,b;c -e a -vv ls"));
    cr_assert(config->quiet && config->buffer_size == 500 && config->verbose == 2);
    cr_assert(config->sample_freq == 20 && config->sample_delay == 2);
    cr_assert(config->format == FORMAT_JSONL && config->event_count == 3);
    cr_assert(command_of("-bq -F USR1 ls"));
    cr_assert(config->quiet && config->forwarded_signals == 1U << (SIGUSR1 - 1));
    cr_assert(command_of("-F 0 -f 0 ls"));
    cr_assert(config->forwarded_signals == 0 && !config->use_sample);
}

Test(options, flags_beat_the_environment)
{
    setenv("TIMEM_SAMPLE_FREQ", "7", 1);
    setenv("TIMEM_SAMPLE", "OFF", 1);
    setenv("TIMEM_PAPI_EVENTS", "a b", 1);
    setenv("TIMEM_USE_PAPI", "no", 1);
    cr_assert(command_of("ls"));
    cr_assert(config->sample_freq == 7 && !config->use_sample);
    cr_assert(config->use_papi && config->event_count == 2);
    cr_assert(command_of("-f 9 -e c ls"));
    cr_assert(config->sample_freq == 9 && config->use_sample && config->event_count == 1);
    unsetenv("TIMEM_PAPI_EVENTS");
    cr_assert(command_of("ls"));
    cr_assert(!config->use_papi);
}

Test(options, nothing_after_the_separator_is_ours)
{
    static const char *const words[] = {"-o",  "-b", "-v",   "-s", "-q",  "-F", "15",
                                        "-e",  "-f", "a_b",  "sh", "off", "0",  "--control",
                                        "-qb", "--", "auto", "-",  "=",   "-d", "--network-stats"};
    uint64_t seed = 6;
    int accepted = 0;
    for (int round = 0; round < 5000; round++) {
        struct text line = {0};
        for (uint64_t left = random_below(&seed, 6); left > 0; left--) {
            text_printf(&line, "%s ", words[random_below(&seed, ARRAY_LENGTH(words))]);
        }
        text_add(&line, "-- job -f 1");
        const char *command = command_of(line.data);
        cr_assert(command ? strstr(command, "job -f 1") != NULL : options.error.length > 0, "%s",
                  line.data);
        accepted += command != NULL;
        text_free(&line);
    }
    cr_assert_gt(accepted, 2500);
}
