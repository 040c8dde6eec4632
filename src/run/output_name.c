#include "output_name.h"

#include "setting.h"

#include "timem/base/clock.h"
#include "timem/base/dynlib.h"
#include "timem/base/number.h"
#include "timem/base/utf8.h"
#include "timem/recording/gzip.h"
#include "timem/recording/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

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

#define NAME_BYTES_MAX 200

static void add_command_name(struct text *name, const struct config *config)
{
    const char *word = config->command[0];
    size_t end = config->use_shell ? strcspn(word, " \t\n") : strlen(word);
    const char *slash = memrchr(word, '/', end);
    size_t start = slash ? (size_t)(slash + 1 - word) : 0;
    add_safely(name, word + start, u64_min(end - start, NAME_BYTES_MAX));
}

static void add_word(struct text *name, const char *word)
{
    add_safely(name, word, strlen(word));
}

static void add_user(struct text *name)
{
    const char *user = setting_user(environ, getuid());
    if (user && *user) {
        add_word(name, user);
    } else {
        text_printf(name, "%u", (unsigned)getuid());
    }
}

static void add_run_name(struct text *name, const struct config *config, const char *given)
{
    if (given && *given) {
        add_safely(name, given, strnlen(given, NAME_BYTES_MAX));
    } else {
        add_command_name(name, config);
    }
}

/* In UTC, so that names sort when the clocks change. The microseconds keep apart the runs that a
 * script starts together. */
static void add_time(struct text *name)
{
    static uint64_t now_ns;
    now_ns = now_ns > 0 ? now_ns : clock_unix_ns();
    struct tm fields = {0};
    char date[NUMBER_SIZE] = "";
    gmtime_r(&(time_t){(time_t)(now_ns / NS_PER_S)}, &fields);
    strftime(date, sizeof date, "%Y%m%dT%H%M%S", &fields);
    text_printf(name, "%s.%06" PRIu64 "Z", date, now_ns % NS_PER_S / NS_PER_US);
}

enum placeholder {
    PLACEHOLDER_PID,
    PLACEHOLDER_JOB,
    PLACEHOLDER_STEP,
    PLACEHOLDER_RANK,
    PLACEHOLDER_SIZE,
    PLACEHOLDER_HOST,
    PLACEHOLDER_USER,
    PLACEHOLDER_NAME,
    PLACEHOLDER_TIME,
    PLACEHOLDER_MD5,
    PLACEHOLDER_PERCENT,
    PLACEHOLDER_NONE
};

static const char *const spellings[PLACEHOLDER_NONE] = {
    [PLACEHOLDER_PID] = "%p",       [PLACEHOLDER_JOB] = "%j",      [PLACEHOLDER_STEP] = "%{step}",
    [PLACEHOLDER_RANK] = "%r",      [PLACEHOLDER_SIZE] = "%s",     [PLACEHOLDER_HOST] = "%h",
    [PLACEHOLDER_USER] = "%{user}", [PLACEHOLDER_MD5] = "%m",      [PLACEHOLDER_PERCENT] = "%%",
    [PLACEHOLDER_NAME] = "%{name}", [PLACEHOLDER_TIME] = "%{time}"};

static enum placeholder placeholder_at(const char *pattern)
{
    enum placeholder found = 0;
    while (found < PLACEHOLDER_NONE &&
           strncmp(pattern, spellings[found], strlen(spellings[found])) != 0) {
        found++;
    }
    return found;
}

static const char *add_placeholder(struct text *name, enum placeholder placeholder,
                                   const struct config *config, const struct job_identity *job,
                                   pid_t pid)
{
    struct utsname system;
    switch (placeholder) {
    case PLACEHOLDER_PID:
        text_printf(name, "%d", (int)pid);
        break;
    case PLACEHOLDER_JOB:
        add_word(name, job->id ? job->id : "0");
        break;
    case PLACEHOLDER_STEP:
        add_word(name, job->step ? job->step : "0");
        break;
    case PLACEHOLDER_RANK:
        text_printf(name, "%" PRIu64, job->rank);
        break;
    case PLACEHOLDER_SIZE:
        text_printf(name, "%" PRIu64, job->size == VALUE_UNKNOWN ? 1 : job->size);
        break;
    case PLACEHOLDER_HOST:
        uname(&system);
        add_word(name, system.nodename);
        break;
    case PLACEHOLDER_USER:
        add_user(name);
        break;
    case PLACEHOLDER_NAME:
        add_run_name(name, config, job->name);
        break;
    case PLACEHOLDER_TIME:
        add_time(name);
        break;
    case PLACEHOLDER_MD5:
        return add_md5(name, config->command);
    default:
        text_add(name, "%");
    }
    return NULL;
}

static size_t length_without_suffix(const char *pattern)
{
    static const char *const suffixes[] = {".json", ".jsonl", GZIP_RECORDING_SUFFIX, ".txt"};
    for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
        if (text_has_suffix(pattern, suffixes[i])) {
            return strlen(pattern) - strlen(suffixes[i]);
        }
    }
    return strlen(pattern);
}

static const char *fill(struct text *name, const char *pattern, size_t length,
                        const struct config *config, const struct job_identity *job, pid_t pid,
                        bool *tells_ranks_apart)
{
    for (size_t i = 0; i < length;) {
        enum placeholder placeholder = placeholder_at(pattern + i);
        if (placeholder == PLACEHOLDER_NONE) {
            text_add_bytes(name, pattern + i++, 1);
            continue;
        }
        i += strlen(spellings[placeholder]);
        *tells_ranks_apart |= placeholder == PLACEHOLDER_RANK || placeholder == PLACEHOLDER_PID;
        const char *error = add_placeholder(name, placeholder, config, job, pid);
        if (error) {
            return error;
        }
    }
    return name->failed ? strerror(ENOMEM) : NULL;
}

const char *output_name_fill(const char *pattern, const struct config *config,
                             const struct job_identity *job, pid_t pid, struct text *name)
{
    return fill(name, pattern, strlen(pattern), config, job, pid, &(bool){false});
}

const char *output_name_expand(const struct config *config, const struct job_identity *job,
                               pid_t pid, struct text *name)
{
    const char *pattern = *config->output ? config->output : "timem-output/";
    if (writer_name_is_stream(pattern)) {
        text_add(name, pattern);
        return NULL;
    }
    bool tells_ranks_apart = false;
    size_t length = length_without_suffix(pattern);
    const char *error = fill(name, pattern, length, config, job, pid, &tells_ranks_apart);
    if (error) {
        return error;
    }
    if (length == 0 || pattern[length - 1] == '/') {
        add_run_name(name, config, config->name);
    }
    if (job->size != 1 && !tells_ranks_apart) {
        text_printf(name, ".rank%" PRIu64, job->rank);
    }
    const char *suffix = config->format == FORMAT_JSONL ? ".jsonl" : ".json";
    bool fits = text_has_suffix(pattern, suffix) || text_has_suffix(pattern, GZIP_RECORDING_SUFFIX);
    text_add(name, fits ? pattern + length : suffix);
    return name->failed ? strerror(ENOMEM) : NULL;
}
