#include "process.h"

#include "timem/base/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ledger *ledger_create(const struct ledger_setup *setup, struct accounts *accounts)
{
    struct ledger *ledger = malloc(sizeof *ledger);
    if (ledger) {
        *ledger = (struct ledger){.setup = *setup, .accounts = accounts, .sample = 1};
        TAILQ_INIT(&ledger->running);
        TAILQ_INIT(&ledger->ended);
        TAILQ_INIT(&ledger->awaited);
    }
    return ledger;
}

static void free_process(void *state)
{
    struct process *process = state;
    arguments_drop(&process->command.arguments);
    arguments_drop(&process->awaited.offered);
    free(process);
}

void ledger_destroy(struct ledger *ledger)
{
    if (ledger) {
        idmap_free(&ledger->by_pid, free_process);
        free(ledger);
    }
}

struct process *process_find(const struct ledger *ledger, pid_t pid)
{
    return idmap_get(&ledger->by_pid, (uint64_t)pid);
}

struct process *process_find_running(const struct ledger *ledger, pid_t pid)
{
    struct process *process = process_find(ledger, pid);
    return process && !process->ended ? process : NULL;
}

static void announce(const struct ledger *ledger, const struct process *process, const char *action,
                     uint64_t cpu_ns)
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
    const struct event_type *type = ledger->setup.commands ? &process_step_event : &process_event;
    ledger->setup.send(ledger->setup.context, &(struct event){type, process->changed_ns, values});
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

static uint64_t parts_due(const struct ledger *ledger, const struct process *process)
{
    return u64_excess(process->exits * ledger->setup.clock_parts, process->clock_parts);
}

/* Books and announces the start or exec of a process that has all the arguments it will get. */
static void process_open_books(struct ledger *ledger, struct process *process, const char *action,
                               bool is_run)
{
    struct commands *commands = ledger->setup.commands;
    process->account = commands
                           ? commands_choose_account(commands, ledger->accounts, &process->command)
                           : accounts_get(ledger->accounts, process->command.name);
    account_enter(process->account, process->changed_ns);
    if (is_run) {
        book_run(process);
        ledger->missed_arguments += !process->command.arguments;
    }
    announce(ledger, process, action, VALUE_UNKNOWN);
}

/* The tree's high-water mark outlasts an exec, so it is this program's only once it has risen. */
static void book_memory(struct process *process, const struct sighting *sighting)
{
    const struct process_view *view = &sighting->view;
    if (process->just_execed) {
        process->earlier_peak_bytes = sighting->first ? 0 : view->peak_rss_bytes;
        process->just_execed = false;
    }
    uint64_t peak =
        u64_max(view->rss_bytes,
                view->peak_rss_bytes > process->earlier_peak_bytes ? view->peak_rss_bytes : 0);
    uint64_t *booked = &process->account->peak_rss_bytes;
    bool is_record = peak > 0 && (*booked == VALUE_UNKNOWN || peak > *booked);
    *booked = is_record ? peak : *booked;

    /* A mark that is no record may have been set long ago. */
    struct presence *presence = &process->account->presence;
    presence->peak_rss_bytes =
        u64_max(presence->peak_rss_bytes, is_record ? peak : view->rss_bytes);
    struct command *command = &process->command;
    command->recent_peak_bytes = u64_max(command->recent_peak_bytes,
                                         peak > command->peak_rss_bytes ? peak : view->rss_bytes);
    command->peak_rss_bytes = u64_max(command->peak_rss_bytes, peak);
}

void process_book_sighting(struct process *process, const struct sighting *sighting, bool is_now)
{
    const struct process_view *view = &sighting->view;
    process_book_cpu(process, view->own.user_ns + view->own.system_ns);
    book_memory(process, sighting);
    io_watch_observe(&process->io, view, process->account);
    if (is_now) {
        process->account->presence.rss_bytes += view->rss_bytes;
        process->account->presence.processes += view->alive;
    }
}

/* Puts off booking a start or exec until process_stop_awaiting, if arguments are wanted and can be
 * read. */
static void process_await(struct ledger *ledger, struct process *process, const char *action,
                          bool is_run)
{
    process->account = NULL;
    if (!ledger->setup.commands || (!process->traced && !process->image)) {
        process_open_books(ledger, process, action, is_run);
        return;
    }
    process->awaited =
        (struct awaited){.action = action, .is_run = is_run, .serial = ++ledger->serial};
    TAILQ_INSERT_HEAD(&ledger->awaited, process, awaited.link);
    ledger->awaited_count++;
}

/* The name is a check where records can be missing without a sign, as on a CPU without a ring. */
void process_stop_awaiting(struct ledger *ledger, struct process *process, uint64_t t_ns)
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
    TAILQ_REMOVE(&ledger->awaited, process, awaited.link);
    ledger->awaited_count--;
    process_open_books(ledger, process, action, awaited->is_run);
    process_book_cpu(process, process->clocked_ns);
    if (awaited->latest.t_ns > 0) {
        process_book_sighting(process, &awaited->latest, false);
    }
}

