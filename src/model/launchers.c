#include "timem/model/launchers.h"

#include "timem/base/number.h"

#include <string.h>

#define RECORD "timem -o run.jsonl -- ./app"

static const struct launcher_program programs[] = {
    {"srun", LAUNCHER_STEP, "srun " RECORD},
    {"aprun", LAUNCHER_STEP, "aprun " RECORD},
    {"jsrun", LAUNCHER_STEP, "jsrun " RECORD},
    {"blaunch", LAUNCHER_STEP, "blaunch " RECORD},
    {"pbsdsh", LAUNCHER_STEP, "pbsdsh -- timem -o run.%h.%p.jsonl -- ./app"}, /* it gives no rank */
    {"qrsh", LAUNCHER_STEP, "qrsh " RECORD},
    {"flux", LAUNCHER_REMOTE, "flux run " RECORD},
    {"sbatch", LAUNCHER_BATCH, RECORD},
    {"qsub", LAUNCHER_BATCH, RECORD},
    {"bsub", LAUNCHER_BATCH, RECORD},
    {"condor_submit", LAUNCHER_BATCH, RECORD},
    {"condor_wait", LAUNCHER_BATCH, RECORD},
    {"ssh", LAUNCHER_REMOTE, "ssh HOST " RECORD},
    {"rsh", LAUNCHER_REMOTE, "rsh HOST " RECORD},
    {"oarsh", LAUNCHER_REMOTE, "oarsh HOST " RECORD},
    {"pdsh", LAUNCHER_REMOTE, "pdsh -w HOSTS " RECORD},
    {"clush", LAUNCHER_REMOTE, "clush -w HOSTS " RECORD},
    {"docker", LAUNCHER_CONTAINER, "docker run IMAGE " RECORD},
    {"docker-compose", LAUNCHER_CONTAINER, "docker-compose run SERVICE " RECORD},
    {"nerdctl", LAUNCHER_CONTAINER, "nerdctl run IMAGE " RECORD},
    {"podman-remote", LAUNCHER_CONTAINER, "podman-remote run IMAGE " RECORD},
    {"kubectl", LAUNCHER_CONTAINER, "kubectl exec POD -- " RECORD},
    {"systemd-run", LAUNCHER_REMOTE, "systemd-run " RECORD},
    {"mpirun", LAUNCHER_MPI, "mpirun " RECORD},
    {"mpirun.openmpi", LAUNCHER_MPI, "mpirun " RECORD},
    {"mpirun.mpich", LAUNCHER_MPI, "mpirun " RECORD},
    {"orterun", LAUNCHER_MPI, "mpirun " RECORD},
    {"prterun", LAUNCHER_MPI, "mpirun " RECORD},
    {"orted", LAUNCHER_MPI, NULL},
    {"prted", LAUNCHER_MPI, NULL},
    {"prte", LAUNCHER_MPI, "mpirun " RECORD},
    {"mpiexec", LAUNCHER_MPI, "mpiexec " RECORD},
    {"mpiexec.openmpi", LAUNCHER_MPI, "mpiexec " RECORD},
    {"mpiexec.mpich", LAUNCHER_MPI, "mpiexec " RECORD},
    {"mpiexec.hydra", LAUNCHER_MPI, "mpiexec " RECORD},
    {"hydra_pmi_proxy", LAUNCHER_MPI, NULL},
};

const struct launcher_program *launcher_program_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(programs); i++) {
        if (programs[i].name[0] == name[0] && strcmp(programs[i].name, name) == 0) {
            return &programs[i];
        }
    }
    return NULL;
}
