/* The summary's screen: what ran, how far to trust it, and the order of the other parts. */
#include "describe.h"
#include "digest.h"
#include "figures.h"

#include "timem/base/clock.h"
#include "timem/model/job.h"
#include "timem/report/sections.h"
#include "timem/report/text_report.h"

#include <inttypes.h>
#include <string.h>

static void add_text(struct text *out, const char *before, const char *text)
{
    if (text) {
        text_add(out, before);
        text_add_printable(out, text);
    }
}

static void print_place(struct text *out, const cJSON *header)
{
    uint64_t started_ns = json_get_u64(header, "started_unix_ns");
    char date[64];
    struct tm fields;
    if (started_ns != VALUE_UNKNOWN &&
        localtime_r(&(time_t){(time_t)(started_ns / NS_PER_S)}, &fields) &&
        strftime(date, sizeof date, "%F %T %Z", &fields)) {
        text_printf(out, "Started   %s", date);
        add_text(out, " on ", json_get_text(header, "host"));
        add_text(out, " in ", json_get_text(header, "cwd"));
        text_add(out, "\n");
    }
    struct job job = job_decode(header);
    if (job.id || job_is_rank(&job)) {
        text_add(out, "Job       ");
        add_text(out, "", job.id);
        add_text(out, ".", job.id ? job.step : NULL);
        if (job_is_rank(&job)) {
            text_printf(out, "%srank %" PRIu64, job.id ? ", " : "", job.rank);
        }
        if (job_is_rank(&job) && job.size != VALUE_UNKNOWN) {
            text_printf(out, " of %" PRIu64, job.size);
        }
        add_text(out, ", under ", job.launcher);
        text_add(out, "\n");
    }
}

static void print_run(struct text *out, const struct digest *digest, bool colour)
{
    const struct ending *ending = &digest->view.ending;
    bool is_amiss = !ending->is_complete || ending_is_failure(ending);
    text_add(out, colour ? "Command   \033[1m" : "Command   ");
    describe_command(out, digest->header);
    text_add(out, colour ? "\033[0m\n" : "\n");
    print_place(out, digest->header);
    text_add(out, colour && is_amiss ? "Result    \033[1;31m" : "Result    ");
    ending_print(out, ending);
    text_add(out, colour && is_amiss ? "\033[0m\n" : "\n");

    const cJSON *signals = json_get(digest->summary, "signals");
    for (const cJSON *item = cJSON_IsObject(signals) ? signals->child : NULL; item;
         item = item->next) {
        text_add(out, item == signals->child ? "Signals   " : ", ");
        text_add_printable(out, item->string);
        if (json_as_real(item) > 1) {
            text_printf(out, " (%.0fx)", json_as_real(item));
        }
        text_add(out, item->next ? "" : "\n");
    }
    const cJSON *window = json_get(digest->summary, "window");
    if (window) {
        text_printf(out, "Window    %s to %s\n",
                    human_duration(json_get_real(window, "from_ns")).text,
                    human_duration(json_get_real(window, "to_ns")).text);
    }
}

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
}

/* The notes that timem printed, less their prefix and what this screen has said already. */
static void print_notes(struct text *out, const struct digest *digest)
{
    cJSON *rest = cJSON_CreateObject();
    cJSON *quality =
        json_set(rest, "quality", cJSON_Duplicate(json_get(digest->summary, "quality"), true));
    if (json_get_i64(quality, "throttled", 0) == 0) {
        cJSON_DeleteItemFromObjectCaseSensitive(quality, "missed");
    }
    struct text prefix = {0};
    struct text lines = {0};
    text_report_prefix(&prefix, digest->header);
    text_report_notes(&lines, digest->header, rest);
    for (const char *line = text_string(&lines); *line;) {
        line += strncmp(line, text_string(&prefix), prefix.length) == 0 ? prefix.length : 0;
        size_t length = strcspn(line, "\n");
        text_printf(out, "Note      %.*s\n", (int)length, line);
        line += length + (line[length] == '\n');
    }
    const cJSON *notes = json_get(quality, "notes");
    for (const cJSON *note = notes ? notes->child : NULL; note; note = note->next) {
        if (cJSON_IsString(note)) {
            text_add(out, "Note      ");
            text_add_printable(out, note->valuestring);
            text_add(out, "\n");
        }
    }
    text_free(&prefix);
    text_free(&lines);
    cJSON_Delete(rest);
}

/* Sets the next part off with an empty line, unless the last one had nothing to say. */
static struct text *next_part(struct text *out)
{
    if (out->length >= 2 && strcmp(out->data + out->length - 2, "\n\n") != 0) {
        text_add(out, "\n");
    }
    return out;
}

void digest_print(struct text *out, const struct digest *digest, bool colour)
{
    const cJSON *summary = digest->summary;
    print_run(out, digest, colour);
    findings_print(next_part(out), &digest->findings, "", SEVERITY_NOTE);
    efficiency_print(next_part(out), "Used      ", &digest->facts.efficiency,
                     digest->facts.needs.wall_ns);
    digest_print_usage(out, digest);
    digest_print_counters(next_part(out), digest);
    digest_print_added(next_part(out), digest);
    digest_print_strips(next_part(out), digest);
    phases_print(next_part(out), &digest->phases, &digest->view);
    sections_print(next_part(out), summary);
    if (!digest->view.is_window) {
        needs_print_run_advice(next_part(out), &digest->view);
    }
    print_sampling(next_part(out), digest);
    print_notes(out, digest);
}
