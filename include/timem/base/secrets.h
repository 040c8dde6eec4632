/* Masks credentials in command lines, since recordings and reports are passed on. It goes by names,
 * as in --password X, API_TOKEN=X and "Authorization: X", and by the shape of a URL. A secret that
 * has neither, as in `mysql -pX`, is not found. Masking twice changes nothing more. */
#ifndef TIMEM_SECRETS_H
#define TIMEM_SECRETS_H

#include "timem/base/json.h"
#include "timem/base/text.h"

#define SECRET_MASK "***"

/* How a word is to be masked, going by the word before it. A command line starts with
 * WORD_SCRIPT. */
enum word_role {
    WORD_SCRIPT, /* may be shell code, in which a blank ends a value */
    WORD_ARGUMENT,
    WORD_SECRET
};

/* Appends one word of a command line, masked, and gives the role of the next. */
enum word_role secrets_add_word(struct text *out, const char *word, enum word_role role);

/* A masked copy of a list that ends with NULL, in one block for `free`. NULL without memory. */
char **secrets_mask_list(char *const *words);

/* Masks each list called "command" or "arguments" in a record, which an earlier version may have
 * written as it was. */
void secrets_mask_record(cJSON *record);

#endif
