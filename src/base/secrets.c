#include "timem/base/secrets.h"

#include "timem/base/number.h"

#include <stdlib.h>
#include <string.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define BLANKS " \t\r\n"

/* Only this much of the end of a longer name is examined. */
#define NAME_LENGTH_MAX 96

/* A URL's user name of this length, with no password, is taken for a token. */
#define TOKEN_LENGTH_MIN 20

/* Keeps the search for the end of a URL's password from taking quadratic time. */
#define PASSWORD_LENGTH_MAX 4096

/* Names are compared in the form "_my_api_key_", whatever their case and separators. */
static const char *const credentials[] = {
    "password_",   "passwd_",    "passphrase_",     "secret_",          "secretkey_",
    "api_key_",    "apikey_",    "access_key_",     "accesskey_",       "private_key_",
    "privatekey_", "_auth_key_", "_authkey_",       "_account_key_",    "_app_key_",
    "_db_pass_",   "_dbpass_",   "_license_key_",   "_encryption_key_", "_sshpass_",
    "storepass_",  "_keypass_",  "_authorization_", "_passin_",         "_passout_"};

/* These words mark a credential in a variable's name, but not in an option's: --token-budget,
 * --two-pass. */
static const char *const variable_credentials[] = {"token_", "_pass_", "_pwd_", "_pw_", "_pat_"};

/* These parts show that a name is that of a switch, of where a credential is kept, or of a language
 * model's token. */
static const char *const harmless_starts[] = {"_no_", "_ask_", "_max_", "_min_", "_num_", "_n_"};
static const char *const harmless_ends[] = {
    "_file_",      "_path_",       "_dir_",        "_stdin_",     "_fd_",        "_env_",
    "_name_",      "_id_",         "_ids_",        "_type_",      "_length_",    "_limit_",
    "_count_",     "_size_",       "_url_",        "_eos_token_", "_bos_token_", "_pad_token_",
    "_unk_token_", "_sep_token_",  "_mask_token_", "_cls_token_", "_per_token_", "_stop_token_",
    "_end_token_", "_start_token_"};

static bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool is_in_name(char c)
{
    return is_lower(c) || is_upper(c) || (c >= '0' && c <= '9') || c == '_' || c == '-' || c == '.';
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

/* Writes the name to `plain` in the form "_my_api_key_". Returns whether it has a lower-case
 * letter. */
static bool normalize(const char *name, size_t length, char *plain)
{
    bool has_lower = false;
    *plain = '_';
    for (size_t i = u64_excess(length, NAME_LENGTH_MAX); i <= length; i++) {
        bool is_letter = i < length && (is_lower(name[i]) || is_upper(name[i]));
        if (*plain != '_' && (!is_letter || (is_upper(name[i]) && is_lower(name[i - 1])))) {
            *++plain = '_';
        }
        if (is_letter) {
            *++plain = (char)(name[i] | ('a' - 'A'));
            has_lower |= is_lower(name[i]);
        }
    }
    plain[1] = '\0';
    return has_lower;
}

static bool means_credential(const char *name, size_t length)
{
    char plain[2 * NAME_LENGTH_MAX + 3];
    bool is_variable = !normalize(name, length, plain) && *name != '-';
    bool is_pwd = strcmp(plain, "_pwd_") == 0;
    /* $PWD and --pwd are folders, and ffmpeg's -pass is a number. */
    bool found = text_has_suffix(plain, "token_") || (is_pwd && !is_variable && *name != '-') ||
                 (strcmp(plain, "_pass_") == 0 && (name[0] != '-' || name[1] == '-'));
    for (size_t i = 0; !found && i < ARRAY_LENGTH(credentials); i++) {
        found = strstr(plain, credentials[i]);
    }
    for (size_t i = 0; !found && is_variable && i < ARRAY_LENGTH(variable_credentials); i++) {
        found = !is_pwd && strstr(plain, variable_credentials[i]);
    }
    for (size_t i = 0; found && i < ARRAY_LENGTH(harmless_starts); i++) {
        found = strncmp(plain, harmless_starts[i], strlen(harmless_starts[i])) != 0;
    }
    for (size_t i = 0; found && i < ARRAY_LENGTH(harmless_ends); i++) {
        found = !text_has_suffix(plain, harmless_ends[i]);
    }
    return found;
}

/* A pass over one word. */
struct scan {
    struct text *out;
    const char *word;
    const char *copied; /* `out` has all before this */
    bool is_script;
    char quote; /* the one that is open, or 0 */
};

static const char *mask(struct scan *scan, const char *value, const char *end)
{
    if (end > value) {
        text_add_bytes(scan->out, scan->copied, (size_t)(value - scan->copied));
        text_add(scan->out, SECRET_MASK);
        scan->copied = end;
    }
    return end;
}

/* Steps over one character, or one that a backslash protects, and follows the quotes. */
static const char *step(const char *at, char *quote)
{
    if (*at == '\\' && *quote != '\'' && at[1]) {
        return at + 2;
    }
    if (*at == *quote) {
        *quote = 0;
    } else if (!*quote && is_one_of(*at, "'\"`")) {
        *quote = *at;
    }
    return at + 1;
}

/* A value ends at one of `stops` outside its own quotes and brackets, or where the quotes around it
 * end. A quote at its start opens the value's own quotes, since a stray apostrophe may have come
 * before. */
static const char *find_end(const struct scan *scan, const char *value, const char *stops)
{
    const char *at = value;
    char quote = 0;
    for (size_t depth = 0; *at; at = step(at, &quote)) {
        if (!quote && !depth && (is_one_of(*at, stops) || (*at == scan->quote && at > value))) {
            break;
        }
        depth += !quote && at > value && at[-1] == '$' && *at == '(';
        depth -= !quote && depth && *at == ')';
    }
    return at;
}

static const char *mask_value(struct scan *scan, const char *value)
{
    const char *end = !scan->is_script ? value + strlen(value)
                                       : find_end(scan, value, scan->quote ? "" : BLANKS ";&|");
    return mask(scan, value, end);
}

/* Whether a word is an option. One that follows --password shows that this was a switch with no
 * value. */
static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] && (word[1] == '-' || !word[2] || is_one_of(word[2], BLANKS));
}

/* Masks a URL's password; `user` points just after the "://". People leave even / and @ in a
 * password unescaped. */
static const char *mask_url(struct scan *scan, const char *user)
{
    const char *colon = user + strcspn(user, ":/'\"" BLANKS);
    if (*colon != ':' || *user == '[') {
        const char *sign = memrchr(user, '@', (size_t)(colon - user));
        return sign && sign - user >= TOKEN_LENGTH_MIN ? mask(scan, user, sign) : user;
    }
    const char *value = colon + 1;
    size_t digits = strspn(value, "0123456789");
    const char *sign = value;
    while (*sign && !is_one_of(*sign, "@" BLANKS) && sign - value < PASSWORD_LENGTH_MAX) {
        sign++;
    }
    if (*sign != '@' || (digits && value[digits] == '/') || strncmp(sign, "@sha256:", 8) == 0) {
        return user;
    }
    return mask(scan, value, memrchr(sign, '@', strcspn(sign, "/,;'\"" BLANKS)));
}

