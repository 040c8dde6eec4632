#include "setting.h"

#include "environment.h"
#include "scheduler.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#define ANCESTORS_MAX 32

/* The only variables that a recording holds as they are. timem-recording(5) lists them. */
static const char *const threading_variables[] = {
    "OMP_NUM_THREADS", "OMP_PROC_BIND",        "OMP_PLACES",        "OMP_WAIT_POLICY",
    "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS",  "NUMEXPR_NUM_THREADS",
    "KMP_AFFINITY",    "GOMP_CPU_AFFINITY",    "JULIA_NUM_THREADS", "RAYON_NUM_THREADS"};

/* Starting the name service takes a tenth of a short run, and most ask this file first. */
static const char *find_local_user(uid_t uid)
{
    static char accounts[4096];
    fd_read_file("/etc/passwd", accounts, sizeof accounts);
    for (char *rest = accounts, *line; (line = strsep(&rest, "\n")) && rest;) {
        const char *name = strsep(&line, ":");
        strsep(&line, ":");
        const char *number = strsep(&line, ":");
        uint64_t found;
        if (line && !strchr("#+- \t", *name) && number_parse_u64(number, &found) && found == uid) {
            return name;
        }
    }
    return NULL;
}

/* Slurm's word spares the site's directory a question from every rank. Compute nodes and
 * containers often have no entry for the user. */
const char *setting_user(char *const *environment, uid_t uid)
{
    const char *name = environment_text(environment, "SLURM_JOB_USER");
    name = name ? name : find_local_user(uid);
    const struct passwd *entry = name ? NULL : getpwuid(uid);
    return name ? name : entry ? entry->pw_name : environment_text(environment, "USER");
}

/* If one of these is the command of another timem, a report counts this run's work only once. */
void setting_add_ancestors(pid_t pid, cJSON *header)
{
    cJSON *list = cJSON_CreateArray();
    pid_t self = getpid();
    struct procfs_stat stat;
    for (size_t i = 0; i < ANCESTORS_MAX; i++) {
        pid = pid == self ? getppid() : procfs_read_stat(pid, &stat) ? stat.parent : 0;
        if (pid <= 1) {
            break;
        }
        json_append(list, json_i64(pid));
    }
    json_set(header, "ancestors", list);
}

void setting_describe(const struct setting *setting, const struct job_identity *job,
                      bool is_recorded, cJSON *header)
{
    char *const *environment = *setting->environment;
    if (is_recorded) {
        json_set(header, "user", json_text(setting_user(environment, setting->uid)));
    }
    json_set(header, "terminal", cJSON_CreateBool(setting->has_terminal));

    struct allocation granted = scheduler_find_grant(environment, job);
    allocation_complete(&granted, header, job);
    allocation_describe(&granted, header);

    cJSON *threading = json_object_at(header, "threading");
    for (size_t i = 0; i < ARRAY_LENGTH(threading_variables); i++) {
        const char *value = environment_text(environment, threading_variables[i]);
        if (value) {
            json_set(threading, threading_variables[i], json_text(value));
        }
    }
}
