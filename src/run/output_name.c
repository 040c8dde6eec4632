#include "output_name.h"

#include "timem/base/dynlib.h"
#include "timem/base/number.h"
#include "timem/base/utf8.h"
#include "timem/recording/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

#ifdef HAVE_MD
#include <md5.h>

struct md {
    DYNLIB_MEMBER(MD5Init);
    DYNLIB_MEMBER(MD5Update);
    DYNLIB_MEMBER(MD5End);
};

static const char *add_md5(struct text *name, char *const *words)
{
    static const struct dynlib_symbol symbols[] = {DYNLIB_SYMBOL(struct md, MD5Init),
                                                   DYNLIB_SYMBOL(struct md, MD5Update),
                                                   DYNLIB_SYMBOL(struct md, MD5End)};
    struct md md;
    const char *error = dynlib_load(MD_LIBRARY, symbols, ARRAY_LENGTH(symbols), &md);
    if (error) {
        return error;
    }
    MD5_CTX state;
    char hex[MD5_DIGEST_STRING_LENGTH];
    md.MD5Init(&state);
    for (; *words; words++) {
        md.MD5Update(&state, (const uint8_t *)*words, strlen(*words));
    }
    text_add(name, md.MD5End(&state, hex));
    return NULL;
}
#else
static const char *add_md5(struct text *name, char *const *words)
{
    (void)name;
    (void)words;
    return "%m needs libmd, which this build of timem left out";
}
#endif

/* Keeps letters of any script, as Flux's ids have, but nothing that a path or shell would obey. */
static void add_safely(struct text *name, const char *word, size_t size)
{
    for (const char *at = word; at < word + size;) {
        uint32_t code;
        size_t length = utf8_decode(at, &code);
        bool is_plain = (code >= '0' && code <= '9') ||
                        ((code | 32) >= 'a' && (code | 32) <= 'z') || code == '+' ||
                        (at > word && (code == '.' || code == '-'));
        if (length > 0 && (is_plain || code > 0xa0)) {
            text_add_bytes(name, at, length);
        } else {
            text_add(name, "_");
        }
        at += length ? length : 1;
    }
}

static void add_command_name(struct text *name, const struct config *config)
{
    const char *word = config->command[0];
    size_t end = config->use_shell ? strcspn(word, " \t\n") : strlen(word);
    const char *slash = memrchr(word, '/', end);
    size_t start = slash ? (size_t)(slash + 1 - word) : 0;
    add_safely(name, word + start, u64_min(end - start, 200));
}

static const char *add_placeholder(struct text *name, char letter, const struct config *config,
                                   const struct job *job, pid_t pid)
{
    struct utsname system;
    switch (letter) {
    case 'p':
        text_printf(name, "%d", (int)pid);
        break;
    case 'j':
        add_safely(name, job->id ? job->id : "0", job->id ? strlen(job->id) : 1);
        break;
    case 'r':
        text_printf(name, "%" PRIu64, job->rank);
        break;
    case 's':
        text_printf(name, "%" PRIu64, job->size == VALUE_UNKNOWN ? 1 : job->size);
        break;
    case 'h':
        uname(&system);
        add_safely(name, system.nodename, strlen(system.nodename));
        break;
    case 'm':
        return add_md5(name, config->command);
    default:
        text_add(name, "%");
    }
    return NULL;
}

static size_t length_without_suffix(const char *pattern)
{
    const char *dot = strrchr(pattern, '.');
    bool is_ours = dot && (strcmp(dot, ".json") == 0 || strcmp(dot, ".jsonl") == 0 ||
                           strcmp(dot, ".txt") == 0);
    return is_ours ? (size_t)(dot - pattern) : strlen(pattern);
}

const char *output_name_expand(const struct config *config, const struct job *job, pid_t pid,
                               struct text *name)
{
    const char *pattern = *config->output ? config->output : "timem-output/";
    if (writer_name_is_stream(pattern)) {
        text_add(name, pattern);
        return NULL;
    }
    bool tells_ranks_apart = false;
    size_t length = length_without_suffix(pattern);
    for (size_t i = 0; i < length; i++) {
        if (pattern[i] != '%' || i + 1 == length || !strchr("pjrshm%", pattern[i + 1])) {
            text_add_bytes(name, pattern + i, 1);
            continue;
        }
        char letter = pattern[++i];
        tells_ranks_apart |= letter == 'r' || letter == 'p';
        const char *error = add_placeholder(name, letter, config, job, pid);
        if (error) {
            return error;
        }
    }
    if (length == 0 || pattern[length - 1] == '/') {
        add_command_name(name, config);
    }
    if (job->size != 1 && !tells_ranks_apart) {
        text_printf(name, ".rank%" PRIu64, job->rank);
    }
    text_add(name, config->format == FORMAT_JSONL ? ".jsonl" : ".json");
    return name->failed ? strerror(ENOMEM) : NULL;
}
