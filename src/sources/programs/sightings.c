/* What samples tell the ledger. */
#include "process.h"

#include "timem/base/number.h"

#include <string.h>

/* Arguments that have not come by then are missed, so that the process is booked at all. */
#define AWAIT_NS_MAX (2 * NS_PER_S)

/* Without task records, a new name is an exec unless the process's image is known to be the same.
 * An exec that keeps the name matters only to the arguments. */
static void observe_name(struct ledger *ledger, struct process *process, uint64_t t_ns,
                         const struct process_view *view)
{
    bool is_renamed = strcmp(view->name, process->proc_name) != 0;
    if (!is_renamed && !(ledger->setup.commands && view->reread && process->image != 0)) {
        return;
    }
    uint64_t image = ledger->setup.identify(view->pid, view->name);
    if (image == 0 && (!view->alive || process->image != 0)) {
        return; /* it is in mid-exec or gone, so this sample cannot tell */
    }
    if (image == 0 || image != process->image) {
        process->image = image;
        process_change_program(ledger, process, t_ns, view->name);
    }
    memcpy(process->proc_name, view->name, sizeof process->proc_name);
}

/* Starts to follow a process by samples: a new one, or `earlier`, whose task records stopped. */
static struct process *adopt(struct ledger *ledger, const struct sighting *sighting,
                             const struct process *earlier)
{
    const struct process_view *view = &sighting->view;
    struct process model = {
        .command.pid = view->pid,
        .parent_pid = view->parent_pid,
        .counted = earlier && strcmp(view->name, earlier->command.name) == 0,
        .changed_ns = earlier ? earlier->changed_ns : sighting->born_ns,
        .booked_ns = earlier ? earlier->booked_ns : 0,
        .image = ledger->setup.identify(view->pid, view->name),
        .just_execed = true,
    };
    memcpy(model.proc_name, view->name, sizeof model.proc_name);
    if (earlier) {
        model.io = earlier->io;
    }
    const struct process *parent = process_find_running(ledger, view->parent_pid);
    bool copy = parent &&
                (model.image && parent->image
                     ? model.image == parent->image
                     : !parent->command.arguments && strcmp(view->name, parent->command.name) == 0);
    return process_start(ledger, &model, copy ? parent : NULL, view->name);
}

/* The running process that was sighted, or NULL if the sighting is to be ignored. */
static struct process *match(struct ledger *ledger, const struct sighting *sighting)
{
    const struct process_view *view = &sighting->view;
    struct process *process = process_find(ledger, view->pid);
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
    bool untraced = view->alive && view->vm_bytes > 0 &&
                    ((view->has_past && !process) || sighting->t_ns > since_ns + UNTRACED_AFTER_NS);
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
    struct awaited *awaited = &process->awaited;
    if (awaited->first_seen_ns > 0 && sighting->t_ns > awaited->first_seen_ns + AWAIT_NS_MAX) {
        process_stop_awaiting(ledger, process, 0);
    }
    if (process->account) {
        process_book_sighting(process, sighting, true);
        return;
    }
    bool is_first = awaited->first_seen_ns > 0 ? awaited->latest.first : sighting->first;
    awaited->first_seen_ns = awaited->first_seen_ns > 0 ? awaited->first_seen_ns : sighting->t_ns;
    awaited->latest = *sighting;
    awaited->latest.first = is_first;
}

void ledger_end_sample(struct ledger *ledger, uint64_t t_ns)
{
    for (struct process *next, *process = TAILQ_FIRST(&ledger->running); process; process = next) {
        next = TAILQ_NEXT(process, link);
        if (!process->traced && process->last_sample != ledger->sample) {
            process_end(ledger, process, t_ns);
        }
    }
    ledger->sample++;
}
