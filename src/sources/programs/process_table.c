#include "process.h"

#include "timem/base/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct process_table *process_table_create(const struct process_table_setup *setup,
                                           struct accounts *accounts)
{
    struct process_table *table = malloc(sizeof *table);
    if (table) {
        *table = (struct process_table){.setup = *setup, .accounts = accounts, .sample = 1};
        TAILQ_INIT(&table->running);
        TAILQ_INIT(&table->ended);
        TAILQ_INIT(&table->awaited);
    }
    return table;
}

static void free_process(void *state)
{
    struct process *process = state;
    arguments_drop(&process->command.arguments);
    arguments_drop(&process->awaited.offered);
    free(process);
}

void process_table_destroy(struct process_table *table)
{
    if (table) {
        idmap_free(&table->by_pid, free_process);
        free(table);
    }
}

struct process *process_find(const struct process_table *table, pid_t pid)
{
    return idmap_get(&table->by_pid, (uint64_t)pid);
}

struct process *process_find_running(const struct process_table *table, pid_t pid)
{
    struct process *process = process_find(table, pid);
    return process && !process->ended ? process : NULL;
}

static void announce(const struct process_table *table, const struct process *process,
                     const char *action, uint64_t cpu_ns)
{
    const struct event_value values[] = {
        {.text = action},
        {.u64 = (uint64_t)process->command.pid},
        {.u64 = process->parent_pid ? (uint64_t)process->parent_pid : VALUE_UNKNOWN},
        {.text = *process->command.name ? process->command.name : NULL},
        {.u64 = cpu_ns},
        {.boolean = !process->traced},
        {.text = process->account->name},
        command_arguments_value(&process->command),
    };
    const struct event_type *type = table->setup.commands ? &process_step_event : &process_event;
    table->setup.send(table->setup.context, &(struct event){type, process->changed_ns, values});
}

static void process_book_cpu(struct process *process, uint64_t so_far_ns)
{
    if (!process->account) {
        return;
    }
    process->account->cpu_ns += u64_excess(so_far_ns, process->booked_ns);
    process->command.cpu_ns += u64_excess(so_far_ns, process->booked_ns);
    process->booked_ns = u64_max(so_far_ns, process->booked_ns);
}

static void book_run(struct process *process)
{
    process->account->runs += !process->counted;
    process->counted = true;
}

static uint64_t parts_due(const struct process_table *table, const struct process *process)
{
    return u64_excess(process->exits * table->setup.clock_parts, process->clock_parts);
}

/* Books and announces the start or exec of a process that has all the arguments it will get. */
static void book_start(struct process_table *table, struct process *process, const char *action,
                       bool is_run)
{
    struct commands *commands = table->setup.commands;
    process->account = commands
                           ? commands_choose_account(commands, table->accounts, &process->command)
                           : accounts_get(table->accounts, process->command.name);
    account_enter(process->account, process->changed_ns);
    if (is_run) {
        book_run(process);
        table->missed_arguments += !process->command.arguments;
    }
    announce(table, process, action, VALUE_UNKNOWN);
}

/* The tree's high-water mark outlasts an exec, so it is this program's only once it has risen. */
static void book_memory(struct process *process, const struct sampled_process *sampled)
{
    const struct process_view *view = &sampled->view;
    if (process->just_execed) {
        process->earlier_peak_bytes = sampled->first ? 0 : view->peak_rss_bytes;
        process->just_execed = false;
    }
    uint64_t peak =
        u64_max(view->rss_bytes,
                view->peak_rss_bytes > process->earlier_peak_bytes ? view->peak_rss_bytes : 0);
    uint64_t *booked = &process->account->peak_rss_bytes;
    bool is_record = peak > 0 && (*booked == VALUE_UNKNOWN || peak > *booked);
    *booked = is_record ? peak : *booked;

    /* A high-water mark that is not the account's highest may have been set long ago, so it is not
     * recent. */
    struct presence *presence = &process->account->presence;
    presence->peak_rss_bytes =
        u64_max(presence->peak_rss_bytes, is_record ? peak : view->rss_bytes);
    struct command *command = &process->command;
    command->recent_peak_bytes = u64_max(command->recent_peak_bytes,
                                         peak > command->peak_rss_bytes ? peak : view->rss_bytes);
    command->peak_rss_bytes = u64_max(command->peak_rss_bytes, peak);
}

