/* --live: a line on stderr each second. A thread of its own prints it, so that a stderr which
 * blocks holds up nothing else. */
#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/base/terminal.h"
#include "timem/base/worker.h"
#include "timem/report/present.h"
#include "timem/sources/source.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLEAR_REST "\033[K"

/* Each line is printed this long after its second, so that it has that second's tick. */
#define LINE_DELAY_NS (20 * NS_PER_MS)

struct live {
    const struct source_context *context;
    struct worker worker;

    pthread_mutex_t lock;
    struct sample shared; /* under the lock */

    /* These belong to the printing thread. It may be abandoned in a write, so it uses nothing of
     * the run's after one. */
    struct sample earlier;
    struct sample latest;
    bool rewrites;
    bool has_line;
};

/* Output that the reader is not ready for is left out: the next line says more. */
static bool show(const struct live *live, const char *line)
{
    struct pollfd out = {.fd = STDERR_FILENO, .events = POLLOUT};
    pid_t foreground = live->rewrites ? tcgetpgrp(STDERR_FILENO) : -1;
    return (foreground <= 0 || foreground == getpgrp()) && poll(&out, 1, 0) == 1 &&
           out.revents == POLLOUT && write(STDERR_FILENO, line, strlen(line)) > 0;
}

static void take_latest(struct live *live)
{
    const struct layout *layout = live->context->layout;
    pthread_mutex_lock(&live->lock);
    if (live->shared.seq != live->latest.seq) {
        sample_copy(&live->earlier, &live->latest, layout);
        sample_copy(&live->latest, &live->shared, layout);
    }
    pthread_mutex_unlock(&live->lock);
}

static void compose(struct text *line, const struct live *live, uint64_t seconds)
{
    text_truncate(line, 0);
    text_printf(line, "%s%" PRIu64 ":%02" PRIu64 ":%02" PRIu64 "  ",
                live->rewrites ? "\r" : "timem: ", seconds / 3600, seconds / 60 % 60, seconds % 60);
    present_print(line, live->context->layout, &live->earlier, &live->latest);
    if (live->rewrites) {
        /* With the \r, this leaves the last column free: a line that wraps cannot be rewritten. */
        text_truncate(line, u64_min(line->length, terminal_detect(STDERR_FILENO).width));
    }
    text_add(line, live->rewrites ? CLEAR_REST : "\n");
}

static void print_lines(void *state)
{
    struct live *live = state;
    struct text line = {0};
    const uint64_t start_ns = live->context->start_ns + LINE_DELAY_NS;
    for (;;) {
        uint64_t now_ns = clock_boot_ns();
        uint64_t seconds = u64_excess(now_ns, start_ns) / NS_PER_S + 1;
        if (!worker_sleep(&live->worker, start_ns + seconds * NS_PER_S - now_ns)) {
            break;
        }
        take_latest(live);
        compose(&line, live, seconds);
        live->has_line |= show(live, text_string(&line));
    }
    if (live->rewrites && live->has_line) {
        show(live, "\r" CLEAR_REST);
    }
    text_free(&line);
}

static int open_source(struct source_context *context, void **state)
{
    if (!context->config->live) {
        return 0;
    }
    struct live *live = calloc(1, sizeof *live);
    if (!live) {
        return source_refuse(context->config, "--live: %s", strerror(ENOMEM));
    }
    const char *terminal = getenv("TERM");
    live->context = context;
    live->rewrites = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    pthread_mutex_init(&live->lock, NULL);

    /* Every counter is 0 at time 0. */
    sample_clear(&live->latest);
    for (size_t id = 0; id < METRIC_COUNT; id++) {
        live->latest.values[id] = metrics[id].kind == KIND_COUNTER ? 0 : VALUE_UNKNOWN;
    }
    live->latest.values[METRIC_T_NS] = 0;
    live->latest.seq = UINT64_MAX;
    live->shared = live->earlier = live->latest;
    *state = live;
    return 0;
}

static void start(void *state)
{
    struct live *live = state;
    static const struct worker_type type = {.name = "timem-live", .run = print_lines};
    int error = worker_start(&live->worker, &type, live);
    if (error) {
        log_warning("--live: cannot start a thread: %s", strerror(-error));
    }
}

static void take_sample(void *state, struct sample *sample)
{
    struct live *live = state;
    if (pthread_mutex_trylock(&live->lock) == 0) {
        sample_copy(&live->shared, sample, live->context->layout);
        pthread_mutex_unlock(&live->lock);
    }
}

static void stop(void *state)
{
    worker_stop(&((struct live *)state)->worker, WORKER_STOP_LIMIT_NS);
}

static void close_source(void *state)
{
    struct live *live = state;
    stop(live);
    worker_dispose(&live->worker, free, live);
}

const struct source live_source = {
    .open = open_source,
    .start = start,
    .sample = take_sample,
    .give_up = stop,
    .stop = stop,
    .close = close_source,
};
