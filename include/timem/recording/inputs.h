/* The runs that a command line names. */
#ifndef TIMEM_INPUTS_H
#define TIMEM_INPUTS_H

#include "timem/recording/reader.h"

#include <sys/stat.h>

/* Start from {0}. It must not move once something has been added. */
struct inputs {
    struct input *items;
    size_t count;
    size_t first_count; /* how many the first path gave */
    bool has_folder;

    /* Set before adding. A folder with no recording of its own is searched in any case. */
    bool recursive;

    /* The caller's choice for readers of these inputs. */
    bool shows_notes_itself; /* so `quality.notes` need not be warned of */

    /* The rest is the reader's. */
    size_t capacity;
    struct input_file **files;
    size_t file_count;
    size_t file_capacity;
    size_t files_noted;
    size_t strays;
};

/* Adds the runs in each file, folder or "-", up to a NULL. Failures are logged. */
int inputs_add(struct inputs *inputs, char *const *paths);

/* Adds to `paths` the files that inputs_add would try in a folder, without opening any or logging.
 * The caller may mark an entry as no recording, by a `sum` above 0. Negative errno. */
int inputs_search(const char *folder, bool recursive, struct tally *paths);

bool inputs_include(const struct inputs *inputs, const struct stat *other);
void inputs_free(struct inputs *inputs);

#endif
