/* What samples tell the process table. */
#include "process.h"

#include "timem/base/number.h"

#include <string.h>

/* Arguments that have not been read within this time count as missed, so that the process is booked
 * at all. */
#define AWAIT_NS_MAX (2 * NS_PER_S)

/* Without task records, a new name is an exec unless the process's exec id is known to be the same.
 * An exec that keeps the name matters only to the arguments. */
static void observe_name(struct process_table *table, struct process *process, uint64_t t_ns,
                         const struct process_view *view)
{
    bool is_renamed = strcmp(view->name, process->proc_name) != 0;
    if (!is_renamed && !(table->setup.commands && view->reread && process->exec_id != 0)) {
        return;
    }
    uint64_t exec_id = table->setup.identify(view->pid, view->name);
    if (exec_id == 0 && (!view->alive || process->exec_id != 0)) {
        return; /* it is in mid-exec or gone, so this sample cannot tell */
    }
    if (exec_id == 0 || exec_id != process->exec_id) {
        process->exec_id = exec_id;
        process_change_program(table, process, t_ns, view->name);
    }
    memcpy(process->proc_name, view->name, sizeof process->proc_name);
}

/* Starts to follow a process by samples: a new one, or `earlier`, whose task records stopped. */
static struct process *adopt(struct process_table *table, const struct sampled_process *sampled,
                             const struct process *earlier)
{
    const struct process_view *view = &sampled->view;
    struct process model = {
        .command.pid = view->pid,
        .parent_pid = view->parent_pid,
        .counted = earlier && strcmp(view->name, earlier->command.name) == 0,
        .changed_ns = earlier ? earlier->changed_ns : sampled->born_ns,
        .booked_ns = earlier ? earlier->booked_ns : 0,
        .exec_id = table->setup.identify(view->pid, view->name),
        .just_execed = true,
    };
    memcpy(model.proc_name, view->name, sizeof model.proc_name);
    if (earlier) {
        model.io = earlier->io;
    }
    const struct process *parent = process_find_running(table, view->parent_pid);
    bool copy = parent &&
                (model.exec_id && parent->exec_id
                     ? model.exec_id == parent->exec_id
                     : !parent->command.arguments && strcmp(view->name, parent->command.name) == 0);
    return process_start(table, &model, copy ? parent : NULL, view->name);
}

/* The tree rereads a process when its CPU clock moves, which can be a scheduler's tick after its
 * exec was recorded. */
static bool predates_exec(const struct process_view *view, const struct process *process)
{
    return process->just_execed && !view->reread && strcmp(view->name, process->proc_name) != 0;
}

/* The running process that was sampled, or NULL if the sample is to be ignored. */
static struct process *match(struct process_table *table, const struct sampled_process *sampled)
{
    const struct process_view *view = &sampled->view;
    struct process *process = process_find(table, view->pid);
    if (process && process->traced &&
        (process->changed_ns >= sampled->t_ns || predates_exec(view, process))) {
        return NULL; /* the view may be from before that or after */
    }
    if (process && process->last_sample && process->proc_start_ns != view->start_ns) {
        process = NULL; /* the pid was used again */
    }
    if (process && !process->ended) {
        return process;
    }
    uint64_t since_ns = process ? process->changed_ns : sampled->born_ns;
    bool untraced =
        view->alive && view->vm_bytes > 0 &&
        ((view->predates_attach && !process) || sampled->t_ns > since_ns + UNTRACED_AFTER_NS);
    return untraced || table->setup.clock_parts == 0 ? adopt(table, sampled, process) : NULL;
}

void process_table_observe(struct process_table *table, const struct sampled_process *sampled)
{
    const struct process_view *view = &sampled->view;
    struct process *process = match(table, sampled);
    if (!process) {
        return;
    }
    process->last_sample = table->sample;
    process->proc_start_ns = view->start_ns;
    if (!process->traced) {
        observe_name(table, process, sampled->t_ns, view);
    }
    struct awaited *awaited = &process->awaited;
    if (awaited->first_seen_ns > 0 && sampled->t_ns > awaited->first_seen_ns + AWAIT_NS_MAX) {
        process_stop_awaiting(table, process, 0);
    }
    if (process->account) {
        process_book_sample(process, sampled, true);
        return;
    }
    bool is_first = awaited->first_seen_ns > 0 ? awaited->latest.first : sampled->first;
    awaited->first_seen_ns = awaited->first_seen_ns > 0 ? awaited->first_seen_ns : sampled->t_ns;
    awaited->latest = *sampled;
    awaited->latest.first = is_first;
}

void process_table_end_sample(struct process_table *table, uint64_t t_ns)
{
    for (struct process *next, *process = TAILQ_FIRST(&table->running); process; process = next) {
        next = TAILQ_NEXT(process, link);
        if (!process->traced && process->last_sample != table->sample) {
            process_end(table, process, t_ns);
        }
    }
    table->sample++;
}
