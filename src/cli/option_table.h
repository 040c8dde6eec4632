#ifndef TIMEM_CLI_OPTION_TABLE_H
#define TIMEM_CLI_OPTION_TABLE_H

#include "timem/cli/options.h"

#define GNU_PORTABILITY "for GNU time's -p, use -q --report-format 'real %e\\nuser %U\\nsys %S'"

/* Which of the following words an option takes. Any but TAKES_NOTHING also takes "=value". */
enum option_takes {
    TAKES_NOTHING,
    TAKES_WORD,
    TAKES_ATTACHED_ONLY,
    TAKES_IF_NOT_OPTION,
    TAKES_IF_INTEGER,
    TAKES_IF_BOOLEAN,
    TAKES_IF_SHELL,
    TAKES_SIGNALS,
    TAKES_EVENTS
};

/* `value` is NULL if none was given. Returns NULL, or what is wrong with it: "is not a number". */
typedef const char *option_setter(struct options *options, const char *value);

struct option {
    const char *letters;
    const char *names; /* separated by spaces; the first is the one that --help shows */
    const char *value_name;
    enum option_takes takes;
    option_setter *set; /* NULL for a plain switch, which sets the bool at `flag` */
    size_t flag;        /* an offset in struct options */
    const char *variable;
    option_setter *set_from_variable; /* if it differs */
    const char *help;                 /* NULL to hide the option */
    const char *heading;              /* starts a group in --help */
};

extern const struct option option_table[];
extern const struct option *const option_table_end;

#endif
