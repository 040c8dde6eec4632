#include "timem/model/job_identity.h"

#include "timem/model/sample.h"

#include <string.h>

void job_identity_describe(const struct job_identity *job, cJSON *header)
{
    cJSON *part = json_object_at(header, "job");
    json_set(part, "id", json_text(job->id));
    json_set(part, "attempt", json_u64(job->attempt));
    json_set(part, "step", json_text(job->step));
    json_set(part, "rank", json_u64(job->rank));
    json_set(part, "size", json_u64(job->size));
    json_set(part, "launcher", json_text(job->launcher));
    json_set(part, "name", json_text(job->name));
    json_set(part, "account", json_text(job->account));
    json_set(part, "partition", json_text(job->partition));
    if (job->is_named) {
        cJSON_AddTrueToObject(part, "named");
    }
    if (job->launch) {
        json_set(part, "launch", json_text(job->launch));
    }
    if (job->array_id) {
        json_set(part, "array_id", json_text(job->array_id));
        json_set(part, "array_task", json_text(job->array_task));
    }
}

/* NULL comes first. */
static int compare_texts(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : (a != NULL) - (b != NULL);
}

struct job_identity job_identity_decode(const cJSON *header)
{
    const cJSON *part = json_get(header, "job");
    struct job_identity job = {.id = json_get_text(part, "id"),
                               .step = json_get_text(part, "step"),
                               .array_id = json_get_text(part, "array_id"),
                               .array_task = json_get_text(part, "array_task"),
                               .name = json_get_text(part, "name"),
                               .account = json_get_text(part, "account"),
                               .partition = json_get_text(part, "partition"),
                               .launcher = json_get_text(part, "launcher"),
                               .launch = json_get_text(part, "launch"),
                               .attempt = json_get_u64(part, "attempt"),
                               .rank = json_get_u64(part, "rank"),
                               .size = json_get_u64(part, "size")};
    job.is_named = job.name && cJSON_IsTrue(json_get(part, "named"));
    /* timem 1.0 recorded the step of Open MPI's daemon, which mpirun's own node lacks. */
    if (compare_texts(job.launcher, "openmpi") == 0) {
        job.step = NULL;
    }
    return job;
}

bool job_identity_print_task(struct text *out, const struct job_identity *job)
{
    if (job->array_id && job->array_task) {
        /* PBS calls an array "10[].server". */
        text_printf(out, "%.*s_%s", (int)strcspn(job->array_id, "["), job->array_id,
                    job->array_task);
    }
    return job->array_id && job->array_task;
}

bool job_identity_is_rank(const struct job_identity *job)
{
    return job->rank != VALUE_UNKNOWN && job->size > 1;
}

int job_identity_compare_launches(const struct job_identity *a, const struct job_identity *b)
{
    int order = compare_texts(a->id, b->id);
    order = order ? order : (a->attempt > b->attempt) - (a->attempt < b->attempt);
    order = order ? order : compare_texts(a->step, b->step);
    order = order ? order : compare_texts(a->launcher, b->launcher);
    order = order ? order : compare_texts(a->launch, b->launch);
    return order ? order : (a->size > b->size) - (a->size < b->size);
}
