/* `watch`: reads what is new, shows it and waits, until all recordings have ended. */
#include "display.h"
#include "views.h"

#include "timem/base/clock.h"
#include "timem/base/duration.h"
#include "timem/base/progress.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define FRAME_NS NS_PER_S
#define SPAN_DEFAULT_NS (300 * NS_PER_S)

/* Opening a file is work for its server too, so a large job is looked at less often. */
#define FILES_PER_SECOND 500
#define FRAME_MAX_NS (10 * NS_PER_S)

struct watch {
    struct watchlist list;
    struct tally printed;
    struct text text;
    bool has_screen;
};

static bool write_text(struct watch *watch)
{
    if (fputs(text_string(&watch->text), stdout) < 0 || fflush(stdout) != 0) {
        log_error("cannot write standard output: %s", strerror(errno));
        return false;
    }
    return true;
}

static bool show(struct watch *watch)
{
    text_truncate(&watch->text, 0);
    if (!watch->has_screen) {
        watch_log_print(&watch->text, &watch->list, &watch->printed);
        return write_text(watch);
    }
    size_t height;
    struct terminal terminal = display_measure(&height);
    watch_screen_print(&watch->text, &watch->list, terminal, height);
    display_show(&watch->text);
    return true;
}

static bool print_frame(struct watch *watch, struct terminal terminal)
{
    text_truncate(&watch->text, 0);
    watch_screen_print(&watch->text, &watch->list, terminal, SIZE_MAX);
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
        watchlist_update(&watch->list, start_ns + FRAME_NS);
        if (watchlist_has_ended(&watch->list) && !watchlist_awaits_ranks(&watch->list)) {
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
        watchlist_update(&watch->list, UINT64_MAX);
        progress_clear();
        return print_frame(watch, terminal_detect(STDOUT_FILENO));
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
            log_error("%s: %s", list->runs[i]->path, problem);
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
    struct watch watch = {
        .list = {.request = request, .slot_seconds = seconds_of(span_ns) / RECENT_SHOWN}};
    bool ok = watchlist_open(&watch.list) && run(&watch) && report_problems(&watch.list);
    watchlist_free(&watch.list);
    tally_free(&watch.printed);
    text_free(&watch.text);
    return ok ? REPORT_OK : REPORT_TROUBLE;
}
