/* Programs: runs are counted from `process` events, and the rest is summed from `program` events.
 */
#include "timem/tables/programs.h"

#include "table_type.h"
#include "timem/base/wording.h"
#include "timem/model/quality.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The sum over programs may differ this much from the job's peak and still be taken for it. */
#define PEAK_TOLERANCE_PERCENT 2

#define HOLDERS_SHOWN 4

struct process {
    struct account *account;
    bool is_fork; /* it stops being a run of that program if an exec follows */
};

struct programs {
    struct row_list rows;
    uint64_t other_runs;
    cJSON *method;
    cJSON *lost_records_exact;
    uint64_t lost_records, unwatched_cpu_ns, stopped_cpu_ns, missed_arguments, peak_t_ns;

    /* For folding. */
    struct accounts accounts;
    struct idmap running; /* by pid */
    bool any_traced;
    bool any_sampled;
    uint64_t missed;
    uint64_t now_ns; /* of the latest `program` event */
    uint64_t rss_bytes;
    uint64_t peak_bytes;
    uint64_t peak_ns;
};

/* What the cells are set against. */
struct whole {
    double cpu_ns;
    bool has_unattributed[IO_KINDS];
};

static uint64_t cpu_of(const void *row)
{
    return amount_sum(0, ((const struct account *)row)->cpu_ns);
}

static void show_runs(struct cell *cell)
{
    text_printf(&cell->text, cell->number > 0 ? "%" PRIu64 : "-", cell->number);
}

static void show_share(struct cell *cell)
{
    double all_ns = ((const struct whole *)cell->context)->cpu_ns;
    cell_add_share(cell, all_ns > 0 ? ((const struct account *)cell->row)->cpu_ns : VALUE_UNKNOWN,
                   all_ns);
}

/* While some I/O is unattributed, any program may own it. */
static void show_io(struct cell *cell, enum io_kind kind)
{
    bool is_bound = ((const struct whole *)cell->context)->has_unattributed[kind];
    if (cell->number == VALUE_UNKNOWN || (is_bound && cell->number == 0)) {
        text_add(&cell->text, "-");
    } else {
        text_printf(&cell->text, "%s%s", is_bound ? ">=" : "",
                    human_bytes((double)cell->number).text);
    }
}

static void show_read(struct cell *cell)
{
    show_io(cell, IO_READ_CHARS);
}

static void show_written(struct cell *cell)
{
    show_io(cell, IO_WRITTEN_CHARS);
}

#define AMOUNT(key, member, rule) FIELD_AT(account, key, member, rule), .absence = NULL_IF_UNKNOWN

static const struct row_field account_fields[] = {
    {FIELD(account, name, KEY), SHOWN_BY(1, "program", NAME, NULL)},
    {FIELD(account, runs, SUM), SHOWN_BY(2, "runs", RIGHT, show_runs)},
    {AMOUNT("cpu_ns", cpu_ns, SUM), SHOWN(4, "CPU", NS)},
    {SHOWN_BY(5, "share", RIGHT, show_share)},
    {AMOUNT("peak_rss_bytes", peak_rss_bytes, MAX), SHOWN(6, "peak RSS", BYTES)},
    {AMOUNT("read_chars", io[IO_READ_CHARS], SUM), SHOWN_BY(7, "read", RIGHT, show_read)},
    {AMOUNT("written_chars", io[IO_WRITTEN_CHARS], SUM),
     SHOWN_BY(8, "written", RIGHT, show_written)},
    {AMOUNT("read_bytes", io[IO_READ_BYTES], SUM)},
    {AMOUNT("written_bytes", io[IO_WRITTEN_BYTES], SUM)},
    {AMOUNT("rss_at_peak_bytes", rss_at_peak_bytes, NONE)},
    {AMOUNT("processes_at_peak", processes_at_peak, NONE)},
    {FIELD(account, wall_ns, SPAN), .absence = OMIT_IF_UNKNOWN, SHOWN(3, "wall", NS)},
};
static const struct row_type account_type = {ROW_TYPE(account, account_fields), .sizes = {cpu_of},
                                             .held_max = (size_t)4 * PROGRAMS_MAX, .shown_max = 12};

