#include "follower.h"

#include "image.h"
#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/base/thread.h"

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

enum phase {
    FOLLOWING,
    READING,  /* and using nothing of the setup */
    ABANDONED /* while reading; the thread frees what is left */
};

struct follower {
    struct follower_setup setup;
    pthread_t thread;
    int wake_fd;
    atomic_bool is_stopping;
    atomic_int phase;
    struct reading readings[READINGS_MAX];
    size_t count;
    char buffer[ARGUMENTS_BUFFER_BYTES];
};

static void destroy(struct follower *follower)
{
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
    struct timespec timeout = {(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};
    struct pollfd wake = {.fd = follower->wake_fd, .events = POLLIN};
    bool is_woken = follower->setup.tasks ? tasks_wait(follower->setup.tasks, wake.fd, &timeout)
                                          : ppoll(&wake, 1, &timeout, NULL) > 0;
    if (is_woken) {
        eventfd_read(wake.fd, &(eventfd_t){0});
    }
}

static void *follow(void *state)
{
    struct follower *follower = state;
    uint64_t pause_ns = FIRST_PAUSE_NS;
    uint64_t newest = 0;
    while (!atomic_load(&follower->is_stopping)) {
        size_t awaiting = update_ledger(follower);
        atomic_store(&follower->phase, READING);
        bool has_read = !atomic_load(&follower->is_stopping) && read_arguments(follower);
        if (atomic_exchange(&follower->phase, FOLLOWING) == ABANDONED) {
            destroy(follower);
            return NULL;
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
    return NULL;
}

int follower_start(const struct follower_setup *setup, struct follower **follower)
{
    struct follower *made = calloc(1, sizeof *made);
    if (!made) {
        return -ENOMEM;
    }
    made->setup = *setup;
    made->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int error =
        made->wake_fd < 0 ? -errno : thread_start(&made->thread, "timem-programs", follow, made);
    if (error) {
        destroy(made);
        return error;
    }
    *follower = made;
    return 0;
}

void follower_wake(struct follower *follower)
{
    eventfd_write(follower->wake_fd, 1);
}

void follower_stop(struct follower *follower)
{
    pthread_t thread = follower->thread;
    atomic_store(&follower->is_stopping, true);
    follower_wake(follower);
    if (atomic_compare_exchange_strong(&follower->phase, &(int){READING}, ABANDONED)) {
        pthread_detach(thread);
        return;
    }
    pthread_join(thread, NULL);
    destroy(follower);
}
