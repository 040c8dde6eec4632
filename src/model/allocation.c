#include "timem/model/allocation.h"

#include "timem/base/clock.h"
#include "timem/model/amount.h"

#include <string.h>

#define CPUS_MAX 1e6
#define SECONDS_MAX 1e9

static cJSON *create_amount(uint64_t amount)
{
    return amount > 0 ? json_u64(amount) : cJSON_CreateNull();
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
    if (allocation->requested_cpus > 0) {
        json_set(part, "requested_cpus", json_u64(allocation->requested_cpus));
    }
    if (allocation->is_part) {
        json_set(part, "partial", cJSON_CreateTrue());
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

struct allocation allocation_decode(const cJSON *header, const struct job_identity *job)
{
    const cJSON *part = json_get(header, "allocation");
    struct allocation allocation = {.cpus = real_below(part, "cpus", CPUS_MAX),
                                    .memory_bytes = amount_get(part, "memory_bytes"),
                                    .gpus = amount_get(part, "gpus"),
                                    .ranks =
                                        job_identity_is_rank(job) ? amount_get(part, "ranks") : 1,
                                    .requested_cpus = amount_get(part, "requested_cpus"),
                                    .is_part = cJSON_IsTrue(json_get(part, "partial")),
                                    .time_ns = get_ns(part, "time_s"),
                                    .before_ns = get_ns(part, "before_s")};
    if ((double)allocation.requested_cpus >= allocation.cpus) {
        allocation.requested_cpus = 0;
    }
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