#define QUALITY(member, rule) FIELD_AT(programs, "programs_quality." #member, member, rule)

static const struct row_field fields[] = {
    {FIELD_AT(programs, "programs", rows, SUM), .rows = &account_type},
    {FIELD_AT(programs, "programs_remainder.runs", other_runs, SUM)},
    {QUALITY(method, SAME)},
    {QUALITY(lost_records, SUM), .absence = NULL_IF_UNKNOWN},
    {QUALITY(unwatched_cpu_ns, SUM)},
    {QUALITY(stopped_cpu_ns, SUM), .absence = OMIT_IF_UNKNOWN},
    {QUALITY(lost_records_exact, SAME)},
    {QUALITY(missed_arguments, SUM), .absence = OMIT_IF_UNKNOWN},
    {QUALITY(peak_t_ns, NONE), .absence = OMIT_IF_UNKNOWN},
};
static const struct row_type programs_type = {ROW_TYPE(programs, fields)};

/* The recorder writes `programs_quality` itself, and so does a fold. */
static const struct row_type rows_type = {sizeof(struct programs), fields, .field_count = 2};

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
    free(idmap_take(&programs->running, pid));
    struct process *process = malloc(sizeof *process);
    if (!process || !idmap_put(&programs->running, pid, process)) {
        free(process);
        return false;
    }
    *process = (struct process){account, is_fork};
    account->runs++;
    programs->missed += !is_fork && cJSON_IsNull(json_get(event, "arguments"));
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
        programs->missed += cJSON_IsNull(json_get(event, "arguments"));
        if (process) {
            process->account->runs -= process->is_fork;
            *process = (struct process){account, false};
        }
    } else if (process && strcmp(action, "exit") == 0) {
        if (!has_program_events(run)) {
            account->cpu_ns = amount_sum(account->cpu_ns, amount_get(event, "cpu_ns"));
        }
        free(idmap_take(&programs->running, pid));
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
        struct account used;
        row_read(&account_type, &used, event);
        row_add(&account_type, account, &used);
        row_free(&account_type, &used);
    } else if (t_ns >= run->origin_ns) {
        account_raise_peak(account, rss_bytes);
    }
}

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    if (strcmp(type, "process") == 0) {
        return fold_process(state, run, event);
    }
    fold_program(state, run, event);
    return true;
}

/* What the rows leave of each total. It is signed, because the rows can know of more. */
static void add_remainder(cJSON *summary, const struct row_list *rows, bool has_peak)
{
    static const char *const keys[] = {"cpu_ns",     "read_chars",    "written_chars",
                                       "read_bytes", "written_bytes", "rss_at_peak_bytes"};
    const cJSON *totals = json_get(summary, "totals");
    uint64_t user_ns = json_get_u64(totals, "user_ns");
    uint64_t system_ns = json_get_u64(totals, "system_ns");
    uint64_t wholes[] = {u64_max(user_ns, system_ns) > INT64_MAX ? VALUE_UNKNOWN
                                                                 : user_ns + system_ns,
                         [5] = has_peak ? json_get_u64(totals, "rss_bytes") : VALUE_UNKNOWN};
    struct account sum = {0};
    for (size_t i = 0; i < rows->count; i++) {
        const struct account *row = rows->entries[i].row;
        row_add(&account_type, &sum, row);
        sum.rss_at_peak_bytes = amount_sum(sum.rss_at_peak_bytes, row->rss_at_peak_bytes);
    }
    uint64_t booked[] = {sum.cpu_ns, [5] = sum.rss_at_peak_bytes};
    for (size_t kind = 0; kind < IO_KINDS; kind++) {
        wholes[1 + kind] = json_get_u64(totals, keys[1 + kind]);
        booked[1 + kind] = sum.io[kind];
    }
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        json_set(json_get(summary, "programs_remainder"), keys[i],
                 wholes[i] > INT64_MAX ? cJSON_CreateNull()
                                       : json_i64((int64_t)wholes[i] - (int64_t)booked[i]));
    }
}