/* Masks what follows the name, if that is a credential's value. Gives where the scan goes on. */
static const char *mask_after_name(struct scan *scan, const char *name, const char *end)
{
    const char *before = name > scan->word ? name - 1 : "";
    bool is_quoted = is_one_of(*before, "'\"") && *end == *before;
    const char *sign = end + is_quoted + (is_quoted && end[1] == ']');
    bool is_spaced = *sign == ' ' && sign[1] == '=';
    sign += is_spaced;
    const char *next = sign + strspn(sign, BLANKS "\\");
    bool is_assigned = *sign == '=';
    bool is_field = *sign == ':' && (!*before || is_one_of(*before, "'\"=")) &&
                    (is_quoted || sign[1] == ' ' || memchr(name, '-', (size_t)(end - name)));
    bool is_separate = *name == '-' && next > sign && !is_option(next);
    if (!(is_assigned || is_field || is_separate) ||
        !means_credential(name, (size_t)(end - name))) {
        return end;
    }
    if (is_quoted) {
        step(end, &scan->quote);
    }
    if (is_field) {
        const char *value = sign + 1 + strspn(sign + 1, " ");
        return mask(scan, value, find_end(scan, value, is_quoted ? ",}\n" : "\n"));
    }
    if (!is_assigned) {
        return mask_value(scan, next);
    }
    const char *value = sign + 1 + (is_spaced ? strspn(sign + 1, " ") : 0);
    return is_one_of(*before, "?&") ? mask(scan, value, find_end(scan, value, "&" BLANKS))
                                    : mask_value(scan, value);
}

static enum word_role role_after(const char *word)
{
    if (*word != '-') {
        return WORD_ARGUMENT;
    }
    size_t length = 0;
    while (is_in_name(word[length])) {
        length++;
    }
    if (!word[length] && means_credential(word, length)) {
        return WORD_SECRET;
    }
    /* Whether the word is a shell's -c, alone or as in -ec. */
    return !word[1 + strspn(word + 1, LOWER)] && word[length - 1] == 'c' ? WORD_SCRIPT
                                                                         : WORD_ARGUMENT;
}

enum word_role secrets_add_word(struct text *out, const char *word, enum word_role role)
{
    if (role == WORD_SECRET && *word && !is_option(word)) {
        text_add(out, SECRET_MASK);
        return WORD_ARGUMENT;
    }
    struct scan scan = {out, word, word, role == WORD_SCRIPT, 0};
    for (const char *at = word; *at;) {
        const char *end = at;
        while (is_in_name(*end)) {
            end++;
        }
        if (end > at) {
            at = mask_after_name(&scan, at, end);
        } else if (strncmp(at, "://", 3) == 0) {
            at = mask_url(&scan, at + 3);
        } else {
            scan.is_script |= is_one_of(*at, BLANKS);
            at = step(at, &scan.quote);
        }
    }
    text_add(out, scan.copied);
    return role_after(word);
}

char **secrets_mask_list(char *const *words)
{
    struct text masked = {0};
    size_t count = 0;
    for (enum word_role role = WORD_SCRIPT; words[count]; count++) {
        role = secrets_add_word(&masked, words[count], role);
        text_add_bytes(&masked, "", 1);
    }
    char **list = masked.failed ? NULL : calloc(1, (count + 1) * sizeof *list + masked.length);
    char *word = list ? memcpy(list + count + 1, text_string(&masked), masked.length) : NULL;
    for (size_t i = 0; list && i < count; word += strlen(word) + 1) {
        list[i++] = word;
    }
    text_free(&masked);
    return list;
}

static void mask_json_words(cJSON *words)
{
    struct text masked = {0};
    enum word_role role = WORD_SCRIPT;
    for (cJSON *word = words->child; word; word = word->next) {
        if (cJSON_IsString(word)) {
            text_truncate(&masked, 0);
            role = secrets_add_word(&masked, word->valuestring, role);
            if (masked.failed || !cJSON_SetValuestring(word, text_string(&masked))) {
                *word->valuestring = '\0';
            }
        }
    }
    text_free(&masked);
}

/* NOLINTNEXTLINE(misc-no-recursion): parsers limit a record's depth */
void secrets_mask_record(cJSON *record)
{
    for (cJSON *item = record ? record->child : NULL; item; item = item->next) {
        if (cJSON_IsArray(item) && item->string &&
            (strcmp(item->string, "command") == 0 || strcmp(item->string, "arguments") == 0)) {
            mask_json_words(item);
        } else if (item->child) {
            secrets_mask_record(item);
        }
    }
}
