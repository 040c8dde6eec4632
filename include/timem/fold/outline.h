/* A summary's `outline`: a run's history in a few kilobytes, however long the run was.
 *   from_ns, to_ns   the time that it covers
 *   cpus, rss_bytes, read_chars_per_s, written_chars_per_s
 *                    for sparklines: up to OUTLINE_COLUMNS values each, for equal shares of that
 *                    time; null where unknown, and empty for a very short run
 *   memory           RSS on the wall clock; read it with rss_curve_create */
#ifndef TIMEM_FOLD_OUTLINE_H
#define TIMEM_FOLD_OUTLINE_H

#include "timem/base/json.h"

#define OUTLINE_COLUMNS 48
#define OUTLINE_POINTS 256

/* The level holds from this point to the next. */
struct rss_point {
    uint64_t unix_ns;
    uint64_t bytes;
};

/* One run's RSS over time. It is never below a sample. */
struct rss_curve {
    uint64_t end_unix_ns;
    uint64_t highest;
    uint64_t ticks; /* equal for runs that were sampled at the same instants; 0 if not aligned */
    bool is_exact;  /* it holds every change that the samples show */
    size_t count;
    struct rss_point points[];
};

/* Keeps at most `limit` points (2 or more), of 16 bytes each. Release it with free(). NULL if the
 * summary has no history of RSS, or without memory. */
struct rss_curve *rss_curve_create(const cJSON *summary, size_t limit);

/* For a run without a history, which may have held its peak at any time. */
struct rss_curve *rss_curve_create_flat(uint64_t from_unix_ns, uint64_t to_unix_ns, uint64_t bytes);

struct rss_peak {
    uint64_t bytes;
    uint64_t unix_ns;     /* when it was first reached */
    bool is_exact;        /* otherwise it is an upper bound on what the samples show */
    bool is_simultaneous; /* exact, and all were sampled at the same instants */
};

/* The highest sum of the curves at one instant. False without memory. */
bool rss_curves_find_peak(const struct rss_curve *const *curves, size_t count,
                          struct rss_peak *peak);

#endif