/* `run` is NULL in the recorder, whose accounts are up to date. */
static void write_accounts(const struct accounts *accounts, cJSON *summary, bool has_peak,
                           const struct folding *run)
{
    struct programs part = {.other_runs = accounts->other.runs};
    for (size_t i = 0; i < accounts->by_name.count; i++) {
        struct account row = *(const struct account *)accounts->by_name.entries[i]->data;
        if (run) {
            /* A program that does nothing is named only now and then. */
            account_advance(&row, run->origin_ns + amount_get(json_get(summary, "totals"), "t_ns"));
            row.cpu_ns = row.cpu_ns > 0 || has_program_events(run) ? row.cpu_ns : VALUE_UNKNOWN;
        }
        if (!has_peak) {
            row.rss_at_peak_bytes = row.processes_at_peak = VALUE_UNKNOWN;
        }
        row.wall_ns = accounts->has_wall ? row.wall_ns : VALUE_UNKNOWN;
        row_list_append(&part.rows, &account_type, &row);
    }
    add_remainder(row_write(&rows_type, &part, summary), &part.rows, has_peak);
    row_free(&rows_type, &part);
}

void accounts_summarize(const struct accounts *accounts, cJSON *summary, bool has_peak)
{
    write_accounts(accounts, summary, has_peak, NULL);
}

static const char *summarize_run(struct programs *programs, const struct folding *run,
                                 cJSON *summary)
{
    note_peak(programs);
    uint64_t peak_bytes = amount_get(json_get(summary, "totals"), "rss_bytes");
    uint64_t error =
        u64_max(peak_bytes, programs->peak_bytes) - u64_min(peak_bytes, programs->peak_bytes);
    bool has_peak = peak_bytes > 0 && error <= peak_bytes / 100 * PEAK_TOLERANCE_PERCENT;
    programs->accounts.has_wall =
        cJSON_IsTrue(json_get(json_get(run->header, "config"), "commands"));
    write_accounts(&programs->accounts, summary, has_peak, run);

    bool is_sampled = programs->any_sampled && !programs->any_traced;
    const char *method = json_get_text(json_get(run->header, "programs"), "method");
    cJSON *quality = json_object_at(summary, "programs_quality");
    json_set(quality, "method", json_text(method ? method : is_sampled ? "sampling" : "perf"));
    json_set(quality, "lost_records", cJSON_CreateNull());
    json_set(quality, "peak_t_ns", json_u64(has_peak ? programs->peak_ns : VALUE_UNKNOWN));
    if (programs->accounts.has_wall) {
        json_set(quality, "missed_arguments", json_u64(programs->missed));
    }
    return has_program_events(run) ? NULL
                                   : "An older timem made this file: it gives only the CPU time of "
                                     "processes that started and ended here";
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    struct programs *programs = state;
    if (run) {
        return summarize_run(programs, run, summary);
    }
    const struct account *cut = programs->rows.others;
    row_write(&programs_type, programs, summary);
    json_set(json_get(summary, "programs_remainder"), "runs",
             json_u64(amount_sum(programs->other_runs, cut ? cut->runs : 0)));
    add_remainder(summary, &programs->rows, false);
    if (cJSON_IsNull(programs->method)) {
        json_set(json_get(summary, "programs_quality"), "method", json_text("sampling"));
    }
    return NULL;
}

static void release(void *state)
{
    struct programs *programs = state;
    idmap_free(&programs->running, free);
    accounts_free(&programs->accounts);
}

static uint64_t held_at_peak(const void *row)
{
    return amount_sum(0, ((const struct account *)row)->rss_at_peak_bytes);
}

/* Puts the rows in another order. */
static void add_holders(struct table *table, struct programs *programs, uint64_t peak_bytes)
{
    struct row_list *rows = &programs->rows;
    struct text line = {0};
    uint64_t left_bytes = peak_bytes;
    row_list_rank(rows, &(struct row_type){.sizes = {held_at_peak}}, HOLDERS_SHOWN);
    for (size_t i = 0; i < rows->count && rows->entries[i].is_top; i++) {
        const struct account *row = rows->entries[i].row;
        text_printf(&line, "%s%s %s", i ? ", " : "", row->name ? row->name : "?",
                    human_bytes((double)row->rss_at_peak_bytes).text);
        if (amount_sum(0, row->processes_at_peak) > 1) {
            text_printf(&line, " in %" PRIu64 " processes", row->processes_at_peak);
        }
        left_bytes = u64_excess(left_bytes, row->rss_at_peak_bytes);
    }
    if (line.length > 0 && peak_bytes != VALUE_UNKNOWN && programs->peak_t_ns != VALUE_UNKNOWN) {
        if (left_bytes > 0) {
            text_printf(&line, ", others %s", human_bytes((double)left_bytes).text);
        }
        table_note(table, "At the memory peak (%s after %s): %s",
                   human_bytes((double)peak_bytes).text,
                   human_duration((double)programs->peak_t_ns).text, text_string(&line));
    }
    text_free(&line);
}

