#include "collector.h"

#include "exec_id.h"
#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/base/worker.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* How late events may be when the rings fill slowly and ticks are rare. */
#define DRAIN_INTERVAL_NS NS_PER_S

/* The kernel reports an exec before it has laid out the arguments. The pause before the next try
 * doubles from this. */
#define FIRST_PAUSE_NS ((uint64_t)25000)

/* Arguments are read in small batches, so that a process seldom ends before the process table gets
 * them. */
#define REQUESTS_MAX 4

struct collector {
    struct collector_setup setup;
    struct worker worker;
    int wake_fd;
    atomic_bool is_in_procfs; /* reading the job's files, which can hang; the setup is not in use */
    struct argument_read requests[REQUESTS_MAX];
    size_t count;
    char buffer[ARGUMENTS_BUFFER_BYTES];
};

static void destroy(void *state)
{
    struct collector *collector = state;
    for (size_t i = 0; i < collector->count; i++) {
        arguments_drop(&collector->requests[i].arguments);
    }
    close(collector->wake_fd);
    free(collector);
}

/* Returns how many processes await their arguments. */
static size_t update_table(struct collector *collector)
{
    const struct collector_setup *setup = &collector->setup;
    pthread_mutex_lock(setup->lock);
    for (size_t i = 0; i < collector->count; i++) {
        process_table_offer_read(setup->table, &collector->requests[i]);
    }
    if (setup->tasks) {
        tasks_drain(setup->tasks, setup->table, setup->start_ns);
    }
    process_table_accept_reads(setup->table);
    collector->count = process_table_request_reads(setup->table, collector->requests, REQUESTS_MAX);
    size_t awaiting = process_table_awaiting(setup->table);
    pthread_mutex_unlock(setup->lock);
    return awaiting;
}

/* Reads the arguments of the requested processes. Returns whether any could be read. */
static bool read_arguments(struct collector *collector)
{
    bool any = false;
    for (size_t i = 0; i < collector->count; i++) {
        struct argument_read *request = &collector->requests[i];
        request->arguments = arguments_read(request->pid, request->name, collector->buffer);
        request->t_ns = u64_excess(clock_boot_ns(), collector->setup.start_ns);
        if (request->exec_id && exec_id_read(request->pid, NULL) != request->exec_id) {
            arguments_drop(&request->arguments);
        }
        any |= request->arguments != NULL;
    }
    return any;
}

static void pause_for(struct collector *collector, uint64_t ns)
{
    struct timespec timeout = clock_timespec(ns);
    struct pollfd wake = {.fd = collector->wake_fd, .events = POLLIN};
    bool is_woken = collector->setup.tasks ? tasks_wait(collector->setup.tasks, wake.fd, &timeout)
                                           : ppoll(&wake, 1, &timeout, NULL) > 0;
    if (is_woken) {
        eventfd_read(wake.fd, &(eventfd_t){0});
    }
}

static void follow(void *state)
{
    struct collector *collector = state;
    uint64_t pause_ns = FIRST_PAUSE_NS;
    uint64_t newest = 0;
    while (!worker_is_stopping(&collector->worker)) {
        size_t awaiting = update_table(collector);
        atomic_store(&collector->is_in_procfs, true);
        bool has_read = !worker_is_stopping(&collector->worker) && read_arguments(collector);
        atomic_store(&collector->is_in_procfs, false);
        if (worker_is_stopping(&collector->worker)) {
            return;
        }
        for (size_t i = 0; i < collector->count; i++) {
            pause_ns = collector->requests[i].serial > newest ? FIRST_PAUSE_NS : pause_ns;
            newest = u64_max(newest, collector->requests[i].serial);
        }
        if (!has_read) {
            pause_for(collector, awaiting > 0 ? pause_ns : clock_until_multiple(DRAIN_INTERVAL_NS));
            pause_ns = u64_min(2 * pause_ns, DRAIN_INTERVAL_NS);
        }
    }
}

static void interrupt(void *state)
{
    eventfd_write(((struct collector *)state)->wake_fd, 1);
}

int collector_start(const struct collector_setup *setup, struct collector **collector)
{
    static const struct worker_type type = {
        .name = "timem-programs", .run = follow, .interrupt = interrupt};
    struct collector *made = calloc(1, sizeof *made);
    if (!made) {
        return -ENOMEM;
    }
    made->setup = *setup;
    made->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int error = made->wake_fd < 0 ? -errno : worker_start(&made->worker, &type, made);
    if (error) {
        destroy(made);
        return error;
    }
    *collector = made;
    return 0;
}

void collector_wake(struct collector *collector)
{
    worker_wake(&collector->worker);
}

/* The request comes first: from then on the thread neither begins a read nor returns from one to
 * the setup. So it is safe either to abandon it inside a read, or to wait for it outside. */
void collector_stop(struct collector *collector)
{
    worker_request_stop(&collector->worker);
    worker_stop(&collector->worker, atomic_load(&collector->is_in_procfs) ? 0 : WORKER_NO_LIMIT);
    worker_dispose(&collector->worker, destroy, collector);
}
