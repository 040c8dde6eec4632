/* The finding that the work ran where timem could not see it. */
#include "rule.h"

#include <inttypes.h>

bool check_launcher_only(const struct facts *facts, struct finding *finding)
{
    static const char *const places[] = {
        [LAUNCHER_STEP] = "the scheduler started its tasks",
        [LAUNCHER_BATCH] = "it hands the work to the scheduler",
        [LAUNCHER_REMOTE] = "it has the work started elsewhere",
        [LAUNCHER_CONTAINER] = "a daemon runs the container",
        [LAUNCHER_MPI] = "its ranks ran elsewhere",
    };
    static const char *const remedies[] = {
        [LAUNCHER_STEP] = "after the launcher",   [LAUNCHER_BATCH] = "inside the job script",
        [LAUNCHER_REMOTE] = "after the launcher", [LAUNCHER_CONTAINER] = "inside the container",
        [LAUNCHER_MPI] = "after the launcher",
    };
    const struct needs *needs = &facts->needs;
    if (!needs->is_launcher_only) {
        return false;
    }
    const struct launcher_program *launcher = needs->launcher;
    if (launcher->kind == LAUNCHER_MPI && needs->local_tasks > 0) {
        text_printf(&finding->text,
                    "Only %" PRIu64 " of %" PRIu64
                    " ranks were measured: %s started the rest on other nodes",
                    needs->local_tasks, needs->tasks, launcher->name);
        finding_note(finding, "ranks", needs->tasks);
        finding_note(finding, "local_ranks", needs->local_tasks);
    } else {
        text_printf(&finding->text, "Only %s was measured, not its work: %s", launcher->name,
                    places[launcher->kind]);
        finding_note(finding, "launcher_ns", needs->launcher_ns);
    }
    text_printf(&finding->remedy, "Put timem %s: %s", remedies[launcher->kind], launcher->example);
    json_set(finding->evidence, "launcher", json_text(launcher->name));
    finding_note(finding, "t_ns", needs->wall_ns);
    return true;
}
