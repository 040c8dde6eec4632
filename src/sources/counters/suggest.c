#include "suggest.h"

#include "timem/base/number.h"

#include <ctype.h>
#include <string.h>

static bool alike(char a, char b)
{
    return toupper((unsigned char)(a == '-' ? '_' : a)) ==
           toupper((unsigned char)(b == '-' ? '_' : b));
}

/* The number of insertions, deletions, changes and swaps of neighbours between two names. `b` is
 * shorter than SUGGESTION_SIZE. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows[3][SUGGESTION_SIZE] = {{0}};
    size_t a_length = strlen(a);
    size_t b_length = strlen(b);
    for (size_t j = 0; j <= b_length; j++) {
        rows[0][j] = j;
    }
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] = u64_min(u64_min(above[j], row[j - 1]) + 1,
                             above[j - 1] + !alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1])) {
                row[j] = u64_min(row[j], rows[(i - 2) % 3][j - 2] + 1);
            }
        }
    }
    return rows[a_length % 3][b_length];
}

/* An event's name without its prefix, which users often leave out or get wrong. */
static const char *without_prefix(const char *name)
{
    const char *separator = strstr(name, "::");
    if (separator) {
        return separator + 2;
    }
    return strncasecmp(name, "PAPI_", strlen("PAPI_")) == 0 ? name + strlen("PAPI_") : name;
}

void suggestion_consider(void *suggestion, const char *name, const char *description)
{
    (void)description;
    struct suggestion *found = suggestion;
    if (strlen(name) >= SUGGESTION_SIZE || strlen(found->typed) >= SUGGESTION_SIZE ||
        strcmp(name, found->typed) == 0) {
        return;
    }
    const char *stem = without_prefix(found->typed);
    size_t distance =
        u64_min(edit_distance(found->typed, name), edit_distance(stem, without_prefix(name)));
    const char *known = without_prefix(name);
    if (*stem && strncasecmp(known, stem, strlen(stem)) == 0 && known[strlen(stem)] == ':') {
        distance = 0; /* only the unit mask is missing */
    }
    if (distance <= strlen(stem) / 3 && (!*found->best || distance < found->distance)) {
        snprintf(found->best, sizeof found->best, "%s", name);
        found->distance = distance;
    }
}
