/* The lines below the profile: where else the samples fell, and what they missed. */
#include "table_type.h"

#include "timem/base/wording.h"
#include "timem/model/profile.h"
#include "timem/model/quality.h"

#include <inttypes.h>
#include <string.h>

#define SHARES_SHOWN 5

/* Less than this percentage of the samples is not worth a note. */
#define NOTED_PERCENT 5

#define NAME_WIDTH_MAX 72

/* Below this share of the CPU time, and this many periods short of it, say what is missing. */
#define COVERAGE_LOW 0.8
#define UNSEEN_PERIODS_NOTED 10

static double percent(uint64_t part, uint64_t whole)
{
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

static void add_shares(struct table *table, const char *title, const cJSON *mode, const char *key)
{
    if (!mode) {
        return;
    }
    struct text line = {0};
    uint64_t left = amount_get(mode, "count");
    text_printf(&line, "%s %" PRIu64 " sample%s", title, left, plural(left));
    const cJSON *item = cJSON_IsObject(json_get(mode, key)) ? json_get(mode, key)->child : NULL;
    for (int i = 0; item && i < SHARES_SHOWN; i++, item = item->next) {
        text_add(&line, i == 0 ? ": " : ", ");
        wording_add_short(&line, item->string, NAME_WIDTH_MAX);
        text_printf(&line, " %" PRIu64, amount_as(item));
        left = u64_excess(left, amount_as(item));
    }
    if (item) {
        text_printf(&line, ", others %" PRIu64, left);
    }
    table_note(table, "%s", text_string(&line));
    text_free(&line);
}

static void add_runtimes(struct table *table, const cJSON *profile)
{
    static const char *const runtimes[][2] = {{"mpi_ns", "MPI"},
                                              {"openmp_ns", "the OpenMP runtime"}};
    struct text line = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(runtimes); i++) {
        uint64_t ns = amount_get(profile, runtimes[i][0]);
        if (ns > 0) {
            text_printf(&line, "%s %s: %s (%.1f%%); ", line.length ? "in" : "In", runtimes[i][1],
                        human_duration((double)ns).text,
                        percent(ns, amount_get(profile, "sampled_ns")));
        }
    }
    if (line.length > 0) {
        table_note(table, "%sin the application: %s", line.data,
                   human_duration((double)amount_get(profile, "application_ns")).text);
    }
    text_free(&line);
}

static void add_missing_names(struct table *table, const cJSON *profile)
{
    static const char *const flags[][2] = {
        {"java",
         "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer"},
        {"node", "node --perf-basic-prof --interpreted-frames-native-stack"}};
    const cJSON *samples = json_get(profile, "samples");
    uint64_t count = amount_get(samples, "count");
    const char *no_python = json_get_text(profile, "python_unavailable");
    if (no_python) {
        table_note(table, "Python's functions are not named: %s", no_python);
    }
    double dropped = percent(amount_get(profile, "python_dropped_samples"), count);
    if (dropped >= NOTED_PERCENT) {
        table_note(table,
                   "%.0f%% of the stacks lack their Python functions, which were read too late",
                   dropped);
    }
    const cJSON *by_shlib = json_get(json_get(samples, "user"), "by_shlib_name");
    uint64_t anonymous = amount_get(by_shlib, SHLIB_ANONYMOUS);
    if (percent(anonymous, count) < NOTED_PERCENT ||
        anonymous < amount_get(by_shlib, SHLIB_GENERATED)) {
        return;
    }
    table_note(table,
               SHLIB_ANONYMOUS " is generated code, which its maker can name in /tmp/perf-PID.map");
    for (size_t i = 0; i < ARRAY_LENGTH(flags); i++) {
        if (json_get(json_get(samples, "by_runtime"), flags[i][0])) {
            table_note(table, "For that, run %s", flags[i][1]);
        }
    }
}

static void add_coverage(struct table *table, const cJSON *profile, const cJSON *totals)
{
    const cJSON *samples = json_get(profile, "samples");
    bool has_kernel = json_get(samples, "kernel") != NULL;
    uint64_t cpu_ns =
        amount_get(totals, "user_ns") + (has_kernel ? amount_get(totals, "system_ns") : 0);
    uint64_t sampled_ns = amount_get(profile, "sampled_ns");
    uint64_t period_ns = sampled_ns / u64_max(amount_get(samples, "count"), 1);
    if ((double)sampled_ns < COVERAGE_LOW * (double)cpu_ns &&
        cpu_ns - sampled_ns > UNSEEN_PERIODS_NOTED * period_ns) {
        table_note(
            table,
            "The samples cover %.0f%% of the job's %s time. Processes and threads that run for",
            percent(sampled_ns, cpu_ns), has_kernel ? "CPU" : "user");
        table_note(table,
                   "less than one period are missed; a higher --profile=HZ sees more of them.");
    }
}

