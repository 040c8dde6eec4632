#include "timem/report/column_labels.h"

#include "timem/model/devices.h"

#include <string.h>

#define MIB (1024.0 * 1024)

/* A time is a trifle below this share of the wall time. */
#define WALL_SHARE_MIN 0.05

static const struct chart_group cpu = {"cpu", "CPU use", DETAIL_BRIEF};
static const struct chart_group memory = {"memory", "Memory", DETAIL_BRIEF};
static const struct chart_group io = {"io", "I/O through system calls", DETAIL_BRIEF};
static const struct chart_group storage = {"storage", "Storage I/O", DETAIL_USUAL};
static const struct chart_group network = {"network", "The node's network", DETAIL_USUAL};
static const struct chart_group tasks = {"tasks", "Tasks", DETAIL_FULL};
static const struct chart_group faults = {"faults", "Page faults", DETAIL_FULL};
static const struct chart_group switches = {"switches", "Context switches", DETAIL_FULL};
static const struct chart_group cgroup = {"cgroup", "The cgroup's memory", DETAIL_FULL};
static const struct chart_group flops = {"flops", "Floating-point operations", DETAIL_USUAL};
static const struct chart_group vectors = {"vectors", "Arithmetic instructions", DETAIL_FULL};
static const struct chart_group stalls = {"stalls", "Where the CPU's slots went", DETAIL_USUAL};
static const struct chart_group cycles = {"cycles", "CPU cycles", DETAIL_FULL};
static const struct chart_group traffic = {"traffic", "Traffic with memory", DETAIL_USUAL};
static const struct chart_group gpu_brief = {.detail = DETAIL_BRIEF};
static const struct chart_group gpu_usual = {.detail = DETAIL_USUAL};
static const struct chart_group gpu_full = {.detail = DETAIL_FULL};

#define MAIN .prominence = PROMINENCE_MAIN
#define MINOR(its_floor) .prominence = PROMINENCE_MINOR, .floor = (its_floor)
#define DETAIL .prominence = PROMINENCE_DETAIL
#define ON(group, its_role) .chart = &(group), .role = ROLE_##its_role