static void close_command(struct ledger *ledger, struct process *process, uint64_t t_ns,
                          bool has_ended)
{
    io_watch_settle(&process->io, process->account);
    if (ledger->setup.commands) {
        commands_close(ledger->setup.commands, &process->command, t_ns, has_ended);
    }
}

static void close_books(struct ledger *ledger, struct process *process, uint64_t t_ns)
{
    if (process->closed) {
        return;
    }
    process->closed = true;
    book_run(process);
    close_command(ledger, process, t_ns, process->ended);
    if (process->ended) {
        bool whole = process->exits >= process->threads && parts_due(ledger, process) == 0;
        ledger->missing_clocks += parts_due(ledger, process);
        announce(ledger, process, "exit", whole ? process->booked_ns : VALUE_UNKNOWN);
    }
    arguments_drop(&process->command.arguments);
}

static void forget(struct ledger *ledger, struct process *process)
{
    close_books(ledger, process, process->changed_ns);
    TAILQ_REMOVE(&ledger->ended, process, link);
    ledger->ended_count--;
    idmap_take(&ledger->by_pid, (uint64_t)process->command.pid);
    free_process(process);
}

void process_end(struct ledger *ledger, struct process *process, uint64_t t_ns)
{
    if (ledger->ended_count == LEDGER_ENDED_MAX) {
        forget(ledger, TAILQ_FIRST(&ledger->ended));
    }
    process_stop_awaiting(ledger, process, t_ns);
    process->ended = true;
    process->changed_ns = u64_max(t_ns, process->changed_ns);
    account_leave(process->account, process->changed_ns);
    TAILQ_REMOVE(&ledger->running, process, link);
    TAILQ_INSERT_TAIL(&ledger->ended, process, link);
    ledger->ended_count++;
    if (parts_due(ledger, process) == 0) {
        close_books(ledger, process, process->changed_ns);
    }
}

static void set_command(struct process *process, const char *name)
{
    arguments_drop(&process->command.arguments);
    process->command =
        (struct command){.pid = process->command.pid, .started_ns = process->changed_ns};
    snprintf(process->command.name, sizeof process->command.name, "%s", name);
}

struct process *process_start(struct ledger *ledger, const struct process *model,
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
    struct process *earlier = process_find(ledger, process->command.pid);
    if (earlier && !earlier->ended) {
        process_end(ledger, earlier, process->changed_ns);
    }
    if (earlier) {
        forget(ledger, earlier);
    }
    if (!idmap_put(&ledger->by_pid, (uint64_t)process->command.pid, process)) {
        free_process(process);
        return NULL;
    }
    TAILQ_INSERT_TAIL(&ledger->running, process, link);
    if (account) {
        process->account = account;
        account_enter(account, process->changed_ns);
        announce(ledger, process, "start", VALUE_UNKNOWN);
    } else if (*process->command.name) {
        process_await(ledger, process, "start", !original);
    } else {
        process_open_books(ledger, process, "start", false);
    }
    return process;
}

void process_change_program(struct ledger *ledger, struct process *process, uint64_t t_ns,
                            const char *name)
{
    process_stop_awaiting(ledger, process, t_ns);
    account_leave(process->account, t_ns);
    close_command(ledger, process, t_ns, true);
    process->changed_ns = t_ns;
    set_command(process, name);
    process->counted = false;
    process->just_execed = true;
    process->is_outdated = false;
    process_await(ledger, process, "exec", true);
}

void ledger_fork(struct ledger *ledger, uint64_t t_ns, pid_t pid, pid_t parent_pid)
{
    struct process *parent = process_find_running(ledger, parent_pid);
    if (parent) {
        parent->io.forked = true;
    }
    process_start(
        ledger,
        &(struct process){
            .command.pid = pid, .parent_pid = parent_pid, .traced = true, .changed_ns = t_ns},
        parent, "");
}

void ledger_thread_start(struct ledger *ledger, pid_t pid)
{
    struct process *process = process_find_running(ledger, pid);
    if (process) {
        process->threads++;
    }
}

void ledger_exec(struct ledger *ledger, uint64_t t_ns, pid_t pid, const char *name)
{
    struct process *process = process_find_running(ledger, pid);
    if (process && !process->traced) {
        process->is_outdated = ledger->setup.commands != NULL;
        return; /* it ran before timem attached, and the samples that follow it will see this */
    }
    if (process) {
        process_change_program(ledger, process, t_ns, name);
        return;
    }
    /* The command, or a process whose fork was lost. */
    pid_t parent_pid = pid == ledger->setup.command ? ledger->setup.command_parent : 0;
    process_start(
        ledger,
        &(struct process){
            .command.pid = pid, .parent_pid = parent_pid, .traced = true, .changed_ns = t_ns},
        NULL, name);
}

