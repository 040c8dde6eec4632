#include "option_table.h"

#include <string.h>

#define HELP_COLUMN 29

static void print_option(struct text *out, const struct option *option)
{
    size_t start = out->length;
    if (option->letters) {
        text_printf(out, "  -%c, ", option->letters[0]);
    } else {
        text_add(out, "      ");
    }
    text_printf(out, "--%.*s", (int)strcspn(option->names, " "), option->names);
    if (option->value_name) {
        text_printf(out, "%s%s", option->takes == TAKES_ATTACHED_ONLY ? "" : " ",
                    option->value_name);
    }
    for (const char *line = option->help; *line; start = out->length) {
        int length = (int)strcspn(line, "\n");
        int used = (int)(out->length - start);
        text_printf(out, "%*s  %.*s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 0, "", length,
                    line);
        line += length + (line[length] == '\n');
    }
}

void options_print_help(struct text *out)
{
    text_add(out, "Usage: timem [OPTIONS] [--] COMMAND [ARGS...]\n"
                  "       timem [OPTIONS] -p PID\n"
                  "Run COMMAND and record what it and all its descendants use, over time.\n"
                  "\n"
                  "  timem make -j8                            totals on stderr\n"
                  "  timem -o run.jsonl -f 20 -- ./simulation  and a history, for timem-report\n");
    for (const struct option *option = option_table; option < option_table_end; option++) {
        if (option->heading) {
            text_printf(out, "\n%s:\n", option->heading);
        }
        if (option->help) {
            print_option(out, option);
        }
    }
    text_add(out,
             "\nThe exit status is the command's; 125 if timem could not start it, 126 if it is "
             "not\nexecutable, 127 if it was not found. Most options have a TIMEM_ variable: "
             "see timem(1).\n");
}
