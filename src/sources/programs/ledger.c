#include "ledger.h"

#include "io_watch.h"
#include "timem/base/clock.h"
#include "timem/base/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

/* A process shows in /proc a moment before its first task record, and after its last. One that is
 * there for this long without them has left perf's sight, as set-user-ID programs do. */
#define UNTRACED_AFTER_NS (100 * NS_PER_MS)

struct process {
    TAILQ_ENTRY(process) link;
    pid_t pid;
    pid_t parent_pid; /* 0 if unknown */
    char name[PROGRAM_NAME_SIZE];
    struct account *account;
    bool counted; /* as a run; a fork is not, until it is clear that no exec follows */
    bool traced;
    bool ended;
    bool closed; /* its books, which wait for the last clock */
    bool missing;
    uint64_t changed_ns; /* its latest start, exec or exit */
    uint64_t threads;    /* ever started */
    uint64_t exits;
    uint64_t clock_parts;
    uint64_t clocked_ns;
    uint64_t booked_ns;

    uint64_t last_sample;
    uint64_t proc_start_ns;
    uint64_t image;
    uint64_t earlier_peak_bytes;
    bool just_execed;
    char proc_name[PROGRAM_NAME_SIZE];
    struct io_watch io;
};

TAILQ_HEAD(processes, process);

struct ledger {
    struct ledger_setup setup;
    struct accounts *accounts;
    struct idmap by_pid;
    struct processes running;
    struct processes ended; /* oldest first */
    size_t ended_count;
    uint64_t sample; /* from 1 */
    uint64_t missing_clocks;
};

struct ledger *ledger_create(const struct ledger_setup *setup, struct accounts *accounts)
{
    struct ledger *ledger = malloc(sizeof *ledger);
    if (ledger) {
        *ledger = (struct ledger){.setup = *setup, .accounts = accounts, .sample = 1};
        TAILQ_INIT(&ledger->running);
        TAILQ_INIT(&ledger->ended);
    }
    return ledger;
}

void ledger_destroy(struct ledger *ledger)
{
    if (ledger) {
        idmap_free(&ledger->by_pid, free);
        free(ledger);
    }
}

static struct process *find(const struct ledger *ledger, pid_t pid)
{
    return idmap_get(&ledger->by_pid, (uint64_t)pid);
}

static struct process *find_running(const struct ledger *ledger, pid_t pid)
{
    struct process *process = find(ledger, pid);
    return process && !process->ended ? process : NULL;
}

static void announce(const struct ledger *ledger, const struct process *process, const char *action,
                     uint64_t cpu_ns)
{
    const struct event_value values[] = {
        {.text = action},
        {.u64 = (uint64_t)process->pid},
        {.u64 = process->parent_pid ? (uint64_t)process->parent_pid : VALUE_UNKNOWN},
        {.text = *process->name ? process->name : NULL},
        {.u64 = cpu_ns},
        {.boolean = !process->traced},
    };
    ledger->setup.send(ledger->setup.context,
                       &(struct event){&process_event, process->changed_ns, values});
}