void ledger_rename(struct ledger *ledger, pid_t pid, const char *name)
{
    struct process *process = process_find_running(ledger, pid);
    if (process && process->traced) {
        snprintf(process->proc_name, sizeof process->proc_name, "%s", name);
    }
}

void ledger_thread_exit(struct ledger *ledger, uint64_t t_ns, pid_t pid)
{
    struct process *process = process_find_running(ledger, pid);
    if (process && process->traced && ++process->exits >= process->threads) {
        process_end(ledger, process, t_ns);
    }
}

void ledger_thread_clock(struct ledger *ledger, uint64_t t_ns, pid_t pid, uint64_t cpu_ns,
                         uint32_t parts)
{
    struct process *process = process_find(ledger, pid);
    if (!process || !process->traced || process->closed) {
        return;
    }
    process->clock_parts += parts;
    process->clocked_ns += cpu_ns;
    process_book_cpu(process, process->clocked_ns);
    if (process->ended && parts_due(ledger, process) == 0) {
        process->changed_ns = u64_max(t_ns, process->changed_ns);
        close_books(ledger, process, process->changed_ns);
    }
}

void ledger_sweep(struct ledger *ledger, uint64_t t_ns, bool (*exists)(pid_t pid))
{
    for (struct process *next, *process = TAILQ_FIRST(&ledger->running); process; process = next) {
        next = TAILQ_NEXT(process, link);
        if (process->missing) {
            process_end(ledger, process, t_ns);
        } else {
            process->missing = process->traced && !exists(process->command.pid);
        }
    }
}

void ledger_report_commands(struct ledger *ledger, uint64_t t_ns)
{
    struct process *process;
    TAILQ_FOREACH(process, &ledger->running, link)
    {
        commands_offer(ledger->setup.commands, &process->command, t_ns);
    }
    commands_report(ledger->setup.commands, t_ns);
}

struct account *ledger_account_of(const struct ledger *ledger, pid_t pid, uint64_t t_ns)
{
    const struct process *process = process_find(ledger, pid);
    return process && (process->ended || process->changed_ns <= t_ns) ? process->account : NULL;
}

void ledger_finish(struct ledger *ledger, uint64_t t_ns)
{
    ledger_doubt_readings(ledger);
    struct process *process;
    TAILQ_FOREACH(process, &ledger->ended, link)
    {
        /* The clocks of a process that has only just ended are late, and not lost. */
        uint64_t missing = ledger->missing_clocks;
        close_books(ledger, process, process->changed_ns);
        if (process->changed_ns + UNTRACED_AFTER_NS > t_ns) {
            ledger->missing_clocks = missing;
        }
    }
    TAILQ_FOREACH(process, &ledger->running, link)
    {
        close_books(ledger, process, t_ns);
    }
}

uint64_t ledger_missing_clocks(const struct ledger *ledger)
{
    return ledger->missing_clocks;
}

size_t ledger_size(const struct ledger *ledger)
{
    return ledger->by_pid.count;
}

size_t ledger_awaiting(const struct ledger *ledger)
{
    return ledger->awaited_count;
}

size_t ledger_request_readings(struct ledger *ledger, struct reading *readings, size_t most)
{
    size_t count = u64_min(most, ledger->awaited_count);
    for (size_t i = 0; i < count; i++) {
        struct process *process = TAILQ_FIRST(&ledger->awaited);
        TAILQ_REMOVE(&ledger->awaited, process, awaited.link);
        TAILQ_INSERT_TAIL(&ledger->awaited, process, awaited.link);
        readings[i] = (struct reading){.pid = process->command.pid,
                                       .serial = process->awaited.serial,
                                       .image = process->image};
        memcpy(readings[i].name, process->command.name, sizeof readings[i].name);
    }
    return count;
}

void ledger_offer_reading(struct ledger *ledger, struct reading *reading)
{
    struct process *process = process_find_running(ledger, reading->pid);
    struct awaited *awaited = process ? &process->awaited : NULL;
    if (awaited && awaited->action && awaited->serial == reading->serial && !awaited->offered) {
        awaited->offered = arguments_share(reading->arguments);
        awaited->offered_ns = reading->t_ns;
    }
    arguments_drop(&reading->arguments);
}

void ledger_accept_readings(struct ledger *ledger)
{
    for (struct process *next, *process = TAILQ_FIRST(&ledger->awaited); process; process = next) {
        next = TAILQ_NEXT(process, awaited.link);
        if (process->awaited.offered) {
            process_stop_awaiting(ledger, process, UINT64_MAX);
        }
    }
}

void ledger_doubt_readings(struct ledger *ledger)
{
    while (ledger->awaited_count > 0) {
        process_stop_awaiting(ledger, TAILQ_FIRST(&ledger->awaited), 0);
    }
}

uint64_t ledger_missed_arguments(const struct ledger *ledger)
{
    return ledger->missed_arguments;
}
