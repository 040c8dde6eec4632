#include "replacement.h"

#include "timem/base/fd.h"
#include "timem/recording/gzip.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/* Enough for a header with a very long command. */
#define OPENING_SIZE ((size_t)256 << 10)

static bool are_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool read_opening(const char *name, char *opening)
{
    return text_has_suffix(name, GZIP_RECORDING_SUFFIX)
               ? gzip_read_opening(name, opening, OPENING_SIZE)
               : fd_read_file(name, opening, OPENING_SIZE) > 0;
}

/* A header with only the `job` of a recording in either encoding, or NULL. timem does not link the
 * reader; and no string can hold the key as it is spelt here, since its quotes would be escaped. */
static cJSON *read_header(const char *name)
{
    static const char key[] = "\"job\":";
    struct stat about;
    struct text opening = {0};
    cJSON *header = NULL;
    if (stat(name, &about) == 0 && S_ISREG(about.st_mode) && text_reserve(&opening, OPENING_SIZE) &&
        read_opening(name, opening.data)) {
        const char *found = strstr(opening.data, key);
        header = cJSON_CreateObject();
        json_set(header, "job", found ? cJSON_Parse(found + strlen(key)) : NULL);
    }
    text_free(&opening);
    return header;
}

/* Says whose recording `old` is, and returns the remedy; NULL if nothing of this job is lost. */
static const char *name_loss(struct text *whose, const struct job *old, const struct job *job)
{
    if (!are_equal(old->id, job->id)) {
        if (!job->array_id || !old->array_task || !are_equal(old->array_id, job->array_id)) {
            return NULL;
        }
        text_printf(whose, "task %s of this array", old->array_task);
        return "put %j in the name";
    }
    if (old->step && !are_equal(old->step, job->step)) {
        text_printf(whose, "step %s of this job", old->step);
        return job->step ? "put %{step} in the name" : "give each a name of its own";
    }
    if (job_compare_launches(old, job) != 0) {
        text_add(whose, "another step of this job");
        return "give each a name of its own";
    }
    text_printf(whose, "rank %" PRIu64 " of this job", old->rank);
    return old->rank != job->rank ? "put %r in the name" : NULL;
}

void replacement_explain(struct text *warning, const char *name, const struct job *job)
{
    cJSON *header = job->id ? read_header(name) : NULL;
    struct job old = job_decode(header);
    struct text whose = {0};
    const char *remedy = old.id ? name_loss(&whose, &old, job) : NULL;
    if (remedy) {
        text_printf(warning, "replaced '%s', the recording of %s; %s", name, text_string(&whose),
                    remedy);
    }
    text_free(&whose);
    cJSON_Delete(header);
}
