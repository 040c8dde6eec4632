#include "timem/report/sections.h"

#include "timem/base/number.h"
#include "timem/model/profile.h"
#include "timem/model/sample.h"

#include <inttypes.h>
#include <string.h>

#define FUNCTIONS_SHOWN 10
#define SHARES_SHOWN 5
#define NAME_BYTES_MAX 72

/* Below this share of the CPU time, and this many periods short of it, say what is missing. */
#define COVERAGE_LOW 0.8
#define UNSEEN_PERIODS_NOTED 10

static uint64_t count_of(const cJSON *object, const char *key)
{
    uint64_t count = json_get_u64(object, key);
    return count == VALUE_UNKNOWN ? 0 : count;
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Templates make names of any length; the exports have them whole. */
static void add_name(struct text *out, const char *name)
{
    size_t start = out->length;
    text_add_printable(out, name);
    if (!out->failed && out->length - start > NAME_BYTES_MAX) {
        size_t end = start + NAME_BYTES_MAX - strlen("...");
        while ((out->data[end] & 0xc0) == 0x80) {
            end--;
        }
        text_truncate(out, end);
        text_add(out, "...");
    }
}

static void add_function(struct text *out, const cJSON *row, uint64_t sampled_ns)
{
    const char *function = json_get_text(row, "function");
    const char *shlib_name = json_get_text(row, "shlib_name");
    shlib_name = shlib_name ? shlib_name : SHLIB_UNKNOWN;
    struct text label = {0};
    frame_print_label(&label, function, shlib_name, json_get_u64(row, "offset"));
    text_printf(out, "    %5.1f%%  %5.1f%%  ", percent(count_of(row, "self_ns"), sampled_ns),
                percent(count_of(row, "total_ns"), sampled_ns));
    add_name(out, text_string(&label));
    if (function) {
        text_add(out, shlib_name[0] == '[' ? "  " : "  (");
        add_name(out, shlib_name);
        text_add(out, shlib_name[0] == '[' ? "" : ")");
    }
    text_add(out, "\n");
    text_free(&label);
}

static void add_functions(struct text *out, const cJSON *profile)
{
    const cJSON *functions = json_get(profile, "functions");
    text_add(out, "      self   total  function\n");
    for (int i = 0; i < FUNCTIONS_SHOWN && cJSON_GetArrayItem(functions, i); i++) {
        add_function(out, cJSON_GetArrayItem(functions, i), count_of(profile, "sampled_ns"));
    }
}

static void add_shares(struct text *out, const char *title, const cJSON *mode, const char *key)
{
    const cJSON *counts = json_get(mode, key);
    if (!mode) {
        return;
    }
    uint64_t left = count_of(mode, "count");
    text_printf(out, "    %s %" PRIu64 " sample%s", title, left, plural(left));
    const cJSON *item = cJSON_IsObject(counts) ? counts->child : NULL;
    for (int i = 0; item && i < SHARES_SHOWN; i++, item = item->next) {
        text_add(out, i == 0 ? ": " : ", ");
        add_name(out, item->string);
        text_printf(out, " %" PRIu64, json_as_u64(item));
        left = u64_excess(left, json_as_u64(item));
    }
    if (item) {
        text_printf(out, ", others %" PRIu64, left);
    }
    text_add(out, "\n");
}

static void add_mpi(struct text *out, const cJSON *profile)
{
    uint64_t mpi_ns = count_of(profile, "mpi_ns");
    if (mpi_ns > 0) {
        text_printf(out, "    In MPI: %s (%.1f%%); in the application: %s\n",
                    human_duration((double)mpi_ns).text,
                    percent(mpi_ns, count_of(profile, "sampled_ns")),
                    human_duration((double)count_of(profile, "application_ns")).text);
    }
}

static void add_coverage(struct text *out, const cJSON *profile, const cJSON *totals)
{
    const cJSON *samples = json_get(profile, "samples");
    bool has_kernel = json_get(samples, "kernel") != NULL;
    uint64_t cpu_ns =
        count_of(totals, "user_ns") + (has_kernel ? count_of(totals, "system_ns") : 0);
    uint64_t sampled_ns = count_of(profile, "sampled_ns");
    uint64_t period_ns = sampled_ns / u64_max(count_of(samples, "count"), 1);
    if ((double)sampled_ns < COVERAGE_LOW * (double)cpu_ns &&
        cpu_ns - sampled_ns > UNSEEN_PERIODS_NOTED * period_ns) {
        text_printf(out,
                    "    The samples cover %.0f%% of the job's %s time. Processes and threads that "
                    "run for\n    less than one period are missed; a higher --profile=HZ sees more "
                    "of them.\n",
                    percent(sampled_ns, cpu_ns), has_kernel ? "CPU" : "user");
    }
}

static void add_losses(struct text *out, const cJSON *summary, const cJSON *profile)
{
    uint64_t lost = count_of(profile, "lost_samples");
    uint64_t unrecorded = count_of(profile, "unrecorded_samples");
    uint64_t truncated = count_of(profile, "truncated_samples");
    uint64_t throttles = count_of(profile, "throttles");
    const cJSON *bounds = json_get(json_get(summary, "quality"), "lower_bounds");
    if (lost > 0) {
        text_printf(out, "    Lost: %s%" PRIu64 " sample%s; lower the rate, or raise `ulimit -l`\n",
                    json_get(bounds, "profile.lost_samples") ? "at least " : "", lost,
                    plural(lost));
    }
    if (throttles > 0) {
        text_printf(out,
                    "    The kernel held sampling back %" PRIu64
                    " time%s (kernel.perf_event_max_sample_rate)\n",
                    throttles, plural(throttles));
    }
    if (unrecorded > 0) {
        text_printf(out, "    Counted here, but missing from the recording: %" PRIu64 " stack%s\n",
                    unrecorded, plural(unrecorded));
    }
    double share = percent(truncated, count_of(json_get(profile, "samples"), "count"));
    if (share >= 5) {
        text_printf(out,
                    "    %.0f%% of the stacks lack their outermost callers, so totals are low\n",
                    share);
    }
    if (lost == 0 && throttles == 0) {
        add_coverage(out, profile, json_get(summary, "totals"));
    }
}

void section_profile(struct text *out, const cJSON *summary)
{
    const cJSON *profile = json_get(summary, "profile");
    const cJSON *samples = json_get(profile, "samples");
    if (!profile) {
        return;
    }
    uint64_t count = count_of(samples, "count");
    if (count == 0) {
        text_add(out, "Profile: no samples; a thread must run for a whole period to get one\n");
    } else {
        text_printf(out, "Profile: %" PRIu64 " sample%s, %s of CPU time\n", count, plural(count),
                    human_duration((double)count_of(profile, "sampled_ns")).text);
        add_functions(out, profile);
        add_shares(out, "User mode,", json_get(samples, "user"), "by_shlib_name");
        add_shares(out, "Kernel,", json_get(samples, "kernel"), "by_syscall_name");
        add_mpi(out, profile);
    }
    const char *no_kernel = json_get_text(profile, "kernel_unavailable");
    if (no_kernel) {
        text_add(out, "    Kernel time is not sampled: that ");
        text_add_printable(out, no_kernel);
        text_add(out, "\n");
    }
    if (count > 0 || count_of(profile, "lost_samples") > 0) {
        add_losses(out, summary, profile);
    }
}
