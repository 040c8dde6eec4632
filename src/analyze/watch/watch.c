/* `watch`: look, show, wait. */
#include "display.h"
#include "frame.h"

#include "timem/base/clock.h"
#include "timem/base/duration.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FRAME_NS NS_PER_S
#define SPAN_DEFAULT_NS (300 * NS_PER_S)

/* Opening a file is work for its server too, so a large job is looked at less often. */
#define FILES_PER_SECOND 500
#define FRAME_MAX_NS (10 * NS_PER_S)

/* A folder's listing can be stale, so ranks that are missing at the end get this long to appear. */
#define MISSING_PATIENCE_NS (5 * NS_PER_S)

struct watch {
    struct watchlist list;
    struct frame frame;
    struct tally said;
    struct text text;
    bool has_screen;
    uint64_t ran_until_ns;
};

static void free_frame(struct frame *frame)
{
    for (size_t i = 0; i < frame->job_count; i++) {
        job_status_free(&frame->jobs[i]);
    }
    free(frame->jobs);
    *frame = (struct frame){.list = frame->list};
}

static int by_start(const void *left, const void *right)
{
    const struct member *a = ((const struct job_status *)left)->ranks->member;
    const struct member *b = ((const struct job_status *)right)->ranks->member;
    int order = COMPARE(a->started_unix_ns, b->started_unix_ns);
    return order ? order : COMPARE(a->index, b->index);
}

static bool update(struct watch *watch, uint64_t deadline_ns)
{
    struct frame *frame = &watch->frame;
    const struct grouping *grouping = &watch->list.grouping;
    free_frame(frame);
    if (!watchlist_update(&watch->list, deadline_ns)) {
        return false;
    }
    frame->jobs = calloc(grouping->group_count + 1, sizeof *frame->jobs);
    bool ok = frame->jobs != NULL;
    for (; ok && frame->job_count < grouping->group_count; frame->job_count++) {
        ok = job_status_find(&frame->jobs[frame->job_count], &watch->list,
                             &grouping->groups[frame->job_count]);
    }
    if (!ok) {
        log_error("out of memory");
        return false;
    }
    qsort(frame->jobs, frame->job_count, sizeof *frame->jobs, by_start);
    return true;
}

static bool is_over(struct watch *watch)
{
    if (!watchlist_has_ended(&watch->list)) {
        watch->ran_until_ns = clock_boot_ns();
        return false;
    }
    bool lacks_ranks = false;
    for (size_t i = 0; i < watch->frame.job_count; i++) {
        lacks_ranks |= watch->frame.jobs[i].missing > 0;
    }
    return !lacks_ranks || watch->list.named_count == watch->list.count ||
           clock_boot_ns() >= watch->ran_until_ns + MISSING_PATIENCE_NS;
}

static bool write_text(struct watch *watch)
{
    if (watch->text.failed || fputs(text_string(&watch->text), stdout) < 0 || fflush(stdout) != 0) {
        log_error("cannot write standard output: %s",
                  strerror(watch->text.failed ? ENOMEM : errno));
        return false;
    }
    return true;
}

static bool show(struct watch *watch)
{
    text_truncate(&watch->text, 0);
    if (!watch->has_screen) {
        frame_print_news(&watch->text, &watch->frame, &watch->said);
        return write_text(watch);
    }
    size_t height;
    struct terminal terminal = display_measure(&height);
    frame_print(&watch->text, &watch->frame, terminal, height);
    display_show(&watch->text);
    return true;
}

static bool print_frame(struct watch *watch, struct terminal terminal)
{
    text_truncate(&watch->text, 0);
    frame_print(&watch->text, &watch->frame, terminal, SIZE_MAX);
    return write_text(watch);
}

static uint64_t choose_pause_ns(const struct watchlist *list)
{
    uint64_t pause_ns = list->count * NS_PER_S / FILES_PER_SECOND;
    return list->looked_count < list->count ? 0
                                            : u64_min(u64_max(pause_ns, FRAME_NS), FRAME_MAX_NS);
}

static bool follow(struct watch *watch)
{
    for (enum display_wake wake = DISPLAY_TIME_IS_UP; wake != DISPLAY_QUIT;) {
        uint64_t start_ns = clock_boot_ns();
        if (!update(watch, start_ns + FRAME_NS)) {
            return false;
        }
        if (is_over(watch)) {
            return watch->has_screen || show(watch);
        }
        do {
            if (!show(watch)) {
                return false;
            }
            wake = display_wait(start_ns + choose_pause_ns(&watch->list));
        } while (wake == DISPLAY_IS_STALE);
    }
    return true;
}

/* The last frame stays behind, on the ordinary screen. */
static bool run(struct watch *watch)
{
    if (watch->list.request->once) {
        return update(watch, UINT64_MAX) && print_frame(watch, terminal_detect(STDOUT_FILENO));
    }
    watch->has_screen = display_open();
    bool ok = follow(watch);
    display_close();
    size_t height;
    return ok && (!watch->has_screen || print_frame(watch, display_measure(&height)));
}

static bool report_problems(const struct watchlist *list)
{
    bool is_clean = true;
    for (size_t i = 0; i < list->count; i++) {
        const char *problem = watchlist_problem(list, i);
        if (problem && (list->request->once || watched_run_has_ended(list->runs[i]))) {
            log_error("%s: %s", list->runs[i]->input.path, problem);
            is_clean = false;
        }
    }
    return is_clean;
}

enum report_status report_watch(const struct watch_request *request)
{
    uint64_t span_ns = SPAN_DEFAULT_NS;
    if (request->from && (*request->from != '-' || !duration_parse(request->from + 1, &span_ns) ||
                          span_ns < NS_PER_S)) {
        log_error("watch takes --from only as a time before now, from -1s on, such as -10m");
        return REPORT_TROUBLE;
    }
    struct watch watch = {.list = {.request = request, .step = seconds_of(span_ns) / RECENT_SHOWN},
                          .frame.list = &watch.list};
    bool ok = watchlist_open(&watch.list) && run(&watch) && report_problems(&watch.list);
    free_frame(&watch.frame);
    watchlist_free(&watch.list);
    tally_free(&watch.said);
    text_free(&watch.text);
    return ok ? REPORT_OK : REPORT_TROUBLE;
}
