#include "timem/model/allocation.h"

#include "timem/base/clock.h"
#include "timem/model/amount.h"

#include <stddef.h>
#include <string.h>

#define CPUS_MAX 1e6
#define SECONDS_MAX 1e9

static cJSON *create_amount(uint64_t amount)
{
    return amount > 0 ? json_u64(amount) : cJSON_CreateNull();
}

static const char *const memory_forms[] = {
    [MEMORY_PER_NODE] = "node", [MEMORY_PER_CPU] = "cpu", [MEMORY_PER_GPU] = "gpu"};
static const char *const gpu_forms[] = {[GPUS_PER_NODE] = "node",
                                        [GPUS_PER_TASK] = "task",
                                        [GPUS_PER_JOB] = "job",
                                        [GPUS_AS_GRES] = "gres"};

static const struct {
    const char *key;
    size_t offset;
} flags[] = {{"heterogeneous", offsetof(struct allocation, has_components)},
             {"hyperthreads", offsetof(struct allocation, counts_hyperthreads)},
             {"cpus_per_gpu", offsetof(struct allocation, has_gpu_cpus)},
             {"tasks_per_gpu", offsetof(struct allocation, has_gpu_tasks)},
             {"starts_steps", offsetof(struct allocation, starts_steps)},
             {"partial", offsetof(struct allocation, is_part)}};

void allocation_set_name(char out[GRANT_NAME_SIZE], const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    if (name && *name != '-' && strlen(name) < GRANT_NAME_SIZE && !name[strspn(name, plain)]) {
        memcpy(out, name, strlen(name) + 1);
    }
}

static void describe_form(const struct allocation *allocation, cJSON *part)
{
    const struct {
        const char *key;
        uint64_t count;
    } counts[] = {{"nodes", allocation->nodes},
                  {"tasks", allocation->tasks},
                  {"node_tasks", allocation->node_tasks},
                  {"task_cpus", allocation->task_cpus},
                  {"requested_cpus", allocation->requested_cpus}};
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
        if (counts[i].count > 0) {
            json_set(part, counts[i].key, json_u64(counts[i].count));
        }
    }
    const char *const words[][2] = {
        {"scheduler", allocation->scheduler},
        {"parallel_environment", allocation->parallel_environment},
        {"gpu_type", allocation->gpu_type},
        {"memory_per", allocation->memory_form ? memory_forms[allocation->memory_form] : ""},
        {"gpus_per", allocation->gpu_form ? gpu_forms[allocation->gpu_form] : ""}};
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        if (*words[i][1]) {
            json_set(part, words[i][0], json_text(words[i][1]));
        }
    }
}

void allocation_describe(const struct allocation *allocation, cJSON *header)
{
    static const char *const grantors[] = {
        [GRANTOR_NONE] = NULL, [GRANTOR_CGROUP] = "cgroup", [GRANTOR_SCHEDULER] = "scheduler"};
    cJSON *part = json_object_at(header, "allocation");
    uint64_t whole = (uint64_t)allocation->cpus;
    json_set(part, "cpus",
             (double)whole < allocation->cpus ? json_real(allocation->cpus) : create_amount(whole));
    json_set(part, "memory_bytes", create_amount(allocation->memory_bytes));
    json_set(part, "gpus", create_amount(allocation->gpus));
    json_set(part, "time_s", create_amount(allocation->time_ns / NS_PER_S));
    if (allocation->grantor != GRANTOR_NONE) {
        json_set(part, "source", json_text(grantors[allocation->grantor]));
        json_set(part, "ranks", create_amount(allocation->ranks));
    }
    if (allocation->before_ns > 0) {
        json_set(part, "before_s", json_u64(allocation->before_ns / NS_PER_S));
    }
    describe_form(allocation, part);
    for (size_t i = 0; i < ARRAY_LENGTH(flags); i++) {
        if (*(const bool *)((const char *)allocation + flags[i].offset)) {
            json_set(part, flags[i].key, cJSON_CreateTrue());
        }
    }
}

static double real_below(const cJSON *object, const char *key, double limit)
{
    double value = json_get_real(object, key);
    return value > 0 && value < limit ? value : 0;
}

static uint64_t get_ns(const cJSON *object, const char *key)
{
    return (uint64_t)(real_below(object, key, SECONDS_MAX) * (double)NS_PER_S);
}

