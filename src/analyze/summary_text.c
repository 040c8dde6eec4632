/* The summary of one run: the first screen, with what the samples add to it. */
#include "digest.h"

#include "timem/base/wording.h"
#include "timem/model/amount.h"
#include "timem/report/screen.h"
#include "timem/report/sections.h"

#include <inttypes.h>

/* The sparklines of CPU and memory, their axis, and an empty line. */
#define STRIP_LINES_MIN 4

static void add_count(struct text *out, const cJSON *quality, const char *key, const char *label,
                      bool even_if_zero)
{
    uint64_t count = json_get_u64(quality, key);
    if (count != VALUE_UNKNOWN && (count > 0 || even_if_zero)) {
        text_printf(out, ", %" PRIu64 " %s", count, label);
    }
}

static void print_sampling(struct text *out, const struct digest *digest)
{
    const cJSON *quality = json_get(digest->summary, "quality");
    size_t start = out->length;
    if (digest->samples > 0 || json_get(digest->summary, "window")) {
        text_printf(out, "Samples   %" PRIu64, digest->samples);
    } else {
        text_add(out, "Samples   none in the file");
    }
    if (digest->longest_period_ns > 0) {
        text_printf(out, " at %.4g", 1e9 / (double)digest->longest_period_ns);
        if (digest->shortest_period_ns != digest->longest_period_ns) {
            text_printf(out, " to %.5g", 1e9 / (double)digest->shortest_period_ns);
        }
        text_add(out, " Hz");
    }
    add_count(out, quality, "missed", "missed", digest->samples > 0);
    add_count(out, quality, "dropped", "dropped", digest->samples > 0);
    add_count(out, quality, "dropped_events", "events dropped", false);
    if (digest->paused_ns > 0) {
        text_printf(out, ", paused for %s", human_duration((double)digest->paused_ns).text);
    }
    if (json_get_real(quality, "sampler_cpu_ns") >= 0) {
        text_printf(out, "; timem used %s of CPU",
                    human_duration(json_get_real(quality, "sampler_cpu_ns")).text);
    }
    text_add(out, "\n");
    wording_wrap(out, start, SCREEN_COLUMNS, SCREEN_LABEL_WIDTH);
}

static bool has_gaps(const struct digest *digest)
{
    const cJSON *quality = json_get(digest->summary, "quality");
    return digest->samples == 0 || digest->paused_ns > 0 || amount_get(quality, "missed") > 0 ||
           amount_get(quality, "dropped") > 0 || amount_get(quality, "dropped_events") > 0;
}

static void add_part(struct text *out, struct text *part)
{
    out->failed |= part->failed;
    text_add(screen_next_part(out), text_string(part));
    text_free(part);
}

/* The sparklines get the lines that the rest of the first screen leaves, and tables that were asked
 * for follow it. A screen that is too full anyway keeps those of CPU and memory. */
void digest_print(struct text *out, const struct digest *digest, bool all, bool colour)
{
    struct level_history levels[LAYOUT_MAX];
    for (size_t i = 0; i < layout_count(digest->layout); i++) {
        levels[i] = (struct level_history){digest_peak_t_ns(digest, i), digest_mean(digest, i)};
    }
    struct screen screen = {&digest->view, &digest->facts, &digest->findings, levels, all, colour};
    struct text request = {0};
    struct text notes = {0};
    screen_print_request(&request, &screen);
    if (all || has_gaps(digest)) {
        print_sampling(&notes, digest);
    }
    screen_print_notes(&notes, &screen);

    screen_print_top(out, &screen);
    screen_print_columns(screen_next_part(out), &screen);
    size_t taken = wording_count_lines(screen_next_part(out)) + wording_count_lines(&request) +
                   (notes.length > 0 ? 1 + wording_count_lines(&notes) : 0);
    size_t room = u64_excess(SCREEN_LINES, taken);
    if (taken > SCREEN_LINES || digest->findings.count > 0) {
        room = u64_max(room, STRIP_LINES_MIN);
    }
    digest_print_strips(out, digest, all ? SIZE_MAX : u64_excess(room, 2), all);
    add_part(out, &request);
    phases_print(screen_next_part(out), &digest->phases, &digest->view, all);
    sections_print(screen_next_part(out), digest->summary);
    add_part(out, &notes);
    screen_finish(out);
}
