/* A run of a command that timem starts, and whose parent it is. */
#include "timem/run/run.h"

#include "header.h"
#include "state.h"

#include "timem/base/clock.h"
#include "timem/base/fd.h"
#include "timem/sources/proctree.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Holding the command costs two wake-ups, a tenth of a short run. So it is held only if a later
 * step can still fail or must attach to it. */
static bool spawn(struct run *run, const struct inheritance *inheritance)
{
    const struct config *config = run->config;
    run->context.is_held =
        config->output || config->report_file || config->control || sources_need_hold(config);
    run->context.start_ns = clock_boot_ns();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int error = spawn_command(config, inheritance, run->context.is_held, &run->child);
    if (!error) {
        run->context.pid = run->relay.command = run->child.pid;
        inheritance_lift_limits();
        return true;
    }
    source_refuse(config, "cannot start a process: %s", strerror(-error));
    if (config->best_effort) {
        control_close(run->control);
        prctl(PR_SET_CHILD_SUBREAPER, 0);
        spawn_in_place(config, inheritance);
    }
    return false;
}

/* A GPU's driver can take seconds to answer. Of the later sources only the tracer needs the hold.
 */
static void release_before_gpus(void *argument)
{
    struct run *run = argument;
    if (run->config->gpu && !run->config->trace_syscalls) {
        run->was_released_early = true;
        run->context.start_ns = clock_boot_ns();
        spawn_release(&run->child, true);
    }
}

/* All that can wait comes after the release, while the command loads. */
static void release(struct run *run)
{
    log_info("running pid %d; sampling at %g Hz; recording to %s", (int)run->child.pid,
             run->config->sample_freq, run->writer ? run->output_name.data : "no file");
    if (run->was_released_early) {
        uint64_t start_ns = run->context.start_ns;
        json_set(run->header, "started_unix_ns", json_u64(start_ns + clock_wall_offset_ns()));
        json_set(run->header, "started_boot_ns", json_u64(start_ns));
    } else {
        if (run->context.is_held) {
            run->context.start_ns = header_start_clock(run->header);
        }
        spawn_release(&run->child, run->context.is_held);
    }
    if (run->writer) {
        setting_add_ancestors(run->child.pid, run->header);
        writer_start(run->writer);
    }
    inheritance_close_streams();
    if (sources_need_hold(run->config)) {
        run_warm_up(run);
    }
    proctree_start(run->context.tree, run->child.pid);
    if (!run->header) {
        run_describe(run);
    }
}

int run_site_command(const struct config *config, void (*exec)(char *const *words))
{
    /* Static, so that its room for many columns is never touched. A process has one run. */
    static struct run run;
    run.config = config;
    run.setting = (struct setting){&environ, getuid(), isatty(STDIN_FILENO)};
    run.sources.before_gpus = exec ? release_before_gpus : NULL;
    run.sources.run = &run;
    relay_open(&run.relay, config);
    struct inheritance inheritance = {.exec = exec};
    inheritance_take(&inheritance, &run.blocked);
    inheritance_block_faults(&run.blocked);
    run.front = run.relay.front = split_off_recorder(config, &run.blocked);
    int status = W_EXITCODE(EXIT_TIMEM_FAILED, 0);
    /* The fork comes before all that takes much memory, which would count in the command's peak. */
    if (!run_open(&run) || !spawn(&run, &inheritance)) {
        goto done;
    }
    if (run_prepare(&run)) {
        release(&run);
        run_loop(&run);
        status = run_finish(&run);
    } else {
        spawn_cancel(&run.child);
    }
done:
    relay_close(&run.relay);
    run_free(&run);
    fd_close(&run.front);
    return status;
}

int run_command(const struct config *config)
{
    return run_site_command(config, NULL);
}
