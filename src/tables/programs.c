/* Programs: runs are counted from `process` events, and the rest is summed from `program` events.
 */
#include "section.h"

#include "timem/model/accounts.h"

#include <stdlib.h>
#include <string.h>

/* The sum over programs may differ this much from the job's peak and still be taken for it. */
#define PEAK_TOLERANCE_PERCENT 2

struct process {
    struct account *account;
    bool is_counted; /* a fork is a run only if no exec follows */
};

struct programs {
    struct accounts accounts;
    struct idmap running; /* by pid */
    bool any_traced;
    bool any_sampled;
    uint64_t lost_records;
    uint64_t unwatched_ns;
    uint64_t stopped_ns;
    bool may_have_lost_more;
    uint64_t missed_arguments;

    uint64_t now_ns; /* of the latest `program` event */
    uint64_t rss_bytes;
    uint64_t peak_bytes;
    uint64_t peak_ns;
};

static bool is_recorded(const cJSON *header)
{
    return cJSON_IsTrue(json_get(json_get(header, "config"), "programs"));
}

/* The first release wrote only `process` events. */
static bool has_program_events(const struct folding *run)
{
    return json_get(run->header, "programs") != NULL;
}

static struct account *account_of(struct programs *programs, const cJSON *object)
{
    const char *name = json_get_text(object, json_get(object, "step") ? "step" : "name");
    return accounts_get(&programs->accounts, name ? name : "");
}

static void end_process(void *state)
{
    struct process *process = state;
    if (process) {
        process->account->runs += !process->is_counted;
    }
    free(process);
}

static bool start_process(struct programs *programs, const struct folding *run, uint64_t pid,
                          const cJSON *event)
{
    struct account *account = account_of(programs, event);
    const struct process *parent = idmap_get(&programs->running, json_get_u64(event, "parent_pid"));
    bool is_sampled = cJSON_IsTrue(json_get(event, "sampled"));
    /* With arguments, a fork can be announced before its parent's exec. */
    bool is_fork = parent && (is_sampled || !json_get(event, "step"))
                       ? parent->account == account
                       : pid != json_get_u64(run->header, "pid") && !is_sampled;
    end_process(idmap_take(&programs->running, pid));
    struct process *process = malloc(sizeof *process);
    if (!process || !idmap_put(&programs->running, pid, process)) {
        free(process);
        return false;
    }
    *process = (struct process){account, !is_fork};
    account->runs += !is_fork;
    programs->missed_arguments += !is_fork && cJSON_IsNull(json_get(event, "arguments"));
    return true;
}

static bool fold_process(struct programs *programs, const struct folding *run, const cJSON *event)
{
    const char *action = json_get_text(event, "action");
    uint64_t pid = json_get_u64(event, "pid");
    programs->any_sampled |= cJSON_IsTrue(json_get(event, "sampled"));
    programs->any_traced |= cJSON_IsFalse(json_get(event, "sampled"));
    if (!action || pid > INT32_MAX) {
        return true;
    }
    if (strcmp(action, "start") == 0) {
        return start_process(programs, run, pid, event);
    }
    struct process *process = idmap_get(&programs->running, pid);
    struct account *account = account_of(programs, event);
    if (strcmp(action, "exec") == 0) {
        account->runs++;
        programs->missed_arguments += cJSON_IsNull(json_get(event, "arguments"));
        if (process) {
            *process = (struct process){account, true};
        }
    } else if (process && strcmp(action, "exit") == 0) {
        if (!has_program_events(run)) {
            account->cpu_ns = amount_sum(account->cpu_ns, amount_get(event, "cpu_ns"));
        }
        end_process(idmap_take(&programs->running, pid));
    }
    return true;
}

/* The events of one sample share their time, and only all of them together give its sum. */
static void note_peak(struct programs *programs)
{
    if (programs->rss_bytes <= programs->peak_bytes) {
        return;
    }
    programs->peak_bytes = programs->rss_bytes;
    programs->peak_ns = programs->now_ns;
    for (size_t i = 0; i < programs->accounts.by_name.count; i++) {
        struct account *account = programs->accounts.by_name.entries[i]->data;
        account->rss_at_peak_bytes = account->presence.rss_bytes;
        account->processes_at_peak = account->presence.processes;
    }
}

static void fold_program(struct programs *programs, const struct folding *run, const cJSON *event)
{
    uint64_t t_ns = amount_get(event, "t_ns");
    if (t_ns != programs->now_ns) {
        note_peak(programs);
        programs->now_ns = t_ns;
    }
    struct account *account = account_of(programs, event);
    uint64_t rss_bytes = amount_get(event, "rss_bytes");
    programs->rss_bytes =
        amount_sum(u64_excess(programs->rss_bytes, account->presence.rss_bytes), rss_bytes);
    account->presence =
        (struct presence){.rss_bytes = rss_bytes, .processes = amount_get(event, "processes")};
    account->wall_ns = u64_min(amount_sum(account->wall_ns, amount_get(event, "wall_ns")),
                               u64_excess(t_ns, run->origin_ns));
    account->wall_until_ns = u64_max(t_ns, run->origin_ns);
    account->running = account->presence.processes;
    if (amount_get(event, "from_ns") >= run->origin_ns) {
        account_add(account, event);
    } else if (t_ns >= run->origin_ns) {
        account_raise_peak(account, rss_bytes);
    }
}

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    if (strcmp(type, "program") == 0) {
        fold_program(state, run, event);
    }
    return strcmp(type, "process") != 0 || fold_process(state, run, event);
}

