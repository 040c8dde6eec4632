#include "filter.h"

#include "timem/base/syscall_names.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS ", "
#define WORD_SIZE 64

/* Adds the families that `word` names. Returns false if it names none. */
static bool add_families(struct filter *filter, const char *word, const struct call_shape *shapes)
{
    bool found = false;
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (strcasecmp(word, "all") == 0 || strcasecmp(word, family_name(family)) == 0) {
            for (size_t number = 0; number < CALL_NUMBER_LIMIT; number++) {
                filter->numbers[number] |= shapes[number].family == family;
            }
            filter->others |= family == FAMILY_MISC;
            found = true;
        }
    }
    return found;
}

static bool add_word(struct filter *filter, const char *word, const struct call_shape *shapes)
{
    if (strcasecmp(word, "none") == 0 || add_families(filter, word, shapes)) {
        return true;
    }
    long number = syscall_number(word);
    if (number < 0 || number >= CALL_NUMBER_LIMIT) {
        return false;
    }
    filter->numbers[number] = true;
    return true;
}

static void explain(struct text *error, const char *word)
{
    text_add(error, "'");
    text_add_printable(error, word);
    text_add(error, "' is neither a system call of this architecture nor a family (");
    for (enum family family = FAMILY_MISC + 1; family < FAMILY_COUNT; family++) {
        text_printf(error, "%s, ", family_name(family));
    }
    text_printf(error, "%s)", family_name(FAMILY_MISC));
}

bool filter_parse(struct filter *filter, const char *list, const struct call_shape *shapes,
                  struct text *error)
{
    *filter = (struct filter){0};
    const char *rest = *list ? list + strspn(list, SEPARATORS) : "all";
    if (!*rest) {
        explain(error, list);
        return false;
    }
    while (*rest) {
        size_t length = strcspn(rest, SEPARATORS);
        char word[WORD_SIZE];
        snprintf(word, sizeof word, "%.*s", (int)length, rest);
        if (length >= sizeof word || !add_word(filter, word, shapes)) {
            explain(error, word);
            return false;
        }
        rest += length + strspn(rest + length, SEPARATORS);
    }
    return true;
}