static void book_cpu(struct process *process, uint64_t so_far_ns)
{
    process->account->cpu_ns += u64_excess(so_far_ns, process->booked_ns);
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

static void close_books(struct ledger *ledger, struct process *process)
{
    if (process->closed) {
        return;
    }
    process->closed = true;
    book_run(process);
    io_watch_settle(&process->io, process->account);
    if (process->ended) {
        bool whole = process->exits >= process->threads && parts_due(ledger, process) == 0;
        ledger->missing_clocks += parts_due(ledger, process);
        announce(ledger, process, "exit", whole ? process->booked_ns : VALUE_UNKNOWN);
    }
}

static void forget(struct ledger *ledger, struct process *process)
{
    close_books(ledger, process);
    TAILQ_REMOVE(&ledger->ended, process, link);
    ledger->ended_count--;
    idmap_take(&ledger->by_pid, (uint64_t)process->pid);
    free(process);
}

static void end(struct ledger *ledger, struct process *process, uint64_t t_ns)
{
    if (ledger->ended_count == LEDGER_ENDED_MAX) {
        forget(ledger, TAILQ_FIRST(&ledger->ended));
    }
    process->ended = true;
    process->changed_ns = u64_max(t_ns, process->changed_ns);
    TAILQ_REMOVE(&ledger->running, process, link);
    TAILQ_INSERT_TAIL(&ledger->ended, process, link);
    ledger->ended_count++;
    if (parts_due(ledger, process) == 0) {
        close_books(ledger, process);
    }
}

static void set_program(struct ledger *ledger, struct process *process, const char *name)
{
    snprintf(process->name, sizeof process->name, "%s", name);
    process->account = accounts_get(ledger->accounts, process->name);
}

/* A new process, in place of any that had its pid. NULL without memory. */
static struct process *start(struct ledger *ledger, const struct process *model, const char *name)
{
    struct process *process = malloc(sizeof *process);
    if (!process) {
        return NULL;
    }
    *process = *model;
    process->threads = 1;
    set_program(ledger, process, name);
    struct process *earlier = find(ledger, process->pid);
    if (earlier && !earlier->ended) {
        end(ledger, earlier, process->changed_ns);
    }
    if (earlier) {
        forget(ledger, earlier);
    }
    if (!idmap_put(&ledger->by_pid, (uint64_t)process->pid, process)) {
        free(process);
        return NULL;
    }
    TAILQ_INSERT_TAIL(&ledger->running, process, link);
    announce(ledger, process, "start", VALUE_UNKNOWN);
    return process;
}

static void change_program(struct ledger *ledger, struct process *process, uint64_t t_ns,
                           const char *name)
{
    io_watch_settle(&process->io, process->account);
    set_program(ledger, process, name);
    process->counted = false;
    process->just_execed = true;
    book_run(process);
    process->changed_ns = t_ns;
    announce(ledger, process, "exec", VALUE_UNKNOWN);
}

void ledger_fork(struct ledger *ledger, uint64_t t_ns, pid_t pid, pid_t parent_pid)
{
    struct process *parent = find_running(ledger, parent_pid);
    if (parent) {
        parent->io.forked = true;
    }
    start(
        ledger,
        &(struct process){.pid = pid, .parent_pid = parent_pid, .traced = true, .changed_ns = t_ns},
        parent ? parent->name : "");
}

void ledger_thread_start(struct ledger *ledger, pid_t pid)
{
    struct process *process = find_running(ledger, pid);
    if (process) {
        process->threads++;
    }
}

void ledger_exec(struct ledger *ledger, uint64_t t_ns, pid_t pid, const char *name)
{
    struct process *process = find_running(ledger, pid);
    if (process) {
        change_program(ledger, process, t_ns, name);
        return;
    }
    /* The command, or a process whose fork was lost. */
    pid_t parent_pid = pid == ledger->setup.command ? ledger->setup.command_parent : 0;
    process = start(
        ledger,
        &(struct process){.pid = pid, .parent_pid = parent_pid, .traced = true, .changed_ns = t_ns},
        name);
    if (process) {
        book_run(process);
    }
}

void ledger_thread_exit(struct ledger *ledger, uint64_t t_ns, pid_t pid)
{
    struct process *process = find_running(ledger, pid);
    if (process && process->traced && ++process->exits >= process->threads) {
        end(ledger, process, t_ns);
    }
}

void ledger_thread_clock(struct ledger *ledger, uint64_t t_ns, pid_t pid, uint64_t cpu_ns,
                         uint32_t parts)
{
    struct process *process = find(ledger, pid);
    if (!process || !process->traced || process->closed) {
        return;
    }
    process->clock_parts += parts;
    process->clocked_ns += cpu_ns;
    book_cpu(process, process->clocked_ns);
    if (process->ended && parts_due(ledger, process) == 0) {
        process->changed_ns = u64_max(t_ns, process->changed_ns);
        close_books(ledger, process);
    }
}

void ledger_sweep(struct ledger *ledger, uint64_t t_ns, bool (*exists)(pid_t pid))
{
    for (struct process *next, *process = TAILQ_FIRST(&ledger->running); process; process = next) {
        next = TAILQ_NEXT(process, link);
        if (process->missing) {
            end(ledger, process, t_ns);
        } else {
            process->missing = process->traced && !exists(process->pid);
        }
    }
}

/* The tree's high-water mark outlasts an exec, so it is this program's only once it has risen. */
static void observe_memory(struct process *process, const struct sighting *sighting)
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
    presence->rss_bytes += view->rss_bytes;
    presence->processes += view->alive;
}

/* Without task records, a new name is an exec unless the process's image is known to be the same.
 */
