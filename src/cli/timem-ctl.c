#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/control/control.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    EXIT_REFUSED = 1,
    EXIT_USAGE = 2
};

struct command {
    const char *name;
    const char *argument; /* NULL if it takes none */
    const char *help;
};

static const struct command commands[] = {
    {"mark", "TEXT", "Start a phase, and take a sample; outside timem, do nothing"},
    {"rate", "HZ", "Change the sampling rate"},
    {"pause", NULL, "Stop sampling; the totals stay exact"},
    {"resume", NULL, "Start sampling again"},
    {"flush", NULL, "Return once every sample so far is in the file"},
    {"status", NULL, "Show the rate, the counts and the last sample; --json for scripts"},
    {"trace", "LIST", "Change which calls --trace-syscalls records"},
};

struct invocation {
    const char *socket;
    const char *pid;
    bool json;
    const struct command *command;
    struct text argument;
};

static int print(struct text *out)
{
    int error = fd_write_all(STDOUT_FILENO, out->data, out->length);
    text_free(out);
    if (error) {
        log_error("cannot write to stdout: %s", strerror(-error));
    }
    return error ? EXIT_REFUSED : 0;
}

static int print_help(void)
{
    struct text out = {0};
    text_add(&out, "Usage: timem-ctl [--socket PATH | --pid PID] COMMAND\n"
                   "Steer a running `timem --control`. Inside its job, neither option is needed.\n"
                   "PID is timem's, or that of any process in its job.\n\n");
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
        const char *argument = commands[i].argument ? commands[i].argument : "";
        text_printf(&out, "  %s %-*s %s\n", commands[i].name, 11 - (int)strlen(commands[i].name),
                    argument, commands[i].help);
    }
    return print(&out);
}

static int print_status(const cJSON *status, bool as_json)
{
    struct text out = {0};
    if (as_json) {
        json_print(&out, status);
        text_add(&out, "\n");
        return print(&out);
    }
    const char *output = json_get_text(status, "output");
    const cJSON *last = json_get(status, "last_sample");
    text_printf(&out, "command    pid %.0f, running for %s\nrecording  ",
                json_get_real(status, "pid"), human_duration(json_get_real(status, "t_ns")).text);
    text_add_printable(&out, output ? output : "none");
    text_printf(&out, "\nrate       %g Hz%s%s (at most %g)\n", json_get_real(status, "sample_freq"),
                cJSON_IsTrue(json_get(status, "auto")) ? ", automatic" : "",
                cJSON_IsTrue(json_get(status, "paused")) ? ", paused" : "",
                json_get_real(status, "max_freq"));
    text_printf(&out, "samples    %.0f, %.0f missed, %.0f dropped\n",
                json_get_real(status, "samples"), json_get_real(status, "missed"),
                json_get_real(status, "dropped"));
    text_printf(
        &out, "last       CPU %s, memory %s, processes %s, threads %s\n",
        human_duration(json_get_real(last, "user_ns") + json_get_real(last, "system_ns")).text,
        human_bytes(json_get_real(last, "rss_bytes")).text,
        human_count(json_get_real(last, "processes")).text,
        human_count(json_get_real(last, "threads")).text);
    return print(&out);
}

/* Words after the command are its argument, whatever they look like: `rate -1`, `mark --fast`. */
static bool parse_command(struct invocation *invocation, char *const *words)
{
    for (size_t i = 0; *words && i < ARRAY_LENGTH(commands); i++) {
        if (strcmp(*words, commands[i].name) == 0) {
            invocation->command = &commands[i];
        }
    }
    const struct command *command = invocation->command;
    if (!command) {
        log_error(*words ? "unknown command '%s'; see --help" : "no command%s; see --help",
                  *words ? *words : "");
        return false;
    }
    for (words++; *words; words++) {
        if (command->argument) {
            text_printf(&invocation->argument, "%s%s", *words, words[1] ? " " : "");
        } else if (strcmp(command->name, "status") == 0 && strcmp(*words, "--json") == 0) {
            invocation->json = true;
        } else {
            log_error("%s takes no '%s'", command->name, *words);
            return false;
        }
    }
    if (command->argument && invocation->argument.length == 0) {
        log_error("%s needs %s", command->name, command->argument);
        return false;
    }
    return true;
}

static int find_socket(const struct invocation *invocation, struct text *path)
{
    uint64_t pid;
    const char *inherited = getenv(CONTROL_VARIABLE);
    if (!invocation->pid) {
        text_add(path, invocation->socket ? invocation->socket : inherited ? inherited : "");
        return 0;
    }
    if (invocation->socket || !number_parse_u64(invocation->pid, &pid) || pid > INT_MAX) {
        log_error("--pid takes a process id, and does not go with --socket");
        return EXIT_USAGE;
    }
    if (!control_find((pid_t)pid, path)) {
        log_error("process %s is not a `timem --control` of yours, nor in the job of one",
                  invocation->pid);
        return EXIT_REFUSED;
    }
    return 0;
}

static int send_command(const struct invocation *invocation, const char *path)
{
    const char *name = invocation->command->name;
    /* A mark in a job script must not end the job, whether timem is absent or has died. */
    bool may_go_unheard = strcmp(name, "mark") == 0 && !invocation->socket && !invocation->pid;
    if (!*path) {
        if (!may_go_unheard) {
            log_error("this is not inside a `timem --control`; give --pid or --socket");
        }
        return may_go_unheard ? 0 : EXIT_REFUSED;
    }
    struct text error = {0};
    cJSON *reply = control_ask(path, name, text_string(&invocation->argument), &error);
    const char *refusal = reply ? json_get_text(reply, "error") : text_string(&error);
    int status = 0;
    if (!reply && may_go_unheard) {
        log_warning("%s", refusal);
    } else if (refusal) {
        log_error("%s", refusal);
        status = EXIT_REFUSED;
    } else if (strcmp(name, "status") == 0) {
        status = print_status(reply, invocation->json);
    }
    cJSON_Delete(reply);
    text_free(&error);
    return status;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"socket", required_argument, NULL, 's'}, {"pid", required_argument, NULL, 'p'},
        {"json", no_argument, NULL, 'j'},         {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},      {0},
    };
    log_configure("timem-ctl", 0, true);
    struct invocation invocation = {0};
    struct text text = {0};
    for (int letter; (letter = getopt_long(argc, argv, "+:h", options, NULL)) != -1;) {
        switch (letter) {
        case 's':
            invocation.socket = optarg;
            break;
        case 'p':
            invocation.pid = optarg;
            break;
        case 'j':
            invocation.json = true;
            break;
        case 'h':
            return print_help();
        case 'V':
            text_add(&text, "timem-ctl " PACKAGE_VERSION "\n");
            return print(&text);
        default:
            log_error("'%s' %s; see --help", argv[optind - 1],
                      letter == ':' ? "needs a value" : "is not an option");
            return EXIT_USAGE;
        }
    }
    int status =
        parse_command(&invocation, argv + optind) ? find_socket(&invocation, &text) : EXIT_USAGE;
    if (status == 0) {
        status = send_command(&invocation, text_string(&text));
    }
    text_free(&text);
    text_free(&invocation.argument);
    return status;
}
