#include "../../src/pipeline/ring.h"
#include "random.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#define RECORDS 60000
#define PAYLOAD_MAX 90

struct record {
    uint64_t number;
    size_t size;
    unsigned char payload[];
};

struct trial {
    struct ring *ring;
    uint64_t seed;
    bool accepted[RECORDS];
    atomic_bool done;
};

static void *produce(void *argument)
{
    struct trial *trial = argument;
    for (uint64_t number = 0; number < RECORDS; number++) {
        size_t size = random_below(&trial->seed, PAYLOAD_MAX);
        struct record *record = ring_reserve(trial->ring, sizeof *record + size);
        trial->accepted[number] = record != NULL;
        if (record) {
            record->number = number;
            record->size = size;
            memset(record->payload, (int)(number & 0xff), size);
            ring_publish(trial->ring);
        } else if (random_below(&trial->seed, 64) == 0) {
            sched_yield();
        }
    }
    trial->done = true;
    return NULL;
}

static void run_trial(uint64_t seed)
{
    static struct trial trial;
    static bool taken[RECORDS];
    memset(taken, 0, sizeof taken);
    trial.ring = ring_create(128 + random_below(&seed, 4000), 2 + random_below(&seed, 30));
    trial.seed = seed;
    trial.done = false;
    pthread_t producer;
    cr_assert_eq(pthread_create(&producer, NULL, produce, &trial), 0);

    uint64_t next = 0;
    bool intact = true;
    for (bool last_round = false; !last_round; sched_yield()) {
        last_round = trial.done;
        for (const struct record *record; (record = ring_take(trial.ring));) {
            intact &= record->number >= next && record->number < RECORDS;
            for (size_t i = 0; i < record->size; i++) {
                intact &= record->payload[i] == (record->number & 0xff);
            }
            taken[record->number % RECORDS] = true;
            next = record->number + 1;
        }
    }
    pthread_join(producer, NULL);
    cr_assert(intact);
    cr_assert(taken[0]);
    cr_assert_eq(memcmp(taken, trial.accepted, sizeof taken), 0);
    ring_destroy(trial.ring);
}

Test(ring, delivers_what_it_accepted_once_in_order_and_intact)
{
    for (uint64_t seed = 1; seed <= 12; seed++) {
        run_trial(seed);
    }
}

Test(ring, holds_its_capacity_then_refuses_then_recovers)
{
    struct ring *ring = ring_create(4 * RING_RECORD_BYTES(8), 3);
    int accepted = 0;
    for (; ring_reserve(ring, 8); accepted++) {
        ring_publish(ring);
    }
    cr_assert_eq(accepted, 12);
    while (ring_take(ring)) {
        accepted--;
    }
    cr_assert_eq(accepted, 0);
    cr_assert_not_null(ring_reserve(ring, 8));
    cr_assert_null(ring_reserve(ring, 4096));
    ring_destroy(ring);
}

Test(ring, touches_two_buffers_while_the_consumer_keeps_up)
{
    struct ring *ring = ring_create(256, 1000);
    const char *first = NULL;
    for (int i = 0; i < 10000; i++) {
        const char *record = ring_reserve(ring, 40);
        first = first ? first : record;
        cr_assert_lt(record - first, 3 * 256);
        ring_publish(ring);
        cr_assert_eq(ring_take(ring), record);
    }
    ring_destroy(ring);
}