void process_book_sample(struct process *process, const struct sampled_process *sampled,
                         bool is_now)
{
    const struct process_view *view = &sampled->view;
    process_book_cpu(process, view->own.user_ns + view->own.system_ns);
    book_memory(process, sampled);
    own_io_observe(&process->io, view, process->account);
    if (is_now) {
        process->account->presence.rss_bytes += view->rss_bytes;
        process->account->presence.processes += view->alive;
    }
}

/* Puts off booking a start or exec until process_stop_awaiting, if arguments are wanted and can be
 * read. */
static void process_await(struct process_table *table, struct process *process, const char *action,
                          bool is_run)
{
    process->account = NULL;
    if (!table->setup.commands || (!process->traced && !process->exec_id)) {
        book_start(table, process, action, is_run);
        return;
    }
    process->awaited =
        (struct awaited){.action = action, .is_run = is_run, .serial = ++table->serial};
    TAILQ_INSERT_HEAD(&table->awaited, process, awaited.link);
    table->awaited_count++;
}

/* Comparing the name guards against records that are missing without a sign, as on a CPU without a
 * ring. */
void process_stop_awaiting(struct process_table *table, struct process *process, uint64_t t_ns)
{
    struct awaited *awaited = &process->awaited;
    const char *action = awaited->action;
    if (!action) {
        return;
    }
    const struct arguments *offered = awaited->offered;
    if (offered && awaited->offered_ns < t_ns &&
        (!process->traced || strcmp(offered->name, process->command.name) == 0 ||
         strcmp(offered->name, process->proc_name) == 0)) {
        process->command.arguments = arguments_share(awaited->offered);
    }
    arguments_drop(&awaited->offered);
    awaited->action = NULL;
    TAILQ_REMOVE(&table->awaited, process, awaited.link);
    table->awaited_count--;
    book_start(table, process, action, awaited->is_run);
    process_book_cpu(process, process->clocked_ns);
    if (awaited->latest.t_ns > 0) {
        process_book_sample(process, &awaited->latest, false);
    }
}

static void close_command(struct process_table *table, struct process *process, uint64_t t_ns,
                          bool has_ended)
{
    own_io_settle(&process->io, process->account);
    if (table->setup.commands) {
        commands_close(table->setup.commands, &process->command, t_ns, has_ended);
    }
}

static void book_end(struct process_table *table, struct process *process, uint64_t t_ns)
{
    if (process->closed) {
        return;
    }
    process->closed = true;
    book_run(process);
    close_command(table, process, t_ns, process->ended);
    if (process->ended) {
        bool whole = process->exits >= process->threads && parts_due(table, process) == 0;
        table->missing_clocks += parts_due(table, process);
        announce(table, process, "exit", whole ? process->booked_ns : VALUE_UNKNOWN);
    }
    arguments_drop(&process->command.arguments);
}

static void forget(struct process_table *table, struct process *process)
{
    book_end(table, process, process->changed_ns);
    TAILQ_REMOVE(&table->ended, process, link);
    table->ended_count--;
    idmap_take(&table->by_pid, (uint64_t)process->command.pid);
    free_process(process);
}

void process_end(struct process_table *table, struct process *process, uint64_t t_ns)
{
    if (table->ended_count == PROCESS_TABLE_ENDED_MAX) {
        forget(table, TAILQ_FIRST(&table->ended));
    }
    process_stop_awaiting(table, process, t_ns);
    process->ended = true;
    process->changed_ns = u64_max(t_ns, process->changed_ns);
    account_leave(process->account, process->changed_ns);
    TAILQ_REMOVE(&table->running, process, link);
    TAILQ_INSERT_TAIL(&table->ended, process, link);
    table->ended_count++;
    if (parts_due(table, process) == 0) {
        book_end(table, process, process->changed_ns);
    }
}

