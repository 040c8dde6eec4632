#include "timem/model/command_brief.h"

#include "timem/base/number.h"
#include "timem/base/wording.h"

#include <ctype.h>
#include <string.h>

enum detail {
    WHOLE,
    WITHOUT_FOLDERS,
    WITHOUT_OPTIONS,
    SOURCES_ONLY /* and the first argument, which may be a script or a sub-command */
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

static bool is_kept(const char *word, enum detail detail, size_t place)
{
    bool is_option = (*word == '-' && word[1]) || !word[strspn(word, "0123456789")];
    return place == 0 || detail < WITHOUT_OPTIONS ||
           (!is_option && (detail == WITHOUT_OPTIONS || place == 1 || is_source(word)));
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

static const char *word_of(const cJSON *item)
{
    return cJSON_IsString(item) ? item->valuestring : "?";
}

/* One "..." stands for all that are left out. */
static void add_words(struct text *out, const cJSON *words, enum detail detail)
{
    size_t place = 0;
    const char *last = "";
    bool has_gap = false;
    for (const cJSON *item = words->child; item; item = item->next, place++) {
        const char *word =
            place == 0 || detail > WHOLE ? without_folders(word_of(item)) : word_of(item);
        if (is_kept(word, detail, place) && (detail < SOURCES_ONLY || strcmp(word, last) != 0)) {
            text_add(out, place == 0 ? "" : " ");
            add_on_one_line(out, word);
            last = word;
        } else if (!has_gap) {
            text_add(out, " ...");
            has_gap = true;
        }
    }
}

static void add_to_fit(struct text *out, const cJSON *words, size_t columns)
{
    enum detail details[] = {WHOLE, WITHOUT_FOLDERS, WITHOUT_OPTIONS};
    for (const cJSON *item = words->child; item; item = item->next) {
        details[2] = is_source(word_of(item)) ? SOURCES_ONLY : details[2];
    }
    size_t start = out->length;
    for (size_t i = 0; i < ARRAY_LENGTH(details) && !out->failed; i++) {
        text_truncate(out, start);
        add_words(out, words, details[i]);
        if (wording_width(text_string(out) + start) <= columns) {
            return;
        }
    }
}

void command_add_brief(struct text *out, const cJSON *command, size_t columns)
{
    const cJSON *words = json_get(command, "arguments");
    const char *name = json_get_text(command, "name");
    size_t start = out->length;
    if (cJSON_IsArray(words)) {
        add_to_fit(out, words, columns);
    } else {
        text_add_printable(out, name ? name : "?");
        text_add(out, " (arguments missed)");
    }
    wording_shorten(out, start, columns);
}
