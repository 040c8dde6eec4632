/* The answer of --why: a line from each of its tables, which would fill several screens. */
#include "parts.h"

#include "timem/base/clock.h"
#include "timem/base/wording.h"
#include "timem/model/amount.h"
#include "timem/model/profile.h"
#include "timem/tables/blocked.h"
#include "timem/tables/open_files.h"

#include <fnmatch.h>
#include <string.h>

#define NAMES_MAX 3
#define NAME_COLUMNS 48
#define LINE_COLUMNS 48
#define LEAST_SHARE 0.05

/* With fewer, one sample is more than LEAST_SHARE. */
#define LEAST_SAMPLES 20

struct shares {
    struct text text;
    size_t count;
    double whole_ns;
};

/* Empties `name`. */
static void add_share(struct shares *shares, struct text *name, uint64_t ns)
{
    double share = (double)ns < shares->whole_ns ? (double)ns / shares->whole_ns : 1;
    wording_shorten(name, 0, NAME_COLUMNS);
    if (ns > 0 && share >= LEAST_SHARE && shares->count < NAMES_MAX &&
        shares->text.length + name->length <= LINE_COLUMNS) {
        text_printf(&shares->text, "%s%s %.0f%%", shares->count++ ? ", " : "", text_string(name),
                    100 * share);
    }
    text_free(name);
}

static void add_line(struct document *document, const char *label, struct shares *shares)
{
    if (shares->count > 0) {
        document_line(document, label, "%s of the CPU time", text_string(&shares->text));
    }
    text_free(&shares->text);
}

static void add_programs(struct document *document, const cJSON *summary)
{
    const cJSON *totals = json_get(summary, "totals");
    const cJSON *programs = json_get(summary, "programs");
    struct shares shares = {.whole_ns = json_get_real(totals, "user_ns") +
                                        json_get_real(totals, "system_ns")};
    const cJSON *program;
    cJSON_ArrayForEach(program, programs)
    {
        const char *program_name = json_get_text(program, "name");
        if (program_name && shares.whole_ns > 0 && cJSON_GetArraySize(programs) > 1) {
            struct text name = {0};
            text_add_printable(&name, program_name);
            add_share(&shares, &name, amount_get(program, "cpu_ns"));
        }
    }
    add_line(document, "Programs", &shares);
}

static struct shares list_functions(const cJSON *profile, const char *list, const char *time)
{
    struct shares shares = {.whole_ns = json_get_real(profile, "sampled_ns")};
    const cJSON *rows = shares.whole_ns > 0 ? json_get(profile, list) : NULL;
    const cJSON *row;
    cJSON_ArrayForEach(row, rows)
    {
        const char *function = json_get_text(row, "function");
        const char *file = json_get_text(row, "file");
        const char *shlib_name = json_get_text(row, "shlib_name");
        struct text name = {0};
        frame_print_label(&name, function, shlib_name ? shlib_name : SHLIB_UNKNOWN,
                          json_get_u64(row, "offset"));
        if (function && file && *file != '<') {
            text_add(&name, " (");
            frame_print_place(&name, file, amount_get(row, "first_line"));
            text_add(&name, ")");
        }
        add_share(&shares, &name, amount_get(row, time));
    }
    return shares;
}

#define LEAST_WAITED_SHARE 0.1

/* Waiting for a child is no news, and idle pools of threads wait in futex. */
static void print_main_call(struct text *out, const cJSON *summary, double least_ns)
{
    const cJSON *most = NULL;
    const cJSON *futex = NULL;
    const cJSON *calls = json_get(json_get(summary, "waits"), "syscalls_ns");
    const cJSON *call;
    cJSON_ArrayForEach(call, calls)
    {
        if (!call->string || (double)amount_as(call) < least_ns ||
            fnmatch("@(wait*|*sigsuspend|none|unreadable)", call->string, FNM_EXTMATCH) == 0) {
            continue;
        }
        if (fnmatch("futex*", call->string, 0) == 0) {
            futex = call;
        } else if (amount_as(call) > amount_as(most)) {
            most = call;
        }
    }
    most = most ? most : futex;
    if (most) {
        text_add(out, "in ");
        text_add_printable(out, most->string);
        text_printf(out, " for %s, over all threads", human_duration((double)amount_as(most)).text);
    }
}

/* A wait is news only if the whole job stood still. One long wait may explain that; many short ones
 * are known only by their system calls. */
static void add_wait(struct document *document, const struct job *job)
{
    const struct activity *activity = &job->facts.activity;
    double share = 1 - (double)(activity->computing_ns + activity->kernel_ns +
                                activity->cpu_wait_ns + activity->gpu_wait_ns) /
                           (double)u64_max(activity->awake_ns, 1);
    if (share < LEAST_WAITED_SHARE || activity->awake_ns < NS_PER_S) {
        return;
    }
    struct text wait = {0};
    if (!blockages_print_longest(&wait, job->view.summary, share / 2)) {
        print_main_call(&wait, job->view.summary, share / 2 * (double)activity->awake_ns);
    }
    if (wait.length > 0) {
        document_line(document, "Waited", "%s", text_string(&wait));
    }
    text_free(&wait);
}

void report_add_highlights(struct document *document, const struct job *job)
{
    const cJSON *summary = job->view.summary;
    const cJSON *profile = json_get(summary, "profile");
    add_programs(document, summary);
    if (amount_get(json_get(profile, "samples"), "count") >= LEAST_SAMPLES) {
        struct shares own = list_functions(profile, "user_functions", "own_ns");
        struct shares all = list_functions(profile, "functions", "self_ns");
        all.count = strcmp(text_string(&all.text), text_string(&own.text)) == 0 ? 0 : all.count;
        add_line(document, "Your code", &own);
        add_line(document, "Hottest", &all);
    }
    const char *obstacle = json_get_text(profile, "python_unavailable");
    if (obstacle) {
        document_line(document, "Python", "its functions have no names: %s", obstacle);
    }
    struct text file = {0};
    if (!findings_find(&job->row.findings, "io_bound") &&
        open_files_print_heaviest(&file, summary)) {
        document_line(document, "Most I/O", "%s", text_string(&file));
    }
    text_free(&file);
    add_wait(document, job);
}