static void set_command(struct process *process, const char *name)
{
    arguments_drop(&process->command.arguments);
    process->command =
        (struct command){.pid = process->command.pid, .started_ns = process->changed_ns};
    snprintf(process->command.name, sizeof process->command.name, "%s", name);
}

struct process *process_start(struct process_table *table, const struct process *model,
                              const struct process *original, const char *name)
{
    struct process *process = malloc(sizeof *process);
    if (!process) {
        return NULL;
    }
    *process = *model;
    process->threads = 1;
    set_command(process, original ? original->command.name : name);
    struct account *account = original && !original->is_outdated ? original->account : NULL;
    process->command.arguments = account ? arguments_share(original->command.arguments) : NULL;
    struct process *earlier = process_find(table, process->command.pid);
    if (earlier && !earlier->ended) {
        process_end(table, earlier, process->changed_ns);
    }
    if (earlier) {
        forget(table, earlier);
    }
    if (!idmap_put(&table->by_pid, (uint64_t)process->command.pid, process)) {
        free_process(process);
        return NULL;
    }
    TAILQ_INSERT_TAIL(&table->running, process, link);
    if (account) {
        process->account = account;
        account_enter(account, process->changed_ns);
        announce(table, process, "start", VALUE_UNKNOWN);
    } else if (*process->command.name) {
        process_await(table, process, "start", !original);
    } else {
        book_start(table, process, "start", false);
    }
    return process;
}

void process_change_program(struct process_table *table, struct process *process, uint64_t t_ns,
                            const char *name)
{
    process_stop_awaiting(table, process, t_ns);
    account_leave(process->account, t_ns);
    close_command(table, process, t_ns, true);
    process->changed_ns = t_ns;
    set_command(process, name);
    memcpy(process->proc_name, process->command.name, sizeof process->proc_name);
    process->counted = false;
    process->just_execed = true;
    process->is_outdated = false;
    process_await(table, process, "exec", true);
}

void process_table_fork(struct process_table *table, uint64_t t_ns, pid_t pid, pid_t parent_pid)
{
    struct process *parent = process_find_running(table, parent_pid);
    if (parent) {
        parent->io.forked = true;
    }
    process_start(
        table,
        &(struct process){
            .command.pid = pid, .parent_pid = parent_pid, .traced = true, .changed_ns = t_ns},
        parent, "");
}

void process_table_thread_start(struct process_table *table, pid_t pid)
{
    struct process *process = process_find_running(table, pid);
    if (process) {
        process->threads++;
    }
}

void process_table_exec(struct process_table *table, uint64_t t_ns, pid_t pid, const char *name)
{
    struct process *process = process_find_running(table, pid);
    if (process && !process->traced) {
        process->is_outdated = table->setup.commands != NULL;
        return; /* it ran before timem attached, and the samples that follow it will see this */
    }
    if (process) {
        process_change_program(table, process, t_ns, name);
        return;
    }
    /* The command, or a process whose fork was lost. */
    pid_t parent_pid = pid == table->setup.command ? table->setup.command_parent : 0;
    process_start(
        table,
        &(struct process){
            .command.pid = pid, .parent_pid = parent_pid, .traced = true, .changed_ns = t_ns},
        NULL, name);
}

void process_table_rename(struct process_table *table, pid_t pid, const char *name)
{
    struct process *process = process_find_running(table, pid);
    if (process && process->traced) {
        snprintf(process->proc_name, sizeof process->proc_name, "%s", name);
    }
}

void process_table_thread_exit(struct process_table *table, uint64_t t_ns, pid_t pid)
{
    struct process *process = process_find_running(table, pid);
    if (process && process->traced && ++process->exits >= process->threads) {
        process_end(table, process, t_ns);
    }
}

