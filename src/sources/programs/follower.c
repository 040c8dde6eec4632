#include "follower.h"

#include "image.h"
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

/* Few, so that a process seldom ends between its reading and the ledger's hearing of it. */
#define READINGS_MAX 4

struct follower {
    struct follower_setup setup;
    struct worker worker;
    int wake_fd;
    atomic_bool is_in_procfs; /* reading the job's files, which can hang; the setup is not in use */
    struct reading readings[READINGS_MAX];
    size_t count;
    char buffer[ARGUMENTS_BUFFER_BYTES];
};

static void destroy(void *state)
{
    struct follower *follower = state;
    for (size_t i = 0; i < follower->count; i++) {
        arguments_drop(&follower->readings[i].arguments);
    }
    close(follower->wake_fd);
    free(follower);
}

/* Returns how many processes await their arguments. */
static size_t update_ledger(struct follower *follower)
{
    const struct follower_setup *setup = &follower->setup;
    pthread_mutex_lock(setup->lock);
    for (size_t i = 0; i < follower->count; i++) {
        ledger_offer_reading(setup->ledger, &follower->readings[i]);
    }
    if (setup->tasks) {
        tasks_drain(setup->tasks, setup->ledger, setup->start_ns);
    }
    ledger_accept_readings(setup->ledger);
    follower->count = ledger_request_readings(setup->ledger, follower->readings, READINGS_MAX);
    size_t awaiting = ledger_awaiting(setup->ledger);
    pthread_mutex_unlock(setup->lock);
    return awaiting;
}

/* Whether any could be read. */
static bool read_arguments(struct follower *follower)
{
    bool any = false;
    for (size_t i = 0; i < follower->count; i++) {
        struct reading *reading = &follower->readings[i];
        reading->arguments = arguments_read(reading->pid, reading->name, follower->buffer);
        reading->t_ns = u64_excess(clock_boot_ns(), follower->setup.start_ns);
        if (reading->image && image_identify(reading->pid, NULL) != reading->image) {
            arguments_drop(&reading->arguments);
        }
        any |= reading->arguments != NULL;
    }
    return any;
}

static void pause_for(struct follower *follower, uint64_t ns)
{
    struct timespec timeout = clock_timespec(ns);
    struct pollfd wake = {.fd = follower->wake_fd, .events = POLLIN};
    bool is_woken = follower->setup.tasks ? tasks_wait(follower->setup.tasks, wake.fd, &timeout)
                                          : ppoll(&wake, 1, &timeout, NULL) > 0;
    if (is_woken) {
        eventfd_read(wake.fd, &(eventfd_t){0});
    }
}

static void follow(void *state)
{
    struct follower *follower = state;
    uint64_t pause_ns = FIRST_PAUSE_NS;
    uint64_t newest = 0;
    while (!worker_is_stopping(&follower->worker)) {
        size_t awaiting = update_ledger(follower);
        atomic_store(&follower->is_in_procfs, true);
        bool has_read = !worker_is_stopping(&follower->worker) && read_arguments(follower);
        atomic_store(&follower->is_in_procfs, false);
        if (worker_is_stopping(&follower->worker)) {
            return;
        }
        for (size_t i = 0; i < follower->count; i++) {
            pause_ns = follower->readings[i].serial > newest ? FIRST_PAUSE_NS : pause_ns;
            newest = u64_max(newest, follower->readings[i].serial);
        }
        if (!has_read) {
            pause_for(follower, awaiting > 0 ? pause_ns : clock_until_multiple(DRAIN_INTERVAL_NS));
            pause_ns = u64_min(2 * pause_ns, DRAIN_INTERVAL_NS);
        }
    }
}

static void interrupt(void *state)
{
    eventfd_write(((struct follower *)state)->wake_fd, 1);
}

int follower_start(const struct follower_setup *setup, struct follower **follower)
{
    static const struct worker_type type = {
        .name = "timem-programs", .run = follow, .interrupt = interrupt};
    struct follower *made = calloc(1, sizeof *made);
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
    *follower = made;
    return 0;
}

void follower_wake(struct follower *follower)
{
    worker_wake(&follower->worker);
}

/* The request comes first: from then on the thread neither begins a read nor returns from one to
 * the setup. So it is safe either to abandon it inside a read, or to wait for it outside. */
void follower_stop(struct follower *follower)
{
    worker_request_stop(&follower->worker);
    worker_stop(&follower->worker, atomic_load(&follower->is_in_procfs) ? 0 : WORKER_NO_LIMIT);
    worker_dispose(&follower->worker, destroy, follower);
}
