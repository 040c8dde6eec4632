/* What the inputs of one command share. */
#ifndef TIMEM_READ_INPUT_FILE_H
#define TIMEM_READ_INPUT_FILE_H

#include "parser.h"

struct input_file {
    struct inputs *set;
    size_t index;
    char *path;
    int fd;      /* of stdin, or of the copy of a pipe; -1 for a file that can be opened again */
    off_t start; /* in `fd` */
    struct document_index document_index; /* empty unless the file holds several runs */
    bool noted;                           /* its notes have been printed */
};

/* Failures are logged. */
int input_open_bytes(const struct input *input, struct bytes **bytes);

void input_show_progress(const struct input *input, double fraction);

#endif
