#include "timem/model/command_brief.h"

#include "timem/base/number.h"
#include "timem/base/wording.h"

#include <ctype.h>
#include <string.h>

enum detail {
    WHOLE,
    WITHOUT_FOLDERS,
    WITHOUT_OPTIONS,
    SOURCES_ONLY
};

static bool is_source(const char *word)
{
    static const char *const suffixes[] = {".c",   ".cc",  ".cpp", ".cxx", ".cu",
                                           ".hip", ".f",   ".for", ".f90", ".f95",
                                           ".f03", ".f08", ".rs",  ".go",  ".java"};
    for (size_t i = 0; *word != '-' && i < ARRAY_LENGTH(suffixes); i++) {
        if (text_has_suffix(word, suffixes[i]) && strlen(word) > strlen(suffixes[i])) {
            return true;
        }
    }
    return false;
}

/* Code, as after `sh -c`, is no path. */
static const char *without_folders(const char *word)
{
    const char *name = basename(word);
    return *name && *word != '-' && !strpbrk(word, " \n") ? name : word;
}

static bool is_kept(const char *word, enum detail detail)
{
    bool is_option = (*word == '-' && word[1]) || !word[strspn(word, "0123456789")];
    return detail == SOURCES_ONLY ? is_source(word) : detail != WITHOUT_OPTIONS || !is_option;
}

static void add_on_one_line(struct text *out, const char *word)
{
    struct text line = {0};
    for (; *word; word++) {
        if (!isspace((unsigned char)*word)) {
            text_add_bytes(&line, word, 1);
        } else if (line.length > 0 && word[1] && !isspace((unsigned char)word[1])) {
            text_add(&line, " ");
        }
    }
    text_add_printable(out, text_string(&line));
    text_free(&line);
}

/* Returns how many words follow the program. One "..." stands for all that are left out. */
static size_t add_words(struct text *out, const cJSON *words, enum detail detail)
{
    size_t count = 0;
    const char *last = "";
    bool has_gap = false;
    for (const cJSON *item = words->child; item; item = item->next) {
        const char *word = cJSON_IsString(item) ? item->valuestring : "?";
        bool is_first = item == words->child;
        word = is_first || detail > WHOLE ? without_folders(word) : word;
        if (is_first ||
            (is_kept(word, detail) && (detail < SOURCES_ONLY || strcmp(word, last) != 0))) {
            text_add(out, is_first ? "" : " ");
            add_on_one_line(out, word);
            count += !is_first;
            last = word;
        } else if (!has_gap) {
            text_add(out, " ...");
            has_gap = true;
        }
    }
    return count;
}

void command_add_brief(struct text *out, const cJSON *command, size_t columns)
{
    const cJSON *words = json_get(command, "arguments");
    size_t start = out->length;
    if (!cJSON_IsArray(words)) {
        const char *name = json_get_text(command, "name");
        text_add_printable(out, name ? name : "?");
        text_add(out, " (arguments missed)");
    }
    for (enum detail detail = WHOLE; cJSON_IsArray(words) && !out->failed; detail++) {
        size_t count = add_words(out, words, detail);
        if (detail == SOURCES_ONLY && count == 0) {
            text_truncate(out, start);
            add_words(out, words, WITHOUT_OPTIONS);
        }
        if (detail == SOURCES_ONLY || wording_width(text_string(out) + start) <= columns) {
            break;
        }
        text_truncate(out, start);
    }
    wording_shorten(out, start, columns);
}
