#include "header.h"

#include "machine.h"
#include "spacing.h"

#include "timem/base/clock.h"

#include <limits.h>
#include <sys/utsname.h>
#include <unistd.h>

static void describe_config(cJSON *part, const struct config *config)
{
    cJSON_AddBoolToObject(part, "use_shell", config->use_shell);
    cJSON_AddBoolToObject(part, "use_mpi", false);
    cJSON_AddBoolToObject(part, "use_papi", config->use_papi);
    cJSON_AddBoolToObject(part, "use_sample", config->use_sample);
    cJSON_AddBoolToObject(part, "debug", config->debug);
    json_set(part, "verbose", json_i64(config->quiet ? -1 : config->verbose));
    json_set(part, "shell", json_text(config->shell));
    json_set(part, "shell_flags", json_text(config->shell_flags));
    json_set(part, "sample_freq", json_real(config->sample_freq));
    json_set(part, "sample_delay", json_real(config->sample_delay));
    json_set(part, "buffer_size", json_u64(config->buffer_size));

    json_set(part, "program", json_text(config->program));
    cJSON_AddBoolToObject(part, "auto_freq", config->auto_frequency);
    json_set(part, "spaced_after_ns",
             json_u64(config_spaces_out(config) ? SPACING_FROM_NS : VALUE_UNKNOWN));
    json_set(part, "max_freq", json_real(config->max_freq));
    json_set(part, "flush_interval", json_real(config->flush_interval));
    cJSON_AddBoolToObject(part, "network_stats", config->network_stats);
    cJSON_AddBoolToObject(part, "wait_all", config->wait_all);
    cJSON_AddBoolToObject(part, "why", config->why);
    cJSON_AddBoolToObject(part, "pss", config->pss);
    cJSON_AddBoolToObject(part, "programs", config->programs);
    cJSON_AddBoolToObject(part, "commands", config->commands);
    cJSON_AddBoolToObject(part, "waits", config->waits);
    cJSON_AddBoolToObject(part, "threads", config->threads);
    cJSON_AddBoolToObject(part, "control", config->control != NULL);
    json_set(part, "profile_freq", json_real(config->profile_freq));
    json_set(part, "trace_syscalls", json_text(config->trace_syscalls));
}

cJSON *header_describe_run(const struct config *config, const struct job_identity *job, pid_t pid,
                           const struct layout *layout)
{
    struct utsname system;
    char folder[PATH_MAX];
    uname(&system);
    cJSON *header = header_create(layout);
    cJSON *command = json_set(header, "command", cJSON_CreateArray());
    for (char *const *word = config->command; *word; word++) {
        json_append(command, json_text(*word));
    }
    json_set(header, "cwd", json_text(getcwd(folder, sizeof folder)));
    json_set(header, "host", json_text(system.nodename));
    json_set(header, "pid", json_i64(pid));
    header_start_clock(header);
    job_identity_describe(job, header);
    if (config->has_input_size) {
        json_set(header, "input_bytes", json_u64(config->input_bytes));
    }
    machine_describe_allowed_cpus(json_object_at(header, "machine"), config->pid);
    /* Only a recording shows these fields, and they take a tenth of the start-up time. */
    if (config->output) {
        machine_describe(json_object_at(header, "machine"), &system);
    }
    describe_config(json_object_at(header, "config"), config);
    cJSON_AddBoolToObject(json_get(header, "config"), "aligned_ticks", job_identity_is_rank(job));
    return header;
}

uint64_t header_start_clock(cJSON *header)
{
    uint64_t boot_ns = clock_boot_ns();
    if (header) {
        json_set(header, "started_unix_ns", json_u64(clock_unix_ns()));
        json_set(header, "started_boot_ns", json_u64(boot_ns));
    }
    return boot_ns;
}