static void observe_name(struct ledger *ledger, struct process *process, uint64_t t_ns,
                         const struct process_view *view)
{
    if (strcmp(view->name, process->proc_name) == 0) {
        return;
    }
    uint64_t image = ledger->setup.identify(view->pid, view->name);
    if (image == 0 && (!view->alive || process->image != 0)) {
        return; /* it is in mid-exec or gone, so this sample cannot tell */
    }
    if (image == 0 || image != process->image) {
        change_program(ledger, process, t_ns, view->name);
    }
    process->image = image;
    memcpy(process->proc_name, view->name, sizeof process->proc_name);
}

/* Starts to follow a process by samples: a new one, or `earlier`, whose task records stopped. */
static struct process *adopt(struct ledger *ledger, const struct sighting *sighting,
                             const struct process *earlier)
{
    const struct process_view *view = &sighting->view;
    struct process model = {
        .pid = view->pid,
        .parent_pid = view->parent_pid,
        .counted = earlier && strcmp(view->name, earlier->name) == 0,
        .changed_ns = earlier ? earlier->changed_ns : sighting->born_ns,
        .booked_ns = earlier ? earlier->booked_ns : 0,
        .image = ledger->setup.identify(view->pid, view->name),
        .just_execed = true,
    };
    memcpy(model.proc_name, view->name, sizeof model.proc_name);
    if (earlier) {
        model.io = earlier->io;
    }
    const struct process *parent = find_running(ledger, view->parent_pid);
    bool copy = parent && (model.image && parent->image ? model.image == parent->image
                                                        : strcmp(view->name, parent->name) == 0);
    struct process *process = start(ledger, &model, copy ? parent->name : view->name);
    if (process && !copy) {
        book_run(process);
    }
    return process;
}

/* The running process that was sighted, or NULL if the sighting is to be ignored. */
static struct process *match(struct ledger *ledger, const struct sighting *sighting)
{
    const struct process_view *view = &sighting->view;
    struct process *process = find(ledger, view->pid);
    if (process && process->traced && process->changed_ns >= sighting->t_ns) {
        return NULL; /* the view may be from before that or after */
    }
    if (process && process->last_sample && process->proc_start_ns != view->start_ns) {
        process = NULL; /* the pid was used again */
    }
    if (process && !process->ended) {
        return process;
    }
    uint64_t since_ns = process ? process->changed_ns : sighting->born_ns;
    bool untraced =
        view->alive && view->vm_bytes > 0 && sighting->t_ns > since_ns + UNTRACED_AFTER_NS;
    return untraced || ledger->setup.clock_parts == 0 ? adopt(ledger, sighting, process) : NULL;
}

void ledger_observe(struct ledger *ledger, const struct sighting *sighting)
{
    const struct process_view *view = &sighting->view;
    struct process *process = match(ledger, sighting);
    if (!process) {
        return;
    }
    process->last_sample = ledger->sample;
    process->proc_start_ns = view->start_ns;
    if (!process->traced) {
        observe_name(ledger, process, sighting->t_ns, view);
    }
    book_cpu(process, view->own.user_ns + view->own.system_ns);
    observe_memory(process, sighting);
    io_watch_observe(&process->io, view, process->account);
}

void ledger_end_sample(struct ledger *ledger, uint64_t t_ns)
{
    for (struct process *next, *process = TAILQ_FIRST(&ledger->running); process; process = next) {
        next = TAILQ_NEXT(process, link);
        if (!process->traced && process->last_sample != ledger->sample) {
            end(ledger, process, t_ns);
        }
    }
    ledger->sample++;
}

const char *ledger_program_of(const struct ledger *ledger, pid_t pid, uint64_t t_ns)
{
    const struct process *process = find(ledger, pid);
    return process && (process->ended || process->changed_ns <= t_ns) ? process->name : NULL;
}

void ledger_finish(struct ledger *ledger, uint64_t t_ns)
{
    struct process *process;
    TAILQ_FOREACH(process, &ledger->ended, link)
    {
        /* The clocks of a process that has only just ended are late, and not lost. */
        uint64_t missing = ledger->missing_clocks;
        close_books(ledger, process);
        if (process->changed_ns + UNTRACED_AFTER_NS > t_ns) {
            ledger->missing_clocks = missing;
        }
    }
    TAILQ_FOREACH(process, &ledger->running, link)
    {
        close_books(ledger, process);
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
