#include "../../src/recording/write/ring.h"

#include <criterion/criterion.h>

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
