#include "timem/report/column_labels.h"

#include "timem/model/devices.h"

#include <string.h>

#define MIB (1024.0 * 1024)

/* A time is a trifle below this share of the wall time. */
#define WALL_SHARE_MIN 0.05

/* timem-report(1) states the floors. */
static const struct {
    const char *name;
    struct column_label label;
} labels[] = {
    {"t_ns", {"Time", PROMINENCE_MAIN, 0}},
    {"cpu_ns", {"CPU time", PROMINENCE_MAIN, 0}},
    {"application_ns", {"Application time", PROMINENCE_MAIN, 0}},
    {"mpi_ns", {"MPI time", PROMINENCE_MAIN, 0}},
    {"rss_bytes", {"Memory", PROMINENCE_MAIN, 0}},
    {"user_ns", {"User time", PROMINENCE_DETAIL, 0}},
    {"system_ns", {"System time", PROMINENCE_MINOR, 10e6}},
    {"runqueue_wait_ns", {"Wait for a CPU", PROMINENCE_MINOR, 10e6}},
    {"stopped_ns", {"Stopped", PROMINENCE_DETAIL, 0}},
    {"storage_wait_ns", {"Wait for storage", PROMINENCE_DETAIL, 0}},
    {"vm_bytes", {"Virtual memory", PROMINENCE_DETAIL, 0}},
    {"peak_rss_bytes", {"Largest process", PROMINENCE_MINOR, MIB}},
    {"pss_bytes", {"Memory (PSS)", PROMINENCE_MINOR, MIB}},
    {"swap_bytes", {"Swap", PROMINENCE_MINOR, MIB}},
    {"hugetlb_bytes", {"Huge pages", PROMINENCE_MINOR, MIB}},
    {"least_needed_bytes", {"Least needed", PROMINENCE_DETAIL, 0}},
    {"page_table_bytes", {"Page tables", PROMINENCE_MINOR, 256 * MIB}},
    {"major_faults", {"Major faults", PROMINENCE_MINOR, 1000}},
    {"minor_faults", {"Minor faults", PROMINENCE_DETAIL, 0}},
    {"voluntary_switches", {"Times blocked", PROMINENCE_DETAIL, 0}},
    {"involuntary_switches", {"Times preempted", PROMINENCE_DETAIL, 0}},
    {"read_chars", {"Read", PROMINENCE_MINOR, MIB}},
    {"written_chars", {"Written", PROMINENCE_MINOR, MIB}},
    {"read_bytes", {"From storage", PROMINENCE_MINOR, MIB}},
    {"written_bytes", {"For storage", PROMINENCE_MINOR, MIB}},
    {"cancelled_written_bytes", {"Never stored", PROMINENCE_DETAIL, 0}},
    {"processes", {"Processes", PROMINENCE_MINOR, 2}},
    {"threads", {"Threads", PROMINENCE_MINOR, 2}},
    {"network_receive_bytes", {"Node received", PROMINENCE_MINOR, MIB}},
    {"network_receive_packets", {"Packets received", PROMINENCE_DETAIL, 0}},
    {"network_receive_errors", {"Receive errors", PROMINENCE_MINOR, 1}},
    {"network_receive_dropped", {"Incoming dropped", PROMINENCE_MINOR, 1}},
    {"network_transmit_bytes", {"Node sent", PROMINENCE_MINOR, MIB}},
    {"network_transmit_packets", {"Packets sent", PROMINENCE_DETAIL, 0}},
    {"network_transmit_errors", {"Send errors", PROMINENCE_MINOR, 1}},
    {"network_transmit_dropped", {"Outgoing dropped", PROMINENCE_MINOR, 1}},
    {COLUMN_NODE_ENERGY, {"Node energy", PROMINENCE_MINOR, 0}},
    {"gpu_job_ns", {"GPU time", PROMINENCE_MAIN, 0}},
    {"gpu_busy_ns", {"GPU time, anyone's", PROMINENCE_MINOR, 0}},
    {"gpu_memory_bytes", {"GPU memory", PROMINENCE_MAIN, 0}},
    {"gpu_energy_uj", {"GPU energy", PROMINENCE_MAIN, 0}},
    {"cgroup_memory_bytes", {"Cgroup memory", PROMINENCE_DETAIL, 0}},
    {"cgroup_tmpfs_bytes", {"Cgroup tmpfs", PROMINENCE_DETAIL, 0}},
    {"cgroup_oom_kills", {"OOM kills", PROMINENCE_MINOR, 1}},
    {"cgroup_throttled_ns", {"CPU throttled", PROMINENCE_MINOR, 10e6}},
};

struct column_label column_label_of(const struct column *column)
{
    for (size_t i = 0; !column->is_event && i < ARRAY_LENGTH(labels); i++) {
        if (strcmp(labels[i].name, column->name) == 0) {
            return labels[i].label;
        }
    }
    /* GPUs have a table of their own. */
    bool is_gpus = gpu_figure_of(column) != GPU_FIGURE_COUNT;
    return (struct column_label){column->name, is_gpus ? PROMINENCE_DETAIL : PROMINENCE_UNLISTED,
                                 0};
}

bool column_matters(const struct column *column, double total, double wall_ns)
{
    struct column_label label = column_label_of(column);
    if (label.prominence != PROMINENCE_MINOR) {
        return label.prominence != PROMINENCE_DETAIL;
    }
    return total >= label.floor && !(column->unit == UNIT_NS && total < WALL_SHARE_MIN * wall_ns);
}
