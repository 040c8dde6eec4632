/* When ticks are due. It reads no clock, so it can be run on a simulated one. */
#ifndef TIMEM_SCHEDULE_H
#define TIMEM_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

#define AUTO_FIRST_FREQ 100.0

struct schedule {
    uint64_t period_ns;
    uint64_t next_ns;
    bool paused;
    bool automatic;
    uint64_t ticks_at_rate;
};

/* Parses and checks a rate, for options and timem-ctl alike. Returns NULL, or what is wrong. */
const char *schedule_parse_rate(const char *text, double max_freq, double *freq);

void schedule_start(struct schedule *schedule, double freq, bool automatic, uint64_t first_ns);

/* How many ticks have come due since the last call. */
uint64_t schedule_take_due(struct schedule *schedule, uint64_t now_ns);

/* With -f auto, halves the rate when its time has come, and returns true. */
bool schedule_slow_down(struct schedule *schedule);

/* The next tick comes one period after `now_ns`. A rate that is set ends -f auto. */
void schedule_set_rate(struct schedule *schedule, double freq, uint64_t now_ns);
void schedule_set_paused(struct schedule *schedule, bool paused, uint64_t now_ns);

/* Moves the next tick to the nearest moment after `now_ns` at which the wall clock is at a multiple
 * of the period, and gives whether it moved. Ranks do this after each tick and each change, and so
 * tick together. No tick comes due by it, however far the wall clock has stepped. */
bool schedule_align(struct schedule *schedule, uint64_t now_ns, uint64_t wall_offset_ns);

/* The time between ticks, or 0 while sampling is paused. */
uint64_t schedule_period(const struct schedule *schedule);

#endif
