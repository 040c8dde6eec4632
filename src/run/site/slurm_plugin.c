/* The Slurm plug-in; see spank(8). It puts timem-job in front of the batch script and of each task.
 *
 * Every hook reports success, since a failure would end the job or drain the node. On a compute
 * node all work is in slurm_spank_task_init, which runs as the user. */
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

SPANK_PLUGIN(timem, 1)

/* Carries the choice from a job to its steps. Slurm passes on SLURM_* even with --export=NONE. */
#define CHOICE "SLURM_TIMEM"

#define SITE_WORDS_MAX 32
#define START_PATIENCE_MS 2000
#define REPORT_PATIENCE_MS 25000

/* The job in which srun or salloc was started, or "". */
static char outer_job[32];

static const char *choice_of(const char *value)
{
    /* Slurm sends an option without a value to the nodes as "(null)". */
    bool is_on = !value || !*value || !strcmp(value, "(null)") || !strcasecmp(value, "on");
    return is_on ? "on" : !strcasecmp(value, "off") ? "off" : NULL;
}

static int take_option(int number, const char *value, int is_remote)
{
    (void)number;
    return is_remote ? 0 : choice_of(value) ? setenv(CHOICE, choice_of(value), 1) : -1;
}

static struct spank_option option = {
    .name = (char[]){"timem"},
    .arginfo = (char[]){"on|off"},
    .usage = (char[]){"Record what the job uses, and report it at the end"},
    .has_arg = 2,
    .cb = take_option};

/* Fills in timem-job's words from plugstack.conf. Returns their count, or 0 for no recording. */
static int list_words(const char *choice, int count, char **site_words, const char **words)
{
    bool is_default = false;
    int length = 0;
    words[length++] = TIMEM_JOB;
    words[length++] = "slurm";
    for (int i = 0; i < count && i < SITE_WORDS_MAX; i++) {
        if (strcmp(site_words[i], "always") == 0) {
            is_default = true;
        } else {
            words[length++] = site_words[i];
        }
    }
    words[length++] = "--";
    words[length] = NULL;
    return (choice && *choice ? strcasecmp(choice, "on") == 0 : is_default) ? length : 0;
}

/* Whether the program ran and succeeded in time. It inherits one end of a pipe, which its exit
 * closes. */
static bool succeeds(const char **words, char **environment, int patience_ms, bool is_silent)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return false;
    }
    pid_t pid = fork();
    if (pid == 0) {
        fcntl(ends[1], F_SETFD, 0);
        if (is_silent) {
            int null = open("/dev/null", O_WRONLY);
            dup2(null, STDOUT_FILENO);
            dup2(null, STDERR_FILENO);
        }
        execve(words[0], (char **)words, environment);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    int status = -1;
    if (pid > 0 && poll(&(struct pollfd){.fd = ends[0]}, 1, patience_ms) <= 0) {
        kill(pid, SIGKILL);
    }
    if (pid > 0 && poll(&(struct pollfd){.fd = ends[0]}, 1, START_PATIENCE_MS) > 0) {
        waitpid(pid, &status, 0);
    }
    close(ends[0]);
    return status == 0;
}

int slurm_spank_init(spank_t spank, int count, char **site_words)
{
    (void)count;
    (void)site_words;
    spank_option_register(spank, &option);
    if (!spank_remote(spank) && getenv("SLURM_JOB_ID")) {
        snprintf(outer_job, sizeof outer_job, "%s", getenv("SLURM_JOB_ID"));
    }
    return ESPANK_SUCCESS;
}

/* A parallel debugger, which sets this variable in srun, must find its program and not timem. */
int slurm_spank_local_user_init(spank_t spank, int count, char **site_words)
{
    (void)spank;
    (void)count;
    (void)site_words;
    const int *is_debugged = dlsym(RTLD_DEFAULT, "MPIR_being_debugged");
    if (is_debugged && *is_debugged) {
        setenv(CHOICE, "off", 1);
    }
    return ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int count, char **site_words)
{
    char choice[8] = "";
    char *value;
    if (spank_getenv(spank, CHOICE, choice, sizeof choice) != ESPANK_SUCCESS &&
        spank_option_getopt(spank, &option, &value) == ESPANK_SUCCESS && choice_of(value)) {
        snprintf(choice, sizeof choice, "%s", choice_of(value));
        spank_setenv(spank, CHOICE, choice, 1);
    }
    const char *words[SITE_WORDS_MAX + 4];
    int length = list_words(choice, count, site_words, words);
    uint32_t step = SLURM_EXTERN_CONT;
    char **environment = NULL;
    spank_get_item(spank, S_JOB_STEPID, &step);
    spank_get_item(spank, S_JOB_ENV, &environment);
    /* With --container, the words go to an image that has no timem-job. */
    bool is_container = spank_getenv(spank, "SLURM_CONTAINER", (char[1]){0}, 1) == ESPANK_NOSPACE;
    /* Only a trial shows a missing library, or one that the job's LD_LIBRARY_PATH spoils. */
    if (length > 0 && step != SLURM_EXTERN_CONT && !is_container &&
        succeeds((const char *[]){TIMEM_JOB, NULL}, environment, START_PATIENCE_MS, true)) {
        /* NOLINTNEXTLINE(clang-diagnostic-implicit-function-declaration): not in Slurm 22.05 */
        spank_prepend_task_argv(spank, length, words);
    }
    return ESPANK_SUCCESS;
}

/* A job that srun or salloc has made for itself has no script at whose end to report. */
int slurm_spank_exit(spank_t spank, int count, char **site_words)
{
    (void)spank;
    bool is_client = spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR;
    const char *job = is_client ? getenv("SLURM_JOB_ID") : NULL;
    const char *words[SITE_WORDS_MAX + 4];
    if (job && strcmp(job, outer_job) != 0 &&
        list_words(getenv(CHOICE), count, site_words, words)) {
        succeeds(words, environ, REPORT_PATIENCE_MS, false);
    }
    return ESPANK_SUCCESS;
}
