/* timem --check. The sources are opened as for a run, on timem itself, so that the answer and its
 * reasons are those that a run would give. */
#include "timem/run/run.h"

#include "header.h"
#include "launcher.h"
#include "machine.h"
#include "scheduler.h"
#include "setting.h"

#include "timem/base/cpuinfo.h"
#include "timem/base/wording.h"
#include "timem/sources/counters.h"
#include "timem/sources/source.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define LINE_COLUMNS 80
#define REMARKS_INDENT 15
#define ANY_PROFILE_FREQ 99

extern const struct source profile_source, cgroup_source, gpu_source, energy_source;

/* Empties `remarks`. */
static void add_line(struct text *out, const char *label, bool is_there, struct text *remarks)
{
    size_t start = out->length;
    text_printf(out, "%-10s%-5s", label, is_there ? "yes" : "no");
    text_add_printable(out, text_string(remarks));
    wording_wrap(out, start, LINE_COLUMNS, REMARKS_INDENT);
    text_add(out, "\n");
    text_free(remarks);
}

/* Lets the source describe itself in the header. What it would warn of goes to `remarks`. */
static void try_source(const struct source *source, const struct config *config, cJSON *header,
                       struct text *remarks)
{
    struct layout layout = {0};
    struct source_context context = {.config = config, .pid = getpid(), .layout = &layout};
    void *state = NULL;
    log_divert(remarks);
    if (source->open(&context, &state) == 0 && state) {
        source->describe(state, header);
        source->close(state);
    }
    log_divert(NULL);
}

static void check_stacks(struct text *out, const struct config *config, cJSON *header)
{
    struct text remarks = {0};
    try_source(&profile_source, config, header, &remarks);
    const cJSON *profile = json_get(header, "profile");
    if (profile) {
        text_add(&remarks,
                 cJSON_IsTrue(json_get(profile, "kernel"))
                     ? "in your code and in the kernel"
                     : "in your code; for the kernel's, ask for kernel.perf_event_paranoid=1");
    }
    add_line(out, "Stacks", profile, &remarks);
}

static void check_cgroup(struct text *out, const struct config *config, cJSON *header)
{
    struct text remarks = {0};
    try_source(&cgroup_source, config, header, &remarks);
    const cJSON *cgroup = json_get(header, "cgroup");
    uint64_t limit = json_get_u64(cgroup, "memory_limit_bytes");
    if (cgroup) {
        text_printf(&remarks, "version %" PRId64 ", memory limit %s",
                    json_get_i64(cgroup, "version", 0),
                    limit == VALUE_UNKNOWN ? "none" : human_bytes((double)limit).text);
    } else {
        text_add(&remarks,
                 "memory limits and kills cannot be seen; ask for jobs to run in a cgroup "
                 "with the memory controller (in Slurm, ConstrainRAMSpace=yes)");
    }
    add_line(out, "Cgroup", cgroup, &remarks);
}

static void check_gpus(struct text *out, const struct config *config, cJSON *header)
{
    struct text remarks = {0};
    try_source(&gpu_source, config, header, &remarks);
    int count = cJSON_GetArraySize(json_get(header, "gpus"));
    const char *name = json_get_text(cJSON_GetArrayItem(json_get(header, "gpus"), 0), "name");
    text_add(&remarks, remarks.length ? "; " : "");
    if (count > 0) {
        text_printf(&remarks, "%d; the first is %s", count, name ? name : "unnamed");
    } else {
        text_add(&remarks, "if this node has some, check from a job that requests one");
    }
    add_line(out, "GPUs", count > 0, &remarks);
}

static void check_energy(struct text *out, const struct config *config, cJSON *header)
{
    struct text remarks = {0};
    try_source(&energy_source, config, header, &remarks);
    const char *covers = json_get_text(json_get(header, "energy"), "covers");
    bool is_there = covers && remarks.length == 0;
    text_add(&remarks, is_there ? covers : "");
    add_line(out, "Energy", is_there, &remarks);
}

static void check_grant(struct text *out, const struct job_identity *job, cJSON *header)
{
    setting_describe(&(struct setting){.environment = &environ}, job, false, header);
    struct allocation granted = allocation_decode(header, job);
    struct text remarks = {0};
    if (granted.cpus > 0) {
        text_printf(&remarks, ", %g CPU%s", granted.cpus, granted.cpus == 1 ? "" : "s");
    }
    if (granted.memory_bytes > 0) {
        text_printf(&remarks, ", %s", human_bytes((double)granted.memory_bytes).text);
    }
    if (granted.time_ns > 0) {
        text_printf(&remarks, ", %s", human_duration((double)granted.time_ns).text);
    }
    struct text line = {0};
    if (granted.grantor == GRANTOR_NONE) {
        text_add(&line, "no scheduler or cgroup states one; check from inside a job");
    } else {
        text_printf(&line, "from the %s%s",
                    granted.grantor == GRANTOR_CGROUP ? "cgroup" : "scheduler",
                    text_string(&remarks));
    }
    add_line(out, "Grant", granted.grantor != GRANTOR_NONE, &line);
    text_free(&remarks);
}

bool run_check_machine(struct text *out)
{
    const struct config config = {.command = (char *[]){NULL},
                                  .advice = true,
                                  .gpu = true,
                                  .energy = true,
                                  .profile_freq = ANY_PROFILE_FREQ};
    struct job_identity job = {0};
    struct scheduler_strings strings = {0};
    scheduler_detect(environ, &job, &strings);
    launcher_detect(environ, &job);
    cJSON *header = header_describe_run(&config, &job, getpid(), &(struct layout){0});

    struct utsname system;
    uname(&system);
    struct cpuinfo cpuinfo = cpuinfo_read();
    text_printf(out, PACKAGE_STRING " on Linux %s, %s (%s)\n\n", system.release,
                cpuinfo_model(cpuinfo.text).text, cpuinfo_id(cpuinfo.text).text);
    check_stacks(out, &config, header);
    check_cgroup(out, &config, header);
    check_gpus(out, &config, header);
    check_energy(out, &config, header);
    check_grant(out, &job, header);
    cJSON_Delete(header);
    scheduler_strings_free(&strings);

    struct counters_check counters = {0};
    counters_check(&counters);
    add_line(out, "Counters", counters.has_pmu, &counters.remarks);
    if (counters.trials.cell_count > 0) {
        text_add(out, "\n");
        table_print(out, &counters.trials);
    }
    return !counters.is_wrong;
}