static void add_losses(struct table *table, const struct programs *programs)
{
    uint64_t lost = amount_sum(0, programs->lost_records);
    uint64_t unwatched_ns = programs->unwatched_cpu_ns;
    uint64_t stopped_ns = amount_sum(0, programs->stopped_cpu_ns);
    uint64_t missed = amount_sum(0, programs->missed_arguments);
    if (missed > 0) {
        table_note(table,
                   "Arguments were missed for %" PRIu64
                   " run%s, counted under the program's name alone",
                   missed, plural(missed));
    }
    if (unwatched_ns > 0) {
        table_note(table, "Runs may be missing: %s on CPUs without a buffer; raise `ulimit -l`",
                   human_duration((double)unwatched_ns).text);
    }
    if (stopped_ns > 0) {
        table_note(table, "Only samples saw %s: " PERF_STOPPED_CAUSE,
                   human_duration((double)stopped_ns).text);
    }
    if (lost > 0) {
        table_note(table,
                   "%s%" PRIu64 " of the kernel's records were lost: some runs are missing, "
                   "or booked to their parent's program",
                   cJSON_IsTrue(programs->lost_records_exact) ? "" : "At least ", lost);
    } else if (cJSON_IsFalse(programs->lost_records_exact) && unwatched_ns == 0) {
        table_note(table, "The kernel's last records may have been lost");
    }
}

static void add_rows(struct table *table, const struct row_list *rows, const cJSON *remainder)
{
    struct account left;
    row_read(&account_type, &left, remainder);
    struct whole whole = {(double)cpu_of(&left),
                          {json_get_real(remainder, "read_chars") != 0,
                           json_get_real(remainder, "written_chars") != 0}};
    for (size_t i = 0; i < rows->count; i++) {
        whole.cpu_ns += (double)cpu_of(rows->entries[i].row);
    }
    struct row_view view = {table, &account_type, rows, &whole};
    row_view_add_all(&view, true);
    view.context = &(struct whole){.cpu_ns = whole.cpu_ns};
    row_view_add(&view, &left, "(unattributed)");
    row_free(&account_type, &left);
    double excess_ns = -json_get_real(remainder, "cpu_ns");
    if (excess_ns > 0.02 * whole.cpu_ns) {
        table_note(table,
                   "The rows exceed the job's CPU total by %s: they also count children that "
                   "nobody waited for, and time stolen from a virtual machine",
                   human_duration(excess_ns).text);
    }
}

static void tabulate(struct table *table, void *state, const cJSON *summary)
{
    struct programs *programs = state;
    if (!cJSON_IsArray(json_get(summary, "programs"))) {
        return;
    }
    const char *method = cJSON_GetStringValue(programs->method);
    const char *basis = "every process, from perf events; memory and I/O are lower bounds";
    if (!method || strcmp(method, "perf") != 0) {
        basis = "from samples alone, which miss short processes";
    } else if (amount_sum(0, programs->stopped_cpu_ns) > 0) {
        basis = "partly from samples, which miss short processes";
    }
    table_title(table, "Programs (%s):", basis);
    add_rows(table, &programs->rows, json_get(summary, "programs_remainder"));
    add_holders(table, programs, json_get_u64(json_get(summary, "totals"), "rss_bytes"));
    add_losses(table, programs);
}

const struct table_type programs_table = {
    .key = "programs",
    .label = "Programs",
    .state = &programs_type,
    .option = "programs",
    .events = {"process", "program"},
    .fold = fold,
    .resume = cannot_resume, /* a summary does not say which processes run */
    .summarize = summarize,
    .release = release,
    .tabulate = tabulate,
};