void process_table_thread_clock(struct process_table *table, uint64_t t_ns, pid_t pid,
                                uint64_t cpu_ns, uint32_t parts)
{
    struct process *process = process_find(table, pid);
    if (!process || !process->traced || process->closed) {
        return;
    }
    process->clock_parts += parts;
    process->clocked_ns += cpu_ns;
    process_book_cpu(process, process->clocked_ns);
    if (process->ended && parts_due(table, process) == 0) {
        process->changed_ns = u64_max(t_ns, process->changed_ns);
        book_end(table, process, process->changed_ns);
    }
}

void process_table_sweep(struct process_table *table, uint64_t t_ns, bool (*exists)(pid_t pid))
{
    for (struct process *next, *process = TAILQ_FIRST(&table->running); process; process = next) {
        next = TAILQ_NEXT(process, link);
        if (process->missing) {
            process_end(table, process, t_ns);
        } else {
            process->missing = process->traced && !exists(process->command.pid);
        }
    }
}

void process_table_report_commands(struct process_table *table, uint64_t t_ns)
{
    struct process *process;
    TAILQ_FOREACH(process, &table->running, link)
    {
        commands_offer(table->setup.commands, &process->command, t_ns);
    }
    commands_report(table->setup.commands, t_ns);
}

struct account *process_table_account_of(const struct process_table *table, pid_t pid,
                                         uint64_t t_ns)
{
    const struct process *process = process_find(table, pid);
    return process && (process->ended || process->changed_ns <= t_ns) ? process->account : NULL;
}

void process_table_finish(struct process_table *table, uint64_t t_ns)
{
    process_table_doubt_reads(table);
    struct process *process;
    TAILQ_FOREACH(process, &table->ended, link)
    {
        /* The clocks of a process that has only just ended are late, and not lost. */
        uint64_t missing = table->missing_clocks;
        book_end(table, process, process->changed_ns);
        if (process->changed_ns + UNTRACED_AFTER_NS > t_ns) {
            table->missing_clocks = missing;
        }
    }
    TAILQ_FOREACH(process, &table->running, link)
    {
        book_end(table, process, t_ns);
    }
}

uint64_t process_table_missing_clocks(const struct process_table *table)
{
    return table->missing_clocks;
}

size_t process_table_size(const struct process_table *table)
{
    return table->by_pid.count;
}

size_t process_table_awaiting(const struct process_table *table)
{
    return table->awaited_count;
}

size_t process_table_request_reads(struct process_table *table, struct argument_read *requests,
                                   size_t most)
{
    size_t count = u64_min(most, table->awaited_count);
    for (size_t i = 0; i < count; i++) {
        struct process *process = TAILQ_FIRST(&table->awaited);
        TAILQ_REMOVE(&table->awaited, process, awaited.link);
        TAILQ_INSERT_TAIL(&table->awaited, process, awaited.link);
        requests[i] = (struct argument_read){.pid = process->command.pid,
                                             .serial = process->awaited.serial,
                                             .exec_id = process->exec_id};
        memcpy(requests[i].name, process->command.name, sizeof requests[i].name);
    }
    return count;
}

void process_table_offer_read(struct process_table *table, struct argument_read *request)
{
    struct process *process = process_find_running(table, request->pid);
    struct awaited *awaited = process ? &process->awaited : NULL;
    if (awaited && awaited->action && awaited->serial == request->serial && !awaited->offered) {
        awaited->offered = arguments_share(request->arguments);
        awaited->offered_ns = request->t_ns;
    }
    arguments_drop(&request->arguments);
}

void process_table_accept_reads(struct process_table *table)
{
    for (struct process *next, *process = TAILQ_FIRST(&table->awaited); process; process = next) {
        next = TAILQ_NEXT(process, awaited.link);
        if (process->awaited.offered) {
            process_stop_awaiting(table, process, UINT64_MAX);
        }
    }
}

void process_table_doubt_reads(struct process_table *table)
{
    while (table->awaited_count > 0) {
        process_stop_awaiting(table, TAILQ_FIRST(&table->awaited), 0);
    }
}

uint64_t process_table_missed_arguments(const struct process_table *table)
{
    return table->missed_arguments;
}
