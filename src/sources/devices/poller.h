/* Reads devices once a period in a helper process, because a driver can hang or crash. The helper
 * fills in a report, and the sampling thread copies the latest without ever waiting for it. */
#ifndef TIMEM_DEVICES_POLLER_H
#define TIMEM_DEVICES_POLLER_H

#include "timem/model/devices.h"

/* One column's value in a report. */
struct polled {
    uint64_t value;   /* at the last poll; may be VALUE_UNKNOWN */
    uint64_t highest; /* VALUE_UNKNOWN if it never was known */
    uint64_t at_beat; /* the highest at the last two beats */
    uint64_t at_beat_before;
};

struct poll {
    uint64_t elapsed_ns; /* since the poll before; 0 for the first */
    bool is_beat;        /* a whole period is over; there are other polls at the start and end */
};

void polled_init(struct polled *polled);
void polled_set(struct polled *polled, uint64_t value, const struct poll *poll);

/* Grows a counter, which is unknown for now if `amount` is. */
void polled_add(struct polled *polled, uint64_t amount, const struct poll *poll);

/* Both functions run in the helper, on its own copy of the report, which may point to constants. */
struct poller_task {
    const char *name; /* of the process */
    size_t report_size;
    bool (*find)(void *report); /* false if there is nothing to poll */
    void (*poll)(void *report, const struct poll *poll);
};

struct poller;

/* Waits for `find` and the first poll, but not for long. `report` starts both copies, and must
 * outlast the poller. NULL without memory; otherwise see poller_fault. Polls that
 * are aligned move to the wall clock's whole seconds. The wait also ends with
 * `running_command`, unless that is 0. */
struct poller *poller_open(const struct poller_task *task, void *report, bool is_aligned,
                           pid_t running_command);

/* Copies the helper's latest report, if it can without waiting. Call it before each sample. */
void poller_refresh(struct poller *poller);

/* A column's value for the current sample; unknown while the helper is overdue. A counter's rise is
 * spread over the following period, so it reaches the samples one period late. */
uint64_t poller_value(const struct poller *poller, const struct polled *polled, enum kind kind);

/* Asks for a last poll, and waits for it, but not for long. */
void poller_finish(struct poller *poller);

/* NULL, or what went wrong: words that follow "the driver". */
const char *poller_fault(const struct poller *poller);

/* Gives the summary the column's highest value, which no sample may have had. If the last is
 * unknown, `reason` says why, and makes that total a lower bound. */
void poller_summarize(const struct poller *poller, const struct polled *polled, const char *column,
                      const char *reason, cJSON *summary);

/* The CPU time that the helper has used, as of its last report. */
uint64_t poller_cpu_ns(const struct poller *poller);

void poller_close(struct poller *poller);

#endif