static bool is_anything(const struct allocation *allocation)
{
    return allocation->cpus > 0 || allocation->memory_bytes > 0 || allocation->gpus > 0 ||
           allocation->time_ns > 0;
}

static void decode_form(struct allocation *allocation, const cJSON *part)
{
    allocation_set_name(allocation->scheduler, json_get_text(part, "scheduler"));
    allocation_set_name(allocation->parallel_environment,
                        json_get_text(part, "parallel_environment"));
    allocation_set_name(allocation->gpu_type, json_get_text(part, "gpu_type"));
    allocation->memory_form =
        (enum memory_form)TEXT_FIND(json_get_text(part, "memory_per"), memory_forms, 0);
    allocation->gpu_form = (enum gpu_form)TEXT_FIND(json_get_text(part, "gpus_per"), gpu_forms, 0);
    for (size_t i = 0; i < ARRAY_LENGTH(flags); i++) {
        *(bool *)((char *)allocation + flags[i].offset) =
            cJSON_IsTrue(json_get(part, flags[i].key));
    }
    allocation->nodes = (uint64_t)real_below(part, "nodes", CPUS_MAX);
    allocation->tasks = (uint64_t)real_below(part, "tasks", CPUS_MAX);
    allocation->node_tasks = (uint64_t)real_below(part, "node_tasks", CPUS_MAX);
    allocation->task_cpus = (uint64_t)real_below(part, "task_cpus", CPUS_MAX);
}

struct allocation allocation_decode(const cJSON *header, const struct job_identity *job)
{
    const cJSON *part = json_get(header, "allocation");
    struct allocation allocation = {.cpus = real_below(part, "cpus", CPUS_MAX),
                                    .memory_bytes = amount_get(part, "memory_bytes"),
                                    .gpus = amount_get(part, "gpus"),
                                    .ranks =
                                        job_identity_is_rank(job) ? amount_get(part, "ranks") : 1,
                                    .requested_cpus = amount_get(part, "requested_cpus"),
                                    .time_ns = get_ns(part, "time_s"),
                                    .before_ns = get_ns(part, "before_s")};
    if ((double)allocation.requested_cpus >= allocation.cpus) {
        allocation.requested_cpus = 0;
    }
    decode_form(&allocation, part);
    const char *source = json_get_text(part, "source");
    if (!part) {
        allocation_complete(&allocation, header, job);
    } else if (is_anything(&allocation)) {
        bool is_cgroup = source && strcmp(source, "cgroup") == 0;
        allocation.grantor = is_cgroup ? GRANTOR_CGROUP : GRANTOR_SCHEDULER;
    }
    return allocation;
}

static bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text);
    return length >= strlen(end) && strcmp(text + length - strlen(end), end) == 0;
}

/* Login nodes cap each user's slice or session, which grants nothing to any one command. */
static bool is_login_limit(const char *path)
{
    return path && (ends_with(path, ".slice") || strstr(path, "/session-") ||
                    (strstr(path, "/user@") && ends_with(path, ".service")));
}

void allocation_complete(struct allocation *allocation, const cJSON *header,
                         const struct job_identity *job)
{
    const cJSON *cgroup = json_get(header, "cgroup");
    const cJSON *machine = json_get(header, "machine");
    uint64_t limit = amount_get(cgroup, "memory_limit_bytes");
    /* No variable shows a step's own --mem, but its cgroup does. A limit above the request is only
     * the site's leeway. */
    if (limit > 0 && !is_login_limit(json_get_text(cgroup, "memory_path")) &&
        (allocation->memory_bytes == 0 || limit < allocation->memory_bytes)) {
        allocation->memory_bytes = limit;
    }
    if (allocation->cpus == 0 && !is_login_limit(json_get_text(cgroup, "cpu_path"))) {
        allocation->cpus = real_below(cgroup, "cpu_quota", CPUS_MAX);
    }
    /* A lone run's allowed CPUs are its grant. A rank's are not, since launchers bind ranks. */
    double allowed = real_below(machine, "allowed_cpus", CPUS_MAX);
    if (allocation->cpus == 0 && job->id && !job_identity_is_rank(job) &&
        allowed < real_below(machine, "cpus", CPUS_MAX)) {
        allocation->cpus = allowed;
    }
    allocation->grantor = !is_anything(allocation) ? GRANTOR_NONE
                          : job->id                ? GRANTOR_SCHEDULER
                                                   : GRANTOR_CGROUP;
}
