#include "timem/model/ulimits.h"

#include "timem/base/signame.h"
#include "timem/model/amount.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>

/* Shells and launchers turn a child's fatal signal into this status plus its number. */
#define SIGNAL_STATUS 128

/* clang-format off */
const struct ulimit ulimits[ULIMIT_COUNT] = {
    [ULIMIT_ADDRESS_SPACE] = {"address_space", "address space", 'v', RLIMIT_AS, UNIT_BYTES, 80, 0, true},
    [ULIMIT_DATA] = {"data", "private memory", 'd', RLIMIT_DATA, UNIT_BYTES, 80, 0, true},
    [ULIMIT_FILE_SIZE] = {"file_size", "a file's size", 'f', RLIMIT_FSIZE, UNIT_BYTES, 80, SIGXFSZ, false},
    [ULIMIT_CPU_TIME] = {"cpu_time", "CPU time", 't', RLIMIT_CPU, UNIT_NS, 50, SIGXCPU, false},
    [ULIMIT_OPEN_FILES] = {"open_files", "open files", 'n', RLIMIT_NOFILE, UNIT_COUNT, 75, 0, false},
    [ULIMIT_PROCESSES] = {"processes", "processes and threads", 'u', RLIMIT_NPROC, UNIT_COUNT, 75, 0, false},
};
/* clang-format on */

static bool died_of(const struct ending *ending, int signal)
{
    return signal > 0 && (ending->signal == signal || ending->code == SIGNAL_STATUS + signal);
}

struct ulimit_hit ulimit_find_hit(const struct run_view *run)
{
    const cJSON *part = json_get(json_get(run->summary, "usage"), "ulimit");
    const cJSON *received = json_get(run->summary, "signals");
    const char *name = json_get_text(part, "name");
    struct ulimit_hit hit = {0};
    for (const struct ulimit *ulimit = ulimits; ulimit < ulimits + ULIMIT_COUNT; ulimit++) {
        struct ulimit_hit own = {.ulimit = ulimit};
        if (name && strcmp(name, ulimit->name) == 0) {
            own.limit = amount_get(part, "limit");
            own.used = amount_get(part, "used");
        }
        /* Some schedulers send SIGXCPU to the whole job at its time limit. */
        own.is_certain = died_of(&run->ending, ulimit->signal) &&
                         !json_get(received, signame_of(ulimit->signal).text);
        if (own.is_certain) {
            return own;
        }
        /* The kernel kills at the hard limit on CPU time. The others make a call fail. */
        bool fits = ulimit->resource == RLIMIT_CPU
                        ? died_of(&run->ending, SIGKILL) &&
                              sample_cpu_ns(&run->totals) >= own.limit / 100 * 95
                        : !died_of(&run->ending, SIGKILL) && cJSON_GetArraySize(received) == 0;
        if (own.limit > 0 && fits && ending_is_failure(&run->ending) &&
            (double)own.used * 100 >= (double)own.limit * (double)ulimit->near_percent) {
            hit = own;
        }
    }
    double grant = (double)run->allocation.memory_bytes;
    hit.follows_grant = hit.ulimit && hit.ulimit->is_of_memory &&
                        run->allocation.grantor == GRANTOR_SCHEDULER &&
                        (double)hit.limit >= 0.95 * grant && (double)hit.limit <= 1.5 * grant;
    return hit;
}
