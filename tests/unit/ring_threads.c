/* Between two threads, rings of random shapes deliver what they accepted once, in order and intact.
 * This is a program of its own because Criterion cannot start under ThreadSanitizer. */
#include "../../src/recording/write/ring.h"
#include "random.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define TRIALS 12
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

static bool run_trial(uint64_t seed)
{
    static struct trial trial;
    static bool taken[RECORDS];
    memset(taken, 0, sizeof taken);
    trial.ring = ring_create(128 + random_below(&seed, 4000), 2 + random_below(&seed, 30));
    trial.seed = seed;
    trial.done = false;
    pthread_t producer;
    if (!trial.ring || pthread_create(&producer, NULL, produce, &trial) != 0) {
        return false;
    }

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
    ring_destroy(trial.ring);
    return intact && taken[0] && memcmp(taken, trial.accepted, sizeof taken) == 0;
}

int main(void)
{
    int passed = 0;
    for (int seed = 1; seed <= TRIALS; seed++) {
        if (run_trial((uint64_t)seed)) {
            passed++;
        } else {
            printf("the ring lost, repeated or damaged a record with seed %d\n", seed);
        }
    }
    printf("%d passed, %d failed\n", passed, TRIALS - passed);
    return passed != TRIALS;
}
