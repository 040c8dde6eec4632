#include "event_word.h"

#include "timem/base/number.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_on_path(const char *word)
{
    const char *folder = getenv("PATH");
    for (folder = folder ? folder : "/bin:/usr/bin";; folder++) {
        char path[PATH_MAX];
        int length = (int)strcspn(folder, ":");
        snprintf(path, sizeof path, "%.*s%s%s", length, folder, length ? "/" : "", word);
        if (access(path, X_OK) == 0) {
            return true;
        }
        folder += length;
        if (!*folder) {
            return false;
        }
    }
}

bool word_is_event(const char *word)
{
    static const char *const common[] = {"branch-misses",    "branches",         "cache-misses",
                                         "cache-references", "context-switches", "cpu-clock",
                                         "cpu-cycles",       "cpu-migrations",   "cs",
                                         "cycles",           "faults",           "instructions",
                                         "major-faults",     "migrations",       "minor-faults",
                                         "page-faults",      "task-clock"};
    for (size_t i = 0; i < ARRAY_LENGTH(common); i++) {
        if (strcasecmp(word, common[i]) == 0) {
            return true;
        }
    }
    /* A path, or a line for the shell. */
    bool is_command = strchr(word, '/') || (strchr(word, ' ') && !strpbrk(word, ":_"));
    return !is_command && !is_on_path(word);
}
