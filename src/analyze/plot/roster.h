/* What the inputs' headers say: what they hold, and whether they are the ranks of one job. */
#ifndef TIMEM_PLOT_ROSTER_H
#define TIMEM_PLOT_ROSTER_H

#include "names.h"

#include "timem/analyze/commands.h"

struct roster_entry {
    const struct input *input;
    uint64_t rank;
    struct reader *reader; /* NULL unless it was kept open */
};

struct roster {
    const struct input *inputs;   /* the request's */
    struct roster_entry *entries; /* by rank for a job, otherwise as given */
    size_t count;
    size_t unreadable; /* the inputs that could not be opened */
    const struct window *window;
    bool one_job;
    uint64_t job_size; /* 0 if it is not known */
    bool one_command;
    struct label command; /* the first input's */
    size_t common_folder; /* the length of the folder with which every path starts */
    struct names names;   /* of the inputs, unless they are ranks */
    struct layout_union columns;
};

/* An input that cannot be opened is logged, flagged and left out. A rank's second file is left out
 * too. False, with an error, without memory. The roster must be freed either way. */
bool roster_read(struct roster *roster, const struct report_request *request, bool *is_unreadable);

/* A reader at the start of an entry's input, which the caller closes. Logs what fails. */
struct reader *roster_open(struct roster *roster, size_t index);

/* Takes out an entry whose reader is not open. */
void roster_remove(struct roster *roster, size_t index);

/* "rank 3", or the part of the path that tells the input from the others, in short. */
struct label roster_name(const struct roster *roster, size_t index);

struct label roster_command_of(const struct reader *reader);

void roster_free(struct roster *roster);

#endif
