#include "names.h"

#include "timem/base/number.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* Names up to this width stay whole: a heat map has room for them in a terminal of 80 columns. */
#define COLUMNS_KEPT 20

/* Longer words are taken in pieces. */
#define WORD_BYTES 10

#define DOTS "..."

static bool is_letter(char byte)
{
    return isalnum((unsigned char)byte) || byte & 0x80;
}

/* A word is a run of letters and digits, or one other character. */
static size_t word_length(const char *text)
{
    size_t length = 1;
    while (is_letter(*text) && is_letter(text[length]) &&
           (length < WORD_BYTES || (text[length] & 0xc0) == 0x80 ||
            isdigit((unsigned char)text[length]))) {
        length++;
    }
    return length;
}

struct cursor {
    const char *word;
    size_t length;
    long places[2]; /* up from 0 at the first word, and up to -1 at the last */
};

static struct cursor first_word(const char *name)
{
    struct cursor cursor = {.word = name, .length = word_length(name)};
    for (; *name; name += word_length(name)) {
        cursor.places[1]--;
    }
    return cursor;
}

static void next_word(struct cursor *cursor)
{
    cursor->word += cursor->length;
    cursor->length = word_length(cursor->word);
    cursor->places[0]++;
    cursor->places[1]++;
}

static struct label key_of(const struct cursor *cursor, size_t end)
{
    struct label key;
    snprintf(key.text, sizeof key.text, "%ld %.*s", cursor->places[end], (int)cursor->length,
             cursor->word);
    return key;
}

void names_add(struct names *names, const char *name)
{
    for (struct cursor at = first_word(name); *at.word; next_word(&at)) {
        tally_add(&names->words, key_of(&at, 0).text, 1);
        tally_add(&names->words, key_of(&at, 1).text, 1);
    }
    names->count++;
    names->widest = u64_max(names->widest, wording_width(label_of(name).text));
}

static bool is_shared(const struct names *names, const struct cursor *cursor, size_t end)
{
    const struct tally_entry *word = tally_find(&names->words, key_of(cursor, end).text);
    return word && word->sum == names->count;
}

/* Adds the shared text from `start` to `end`, or dots if they are shorter. */
static void add_shared(struct text *out, const char *start, const char *end)
{
    size_t length = (size_t)(end - start);
    bool is_long = length > strlen(DOTS);
    text_add_bytes(out, is_long ? DOTS : start, is_long ? strlen(DOTS) : length);
}

struct label names_shorten(const struct names *names, const char *name)
{
    if (names->widest <= COLUMNS_KEPT) {
        return label_of(name);
    }
    struct text out = {0};
    const char *shared = name;
    struct cursor at = first_word(name);
    for (; *at.word; next_word(&at)) {
        if (!is_shared(names, &at, 0) && !is_shared(names, &at, 1)) {
            add_shared(&out, shared, at.word);
            text_add_bytes(&out, at.word, at.length);
            shared = at.word + at.length;
        }
    }
    add_shared(&out, shared, at.word);
    struct label label = label_of(shared > name ? text_string(&out) : name);
    text_free(&out);
    return label;
}

void names_free(struct names *names)
{
    tally_free(&names->words);
}