static void add_losses(struct table *table, const cJSON *summary, const cJSON *profile)
{
    uint64_t lost = amount_get(profile, "lost_samples");
    uint64_t unrecorded = amount_get(profile, "unrecorded_samples");
    uint64_t truncated = amount_get(profile, "truncated_samples");
    uint64_t throttles = amount_get(profile, "throttles");
    uint64_t unwatched_ns = amount_get(profile, "unwatched_cpu_ns");
    uint64_t stopped_ns = amount_get(profile, "stopped_cpu_ns");
    const cJSON *bounds = json_get(json_get(summary, "quality"), "lower_bounds");
    if (lost > 0) {
        table_note(table, "Lost: %s%" PRIu64 " sample%s; lower the rate, or raise `ulimit -l`",
                   json_get(bounds, "profile.lost_samples") ? "at least " : "", lost, plural(lost));
    }
    if (unwatched_ns > 0) {
        table_note(table, "Not sampled: %s on CPUs without a buffer; raise `ulimit -l`",
                   human_duration((double)unwatched_ns).text);
    }
    if (stopped_ns > 0) {
        table_note(table, "Not sampled: %s; " PERF_STOPPED_CAUSE,
                   human_duration((double)stopped_ns).text);
    }
    if (throttles > 0) {
        table_note(table,
                   "The kernel held sampling back %" PRIu64
                   " time%s (kernel.perf_event_max_sample_rate)",
                   throttles, plural(throttles));
    }
    if (unrecorded > 0) {
        table_note(table, "Counted here, but missing from the recording: %" PRIu64 " stack%s",
                   unrecorded, plural(unrecorded));
    }
    uint64_t count = amount_get(json_get(profile, "samples"), "count");
    uint64_t unread = amount_get(profile, "unread_file_samples");
    const char *unread_file = json_get_text(profile, "unread_file");
    const char *no_python = json_get_text(profile, "python_unavailable");
    if (unread_file && percent(unread, count) >= NOTED_PERCENT &&
        !(no_python && strcmp(no_python, unread_file) == 0)) {
        table_note(table, "%.0f%% of the stacks lack names, because %s", percent(unread, count),
                   unread_file);
    }
    double share = percent(truncated, count);
    if (share >= NOTED_PERCENT) {
        table_note(table, "%.0f%% of the stacks lack their outermost callers, so totals are low",
                   share);
        /* Generated code and unread files are unwound by frame pointers, and more of the stack is
         * no help. */
        const cJSON *user = json_get(json_get(profile, "samples"), "user");
        if (!json_get(json_get(user, "by_shlib_name"), SHLIB_ANONYMOUS) && unread < truncated / 2) {
            table_note(table, "If the stacks are deep, raise --profile-stack, as to 1M");
        }
    }
    /* Stacks reach the file later than samples do, so an unfinished one lacks the last. */
    if (lost == 0 && throttles == 0 && unwatched_ns == 0 && stopped_ns == 0 &&
        !cJSON_IsFalse(json_get(summary, "complete"))) {
        add_coverage(table, profile, json_get(summary, "totals"));
    }
}

void profile_add_notes(struct table *table, const cJSON *summary, bool has_losses)
{
    const cJSON *profile = json_get(summary, "profile");
    const cJSON *samples = json_get(profile, "samples");
    uint64_t count = amount_get(samples, "count");
    if (count > 0) {
        add_shares(table, "User mode,", json_get(samples, "user"), "by_shlib_name");
        add_shares(table, "Kernel,", json_get(samples, "kernel"), "by_syscall_name");
        add_runtimes(table, profile);
        add_missing_names(table, profile);
    }
    const char *no_kernel = json_get_text(profile, "kernel_unavailable");
    if (no_kernel) {
        table_note(table, "Kernel time is not sampled: that %s", no_kernel);
    } else if (!json_get(samples, "kernel")) {
        table_note(table, "Kernel time is not sampled");
    }
    if (count > 0 || has_losses) {
        add_losses(table, summary, profile);
    }
}
