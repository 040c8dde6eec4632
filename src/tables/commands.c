/* The costliest single commands: summed by process from `command` events. */
#include "section.h"

#include "timem/base/idmap.h"
#include "timem/model/command_brief.h"
#include "timem/model/costliest.h"
#include "timem/model/job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define ROWS_SHOWN 5
#define COMMAND_COLUMNS 50

struct running {
    cJSON *latest; /* its latest event */
    uint64_t from_ns;
    uint64_t cpu_ns;
    uint64_t peak_rss_bytes;
};

struct commands {
    struct costliest costliest;
    struct idmap running; /* by pid */
    bool any_estimated;
};

static bool is_recorded(const cJSON *header)
{
    return cJSON_IsTrue(json_get(json_get(header, "config"), "commands"));
}

static void free_running(void *state)
{
    struct running *running = state;
    cJSON_Delete(running->latest);
    free(running);
}

static void move_member(cJSON *to, cJSON *from, const char *key)
{
    cJSON *item = cJSON_DetachItemFromObjectCaseSensitive(from, key);
    json_set(to, key, item ? item : cJSON_CreateNull());
}

static void offer(struct commands *commands, const struct running *running)
{
    if (!costliest_admits(&commands->costliest, running->cpu_ns)) {
        return;
    }
    cJSON *row = cJSON_CreateObject();
    move_member(row, running->latest, "arguments");
    move_member(row, running->latest, "name");
    move_member(row, running->latest, "pid");
    json_set(row, "from_ns", json_u64(running->from_ns));
    move_member(row, running->latest, "t_ns");
    json_set(row, "cpu_ns", json_u64(running->cpu_ns));
    json_set(row, "peak_rss_bytes",
             running->peak_rss_bytes ? json_u64(running->peak_rss_bytes) : cJSON_CreateNull());
    move_member(row, running->latest, "ended");
    costliest_add(&commands->costliest, row);
}

static void end(struct commands *commands, uint64_t pid)
{
    struct running *running = idmap_take(&commands->running, pid);
    offer(commands, running);
    free_running(running);
}

/* Of an event that began before the window, the window gets its share of the time. */
static void add_use(struct commands *commands, struct running *running, const cJSON *event,
                    uint64_t origin_ns)
{
    uint64_t from_ns = amount_get(event, "from_ns");
    uint64_t t_ns = amount_get(event, "t_ns");
    uint64_t cpu_ns = amount_get(event, "cpu_ns");
    if (from_ns >= origin_ns) {
        running->peak_rss_bytes =
            u64_max(running->peak_rss_bytes, amount_get(event, "peak_rss_bytes"));
    } else if (t_ns > origin_ns) {
        cpu_ns = (uint64_t)((double)cpu_ns * (double)(t_ns - origin_ns) / (double)(t_ns - from_ns));
        commands->any_estimated = true;
    } else {
        cpu_ns = 0;
    }
    running->cpu_ns = amount_sum(running->cpu_ns, cpu_ns);
}

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    if (strcmp(type, "command") != 0) {
        return true;
    }
    struct commands *commands = state;
    uint64_t pid = amount_get(event, "pid");
    uint64_t started_ns = amount_get(event, "started_ns");
    struct running *running = idmap_get(&commands->running, pid);
    if (running && amount_get(running->latest, "started_ns") != started_ns) {
        end(commands, pid);
        running = NULL;
    }
    if (!running) {
        running = calloc(1, sizeof *running);
        if (!running || !idmap_put(&commands->running, pid, running)) {
            free(running);
            return false;
        }
        running->from_ns = u64_max(started_ns, run->origin_ns);
    }
    add_use(commands, running, event, run->origin_ns);
    cJSON_Delete(running->latest);
    running->latest = cJSON_Duplicate(event, true);
    bool is_kept = running->latest != NULL;
    if (cJSON_IsTrue(json_get(event, "ended"))) {
        end(commands, pid);
    }
    return is_kept;
}

static bool merge(void *state, const struct rank_part *rank)
{
    struct commands *commands = state;
    const cJSON *rows = json_get(rank->summary, "commands");
    uint64_t number = job_decode(rank->header).rank;
    for (const cJSON *row = rows->child; row; row = row->next) {
        if (cJSON_IsObject(row) &&
            costliest_admits(&commands->costliest, amount_get(row, "cpu_ns"))) {
            cJSON *copy = cJSON_Duplicate(row, true);
            json_set(copy, "rank", json_u64(number));
            costliest_add(&commands->costliest, copy);
        }
    }
    return true;
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    (void)run;
    struct commands *commands = state;
    for (size_t i = 0; i < commands->running.capacity; i++) {
        if (commands->running.slots[i].value) {
            offer(commands, commands->running.slots[i].value);
        }
    }
    costliest_summarize(&commands->costliest, summary);
    return commands->any_estimated
               ? "CPU time is estimated where a command crosses the window's start"
               : NULL;
}

static void release(void *state)
{
    struct commands *commands = state;
    idmap_free(&commands->running, free_running);
    costliest_free(&commands->costliest);
}

static void add_row(struct table *table, const cJSON *row, bool has_rank)
{
    uint64_t from_ns = amount_get(row, "from_ns");
    uint64_t peak_bytes = amount_get(row, "peak_rss_bytes");
    struct text command = {0};
    command_add_brief(&command, row, COMMAND_COLUMNS - (has_rank ? sizeof " rank" : 0));
    if (has_rank) {
        table_cell(table, "%" PRIu64, amount_get(row, "rank"));
    }
    table_cell(table, "%s", human_duration((double)amount_get(row, "cpu_ns")).text);
    table_cell(table, "%s%s", cJSON_IsFalse(json_get(row, "ended")) ? ">" : "",
               human_duration((double)u64_excess(amount_get(row, "t_ns"), from_ns)).text);
    table_cell(table, "%s", peak_bytes ? human_bytes((double)peak_bytes).text : "-");
    table_cell(table, "%s", text_string(&command));
    table->failed |= command.failed;
    text_free(&command);
}

static void tabulate(struct table *table, const cJSON *summary)
{
    const cJSON *rows = json_get(summary, "commands");
    const cJSON *row = cJSON_IsArray(rows) ? rows->child : NULL;
    if (!row) {
        return;
    }
    bool has_rank = json_get_u64(row, "rank") != UINT64_MAX;
    table_title(table, "Costliest commands:");
    if (has_rank) {
        table_column(table, "rank", ALIGN_RIGHT);
    }
    table_column(table, "CPU", ALIGN_RIGHT);
    table_column(table, "wall", ALIGN_RIGHT);
    table_column(table, "peak RSS", ALIGN_RIGHT);
    table_column(table, "command", ALIGN_LEFT);
    for (size_t i = 0; row && i < ROWS_SHOWN; i++, row = row->next) {
        add_row(table, row, has_rank);
    }
}

const struct section commands_section = {
    .key = "commands",
    .label = "Commands",
    .state_size = sizeof(struct commands),
    .is_recorded = is_recorded,
    .event_types = {"command"},
    .fold = fold,
    .merge = merge,
    .summarize = summarize,
    .release = release,
    .tabulate = tabulate,
};