static bool merge(void *state, const struct rank_part *rank)
{
    struct programs *programs = state;
    const cJSON *rows = json_get(rank->summary, "programs");
    for (const cJSON *row = rows->child; row; row = row->next) {
        struct account *account = account_of(programs, row);
        account_add(account, row);
        account->wall_ns = u64_max(account->wall_ns, amount_get(row, "wall_ns"));
    }
    programs->accounts.has_wall |= json_get(rank->summary, "commands") != NULL;
    struct account *other = &programs->accounts.other;
    other->runs =
        amount_sum(other->runs, amount_get(json_get(rank->summary, "programs_remainder"), "runs"));

    const cJSON *quality = json_get(rank->summary, "programs_quality");
    const char *method = json_get_text(quality, "method");
    programs->any_sampled |= !method || strcmp(method, "perf") != 0;
    programs->lost_records =
        amount_sum(programs->lost_records, json_get_u64(quality, "lost_records"));
    programs->stopped_ns = amount_sum(programs->stopped_ns, amount_get(quality, "stopped_cpu_ns"));
    programs->unwatched_ns =
        amount_sum(programs->unwatched_ns, amount_get(quality, "unwatched_cpu_ns"));
    programs->missed_arguments =
        amount_sum(programs->missed_arguments, amount_get(quality, "missed_arguments"));
    programs->may_have_lost_more |= !cJSON_IsTrue(json_get(quality, "lost_records_exact"));
    return true;
}

static void summarize_job(struct programs *programs, cJSON *summary)
{
    accounts_summarize(&programs->accounts, summary, false);
    cJSON *quality = json_object_at(summary, "programs_quality");
    json_set(quality, "method", json_text(programs->any_sampled ? "sampling" : "perf"));
    json_set(quality, "lost_records", json_u64(programs->lost_records));
    json_set(quality, "unwatched_cpu_ns", json_u64(programs->unwatched_ns));
    if (programs->stopped_ns > 0) {
        json_set(quality, "stopped_cpu_ns", json_u64(programs->stopped_ns));
    }
    json_set(quality, "lost_records_exact",
             programs->may_have_lost_more ? cJSON_CreateNull() : cJSON_CreateTrue());
}

static const char *summarize_run(struct programs *programs, const struct folding *run,
                                 cJSON *summary)
{
    idmap_free(&programs->running, end_process);
    note_peak(programs);
    uint64_t peak_bytes = amount_get(json_get(summary, "totals"), "rss_bytes");
    uint64_t error =
        u64_max(peak_bytes, programs->peak_bytes) - u64_min(peak_bytes, programs->peak_bytes);
    bool has_peak = peak_bytes > 0 && error <= peak_bytes / 100 * PEAK_TOLERANCE_PERCENT;
    bool is_old = !has_program_events(run);
    for (size_t i = 0; is_old && i < programs->accounts.by_name.count; i++) {
        struct account *account = programs->accounts.by_name.entries[i]->data;
        account->cpu_ns = account->cpu_ns > 0 ? account->cpu_ns : VALUE_UNKNOWN;
    }
    /* A program that does nothing is named only now and then. */
    for (size_t i = 0; i < programs->accounts.by_name.count; i++) {
        account_advance(programs->accounts.by_name.entries[i]->data,
                        run->origin_ns + amount_get(json_get(summary, "totals"), "t_ns"));
    }
    programs->accounts.has_wall =
        cJSON_IsTrue(json_get(json_get(run->header, "config"), "commands"));
    accounts_summarize(&programs->accounts, summary, has_peak);

    bool is_sampled = programs->any_sampled && !programs->any_traced;
    const char *method = json_get_text(json_get(run->header, "programs"), "method");
    cJSON *quality = json_object_at(summary, "programs_quality");
    json_set(quality, "method", json_text(method ? method : is_sampled ? "sampling" : "perf"));
    json_set(quality, "lost_records", cJSON_CreateNull());
    json_set(quality, "peak_t_ns", json_u64(has_peak ? programs->peak_ns : VALUE_UNKNOWN));
    return is_old ? "An older timem made this file: it gives only the CPU time of processes that "
                    "started and ended here"
                  : NULL;
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    struct programs *programs = state;
    const char *note = NULL;
    if (run) {
        note = summarize_run(programs, run, summary);
    } else {
        summarize_job(programs, summary);
    }
    if (programs->accounts.has_wall) {
        json_set(json_get(summary, "programs_quality"), "missed_arguments",
                 json_u64(programs->missed_arguments));
    }
    return note;
}

static void release(void *state)
{
    struct programs *programs = state;
    idmap_free(&programs->running, free);
    accounts_free(&programs->accounts);
}

const struct section programs_section = {
    .key = "programs",
    .label = "Programs",
    .state_size = sizeof(struct programs),
    .is_recorded = is_recorded,
    .event_types = {"process", "program"},
    .fold = fold,
    .merge = merge,
    .summarize = summarize,
    .release = release,
    .tabulate = programs_tabulate,
};
