#include "../../src/analyze/jobs/timeline.h"
#include "random.h"

#include "timem/base/number.h"

#include <criterion/criterion.h>

enum {
    RANKS = 5,
    INSTANTS = 400
};

/* Fills the timelines with random levels, and gives the true peak of their sum. */
static uint64_t fill(struct timeline *timelines, size_t limit, uint64_t *seed)
{
    uint64_t sums[INSTANTS] = {0};
    uint64_t peak = 0;
    for (size_t rank = 0; rank < RANKS; rank++) {
        timelines[rank] = timeline_create(limit);
        size_t first = random_below(seed, INSTANTS);
        size_t last = first + random_below(seed, INSTANTS - first);
        uint64_t level = 0;
        for (size_t at = first; at <= last; at++) {
            if (at == first || at == last || random_below(seed, 3) == 0) {
                level = random_below(seed, 1000);
                cr_assert(timeline_add(&timelines[rank], at, level));
            }
            sums[at] += level;
            peak = u64_max(peak, sums[at]);
        }
        cr_assert(timeline_pack(&timelines[rank]));
    }
    return peak;
}

static void check_peaks(size_t limit)
{
    uint64_t seed = 6;
    for (int round = 0; round < 300; round++) {
        struct timeline timelines[RANKS];
        const struct timeline *pointers[RANKS];
        uint64_t truth = fill(timelines, limit, &seed);
        uint64_t all_peaks = 0;
        bool exact = true;
        for (size_t rank = 0; rank < RANKS; rank++) {
            pointers[rank] = &timelines[rank];
            all_peaks += timelines[rank].highest;
            exact &= timelines[rank].exact;
            cr_assert(timelines[rank].count <= limit);
        }
        struct timeline_point peak;
        cr_assert(timeline_find_peak(pointers, RANKS, &peak));
        cr_assert(exact || limit < INSTANTS);
        cr_assert(peak.level >= truth && peak.level <= (exact ? truth : all_peaks));
        for (size_t rank = 0; rank < RANKS; rank++) {
            timeline_free(&timelines[rank]);
        }
    }
}

Test(timeline, finds_the_peak_of_the_sum)
{
    check_peaks(512);
}

Test(timeline, keeps_a_peak_from_while_the_clock_was_set_back)
{
    struct timeline timeline = timeline_create(16);
    static const struct timeline_point points[] = {{100, 1}, {10, 9}, {20, 2}, {110, 3}};
    for (size_t i = 0; i < ARRAY_LENGTH(points); i++) {
        cr_assert(timeline_add(&timeline, points[i].unix_ns, points[i].level));
    }
    struct timeline_point peak;
    cr_assert(timeline_pack(&timeline));
    cr_assert(timeline_find_peak(&(const struct timeline *){&timeline}, 1, &peak));
    cr_assert(peak.level == 9 && !timeline.exact);
    timeline_free(&timeline);
}

Test(timeline, never_understates_it_when_thinned)
{
    check_peaks(16);
}
