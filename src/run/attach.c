/* A run of a process that was there before timem, which only looks on: it is not the job's parent,
 * and signals to it are not the job's. */
#include "timem/run/run.h"

#include "environment.h"
#include "header.h"
#include "state.h"
#include "target.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/attachment.h"
#include "timem/sources/perf_job.h"
#include "timem/sources/proctree.h"

#include <stdlib.h>
#include <sys/wait.h>

/* The kernel tells only a process's parent of its end, so an attached timem checks this often. */
#define CHECK_EVERY_NS (100 * NS_PER_MS)

/* GPUs are chosen by timem's own variables, so copy the target's. A scheduler numbers the GPUs of
 * each cgroup afresh, so from outside the target's cgroup, all visible GPUs are measured. */
static void adopt_choice_of_gpus(const struct run *run, const struct target *target)
{
    static const char *const names[] = {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",
                                        "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"};
    bool numbers_agree = !run->job.id || target->shares_cgroup;
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        const char *value = environment_text(target->environment.list, names[i]);
        if (value && numbers_agree) {
            setenv(names[i], value, 1);
        } else {
            unsetenv(names[i]);
        }
    }
}

static bool start(struct run *run, const struct target *target)
{
    if (!run->header) {
        run_describe(run);
    }
    struct sample before;
    proctree_attach(run->context.tree, target->pid, &before);
    perf_job_enable();
    run->context.start_ns = header_start_clock(run->header);

    /* If the target is still alive, its pid was not reused, so all that was opened by pid belongs
     * to it. */
    if (!target_is_alive(target)) {
        log_error("cannot attach to %d: it has ended", (int)target->pid);
        return false;
    }
    attachment_describe(&before, run->header);
    json_set(run->header, "cwd", json_text(*target->folder ? target->folder : NULL));
    log_info("attached to pid %d; sampling at %g Hz; recording to %s", (int)target->pid,
             run->config->sample_freq, run->writer ? run->output_name.data : "no file");
    if (run->writer) {
        setting_add_ancestors(target->pid, run->header);
        writer_start(run->writer);
    }
    inheritance_close_streams();
    run_warm_up(run);
    sampler_start(&run->sampler);
    return true;
}

/* Gives whether the signal asks timem to stop measuring. */
static bool take_signal(struct run *run, const siginfo_t *info)
{
    int number = info->si_signo;
    if (number == SIGNAL_INTERNAL && info->si_code == SI_TIMER) {
        if (!cpu_limit_serve(&run->cpu_limit, info, &run->sampler)) {
            sampler_tick(&run->sampler);
        }
    } else if (number == SIGNAL_INTERNAL) {
        steering_serve(run->steering);
    } else if (number == SIGTSTP) {
        mirror_stop(number);
    }
    struct sigaction action; /* a signal that nohup ignores stays ignored */
    return number == SIGINT || number == SIGTERM || number == SIGQUIT ||
           (number == SIGHUP && sigaction(number, NULL, &action) == 0 &&
            action.sa_handler != SIG_IGN);
}

static bool has_ended(const struct run *run, const struct target *target)
{
    return !target_is_alive(target) &&
           (!run->config->wait_all || run->sampler.last.values[METRIC_PROCESSES] == 0);
}

static enum detachment follow(struct run *run, const struct target *target)
{
    uint64_t duration_ns = run->config->duration_ns;
    uint64_t until_ns = duration_ns ? run->context.start_ns + duration_ns : UINT64_MAX;
    for (uint64_t now_ns, check_ns = 0; (now_ns = clock_boot_ns()) < until_ns;) {
        if (now_ns >= check_ns) {
            if (has_ended(run, target)) {
                return DETACHED_AT_END;
            }
            check_ns = now_ns + clock_until_multiple(CHECK_EVERY_NS);
        }
        struct timespec left = clock_timespec(u64_min(check_ns, until_ns) - now_ns);
        siginfo_t info;
        if (sigtimedwait(&run->blocked, &info, &left) > 0 && take_signal(run, &info)) {
            return has_ended(run, target) ? DETACHED_AT_END : DETACHED_BY_SIGNAL;
        }
    }
    return has_ended(run, target) ? DETACHED_AT_END : DETACHED_AFTER_DURATION;
}

int run_attached(const struct config *asked)
{
    struct config config = *asked;
    struct run run = {.config = &config};
    struct inheritance unused;
    struct target target;
    int status = W_EXITCODE(EXIT_TIMEM_FAILED, 0);
    inheritance_take(&unused, &run.blocked);
    inheritance_lift_limits();
    if (!target_open(&target, config.pid)) {
        goto done;
    }
    config.command = target.command;
    run.setting = (struct setting){&target.environment.list, target.uid, target.has_terminal};
    if (!run_open(&run)) {
        goto done;
    }
    run.context.pid = target.pid;
    run.context.is_held = true;
    run.context.start_ns = clock_boot_ns();
    adopt_choice_of_gpus(&run, &target);
    perf_job_set_running(target.pid);
    if (run_prepare(&run) && start(&run, &target)) {
        run.detachment = follow(&run, &target);
        cpu_limit_close(&run.cpu_limit);
        status = run_finish(&run);
    }
done:
    run_free(&run);
    target_close(&target);
    return status;
}