/* clang-format off */
const struct column_label column_labels[] = {
    {"t_ns", "Time", MAIN},
    {"cpu_ns", "CPU time", MAIN, ON(cpu, MAIN), "total", "CPU use"},
    {"system_ns", "System time", MINOR(10e6), ON(cpu, EXTRA), "system", "CPU in the kernel"},
    {"user_ns", "User time", DETAIL, ON(cpu, NAMED), "user", "CPU in user mode"},
    {"application_ns", "Application time", MAIN},
    {"mpi_ns", "MPI time", MAIN},
    {"runqueue_wait_ns", "Wait for a CPU", MINOR(10e6)},
    {"stopped_ns", "Stopped", DETAIL},
    {"storage_wait_ns", "Wait for storage", DETAIL},
    {"network_wait_ns", "Wait for network", DETAIL},
    {"rss_bytes", "Memory", MAIN, ON(memory, MAIN), "resident", "Resident memory"},
    {"pss_bytes", "Memory (PSS)", MINOR(MIB), ON(memory, MAIN), "PSS", "Proportional memory, PSS"},
    {"swap_bytes", "Swap", MINOR(MIB), ON(memory, MAIN), "swapped", "Swapped memory"},
    {"peak_rss_bytes", "Largest process", MINOR(MIB), ON(memory, PEAK), "largest process's peak", "Largest process's peak"},
    {"vm_bytes", "Virtual memory", DETAIL, ON(memory, NAMED), "virtual", "Virtual memory"},
    {"hugetlb_bytes", "Huge pages", MINOR(MIB), ON(memory, MAIN), "huge pages", "Reserved huge pages"},
    {"page_table_bytes", "Page tables", MINOR(256 * MIB), ON(memory, MAIN), "page tables", "Page tables"},
    {"least_needed_bytes", "Least needed", DETAIL, ON(memory, NAMED), "least needed", "Least memory needed"},
    {"read_chars", "Read", MINOR(MIB), ON(io, MAIN), "read", "Read through system calls"},
    {"written_chars", "Written", MINOR(MIB), ON(io, MAIN), "written", "Written through system calls"},
    {"read_calls", "Read calls", DETAIL},
    {"write_calls", "Write calls", DETAIL},
    {"read_bytes", "From storage", MINOR(MIB), ON(storage, MAIN), "read", "Read from storage"},
    {"written_bytes", "For storage", MINOR(MIB), ON(storage, MAIN), "written", "Written to storage"},
    {"cancelled_written_bytes", "Never stored", DETAIL, ON(storage, MAIN), "written, but deleted first", "Deleted before it reached storage"},
    {"network_receive_bytes", "Node received", MINOR(MIB), ON(network, MAIN), "received", "Received by the node"},
    {"network_receive_packets", "Packets received", DETAIL},
    {"network_receive_errors", "Receive errors", MINOR(1)},
    {"network_receive_dropped", "Incoming dropped", MINOR(1)},
    {"network_transmit_bytes", "Node sent", MINOR(MIB), ON(network, MAIN), "sent", "Sent by the node"},
    {"network_transmit_packets", "Packets sent", DETAIL},
    {"network_transmit_errors", "Send errors", MINOR(1)},
    {"network_transmit_dropped", "Outgoing dropped", MINOR(1)},
    {"threads", "Threads", MINOR(2), ON(tasks, MAIN), "threads", "Threads"},
    {"processes", "Processes", MINOR(2), ON(tasks, MAIN), "processes", "Processes"},
    {"minor_faults", "Minor faults", DETAIL, ON(faults, MAIN), "minor", "Minor page faults"},
    {"major_faults", "Major faults", MINOR(1000), ON(faults, MAIN), "major", "Major page faults"},
    {"voluntary_switches", "Times blocked", DETAIL, ON(switches, MAIN), "voluntary", "Voluntary switches"},
    {"involuntary_switches", "Times preempted", DETAIL, ON(switches, MAIN), "involuntary", "Involuntary switches"},
    {"cgroup_memory_bytes", "Cgroup memory", DETAIL, ON(cgroup, MAIN), "with page cache", "The cgroup's memory"},
    {"cgroup_tmpfs_bytes", "Cgroup tmpfs", DETAIL, ON(cgroup, MAIN), "tmpfs", "The cgroup's tmpfs"},
    {"cgroup_oom_kills", "OOM kills", MINOR(1)},
    {"cgroup_throttled_ns", "CPU throttled", MINOR(10e6)},
    {COLUMN_NODE_ENERGY, "Node energy", MINOR(0)},

    /* The sets of -e have lines of their own in a report. */
    {"flop", "FLOP", DETAIL, ON(flops, MAIN), "FLOP", "Floating-point operations"},
    {"scalar_instructions", "Scalar instructions", DETAIL, ON(vectors, MAIN), "scalar", "Scalar arithmetic"},
    {"vector_instructions", "Vector instructions", DETAIL, ON(vectors, MAIN), "vector", "Vector arithmetic"},
    {"slots", "Slots", DETAIL, ON(stalls, NAMED), "all", "All slots"},
    {"work_slots", "Work slots", DETAIL, ON(stalls, MAIN), "work", "Slots that did work"},
    {"front_end_slots", "Front-end slots", DETAIL, ON(stalls, MAIN), "front end", "Slots lost at the front end"},
    {"back_end_slots", "Back-end slots", DETAIL, ON(stalls, MAIN), "back end", "Slots lost at the back end"},
    {"wrong_guess_slots", "Wrong-guess slots", DETAIL, ON(stalls, MAIN), "wrong guesses", "Slots lost to wrong guesses"},
    {"core_cycles", "Cycles", DETAIL, ON(cycles, MAIN), "all", "CPU cycles"},
    {"memory_stall_cycles", "Memory stalls", DETAIL, ON(cycles, MAIN), "waiting for memory", "Cycles waiting for memory"},
    {"core_instructions", "Instructions", DETAIL, ON(cycles, NAMED), "instructions", "Instructions"},
    {"last_cache_misses", "Cache misses", DETAIL, ON(cycles, NAMED), "cache misses", "Misses in the last cache"},
    {"memory_traffic_bytes", "Memory traffic", DETAIL, ON(traffic, MAIN), "traffic", "Traffic with memory"},

    /* The label and prominence are those of the total over all GPUs. */
    {"gpu_memory_bytes", "GPU memory", MAIN, ON(gpu_brief, MAIN)},
    {"gpu_device_memory_bytes", "GPU memory, anyone's", DETAIL, ON(gpu_brief, WHOLE_GPU)},
    {"gpu_job_percent", "GPU use", DETAIL, ON(gpu_brief, MAIN)},
    {"gpu_job_ns", "GPU time", MAIN, ON(gpu_full, NAMED)},
    {"gpu_busy_percent", "GPU use, anyone's", DETAIL, ON(gpu_brief, WHOLE_GPU)},
    {"gpu_busy_ns", "GPU time, anyone's", MINOR(0), ON(gpu_full, NAMED)},
    {"gpu_sm_percent", "SM use", DETAIL, ON(gpu_usual, MAIN)},
    {"gpu_sm_ns", "SM time", DETAIL, ON(gpu_full, NAMED)},
    {"gpu_tensor_percent", "Tensor core use", DETAIL, ON(gpu_full, MAIN)},
    {"gpu_tensor_ns", "Tensor core time", DETAIL, ON(gpu_full, NAMED)},
    {"gpu_energy_uj", "GPU energy", MAIN, ON(gpu_usual, MAIN)},
    {"gpu_throttled_ns", "GPU throttled", DETAIL, ON(gpu_full, MAIN)},
    {"gpu_power_capped_ns", "GPU power capped", DETAIL, ON(gpu_full, NAMED)},
};
/* clang-format on */
const size_t column_label_count = ARRAY_LENGTH(column_labels);

struct column_label column_label_of(const struct column *column)
{
    bool is_one_gpus = gpu_figure_of(column) != GPU_FIGURE_COUNT;
    const char *name = is_one_gpus ? column->metric : column->name;
    struct column_label label = {name, name, .prominence = PROMINENCE_UNLISTED};
    for (size_t i = 0; !column->is_event && i < column_label_count; i++) {
        if (strcmp(column_labels[i].name, name) == 0) {
            label = column_labels[i];
            break;
        }
    }
    /* GPUs have a table of their own. */
    if (is_one_gpus) {
        label.text = column->name;
        label.prominence = PROMINENCE_DETAIL;
    }
    return label;
}

bool column_matters(const struct column *column, double total, double wall_ns)
{
    struct column_label label = column_label_of(column);
    if (label.prominence != PROMINENCE_MINOR) {
        return label.prominence != PROMINENCE_DETAIL;
    }
    return total >= label.floor && !(column->unit == UNIT_NS && total < WALL_SHARE_MIN * wall_ns);
}
