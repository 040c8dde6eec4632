/* The metric table. A row drives both encodings, --list-metrics, merging, exports and plots. */
#ifndef TIMEM_METRICS_H
#define TIMEM_METRICS_H

enum metric_unit {
    UNIT_NS,
    UNIT_BYTES,
    UNIT_COUNT
};

enum metric_kind {
    KIND_COUNTER,   /* cumulative; its total is its last value */
    KIND_GAUGE,     /* a level now; its total is the highest sampled */
    KIND_HIGH_WATER /* the highest level so far */
};

/* clang-format off */
#define METRIC_TABLE(ROW) \
    ROW(T_NS, "t_ns", NS, COUNTER, "Time since the command's start") \
    ROW(USER_NS, "user_ns", NS, COUNTER, "CPU time in user mode") \
    ROW(SYSTEM_NS, "system_ns", NS, COUNTER, "CPU time in the kernel") \
    ROW(RSS_BYTES, "rss_bytes", BYTES, GAUGE, "Resident memory, summed over processes") \
    ROW(VM_BYTES, "vm_bytes", BYTES, GAUGE, "Virtual memory, summed over processes") \
    ROW(PEAK_RSS_BYTES, "peak_rss_bytes", BYTES, HIGH_WATER, "Peak resident memory of the largest process") \
    ROW(MAJOR_FAULTS, "major_faults", COUNT, COUNTER, "Page faults that needed storage") \
    ROW(MINOR_FAULTS, "minor_faults", COUNT, COUNTER, "Page faults served from memory") \
    ROW(VOLUNTARY_SWITCHES, "voluntary_switches", COUNT, COUNTER, "Times a thread blocked") \
    ROW(INVOLUNTARY_SWITCHES, "involuntary_switches", COUNT, COUNTER, "Times a thread was preempted") \
    ROW(READ_CHARS, "read_chars", BYTES, COUNTER, "Bytes read through system calls") \
    ROW(WRITTEN_CHARS, "written_chars", BYTES, COUNTER, "Bytes written through system calls") \
    ROW(READ_BYTES, "read_bytes", BYTES, COUNTER, "Bytes read from storage") \
    ROW(WRITTEN_BYTES, "written_bytes", BYTES, COUNTER, "Bytes written to storage") \
    ROW(PROCESSES, "processes", COUNT, GAUGE, "Live processes") \
    ROW(THREADS, "threads", COUNT, GAUGE, "Live threads") \
    ROW(RUNQUEUE_WAIT_NS, "runqueue_wait_ns", NS, COUNTER, "Time that sampled threads waited for a CPU") \
    ROW(NET_RX_BYTES, "network_receive_bytes", BYTES, COUNTER, "Bytes the node received (--network-stats)") \
    ROW(NET_RX_PACKETS, "network_receive_packets", COUNT, COUNTER, "Packets the node received") \
    ROW(NET_RX_ERRORS, "network_receive_errors", COUNT, COUNTER, "The node's receive errors") \
    ROW(NET_RX_DROPPED, "network_receive_dropped", COUNT, COUNTER, "Incoming packets the node dropped") \
    ROW(NET_TX_BYTES, "network_transmit_bytes", BYTES, COUNTER, "Bytes the node sent") \
    ROW(NET_TX_PACKETS, "network_transmit_packets", COUNT, COUNTER, "Packets the node sent") \
    ROW(NET_TX_ERRORS, "network_transmit_errors", COUNT, COUNTER, "The node's transmit errors") \
    ROW(NET_TX_DROPPED, "network_transmit_dropped", COUNT, COUNTER, "Outgoing packets the node dropped") \
    ROW(PSS_BYTES, "pss_bytes", BYTES, GAUGE, "Resident memory with shared pages counted once (--pss)") \
    ROW(SWAP_BYTES, "swap_bytes", BYTES, GAUGE, "Swapped memory with shared pages counted once (--pss)") \
    ROW(CGROUP_MEMORY_BYTES, "cgroup_memory_bytes", BYTES, GAUGE, "The cgroup's memory, page cache included") \
    ROW(CGROUP_TMPFS_BYTES, "cgroup_tmpfs_bytes", BYTES, GAUGE, "The cgroup's tmpfs and shared memory") \
    ROW(CGROUP_OOM_KILLS, "cgroup_oom_kills", COUNT, COUNTER, "Out-of-memory kills in the cgroup") \
    ROW(CGROUP_THROTTLED_NS, "cgroup_throttled_ns", NS, COUNTER, "Time the cgroup's CPU quota held it back")
/* clang-format on */

#define METRIC_ID(id, name, unit, kind, help) METRIC_##id,
enum metric_id {
    METRIC_TABLE(METRIC_ID) METRIC_COUNT
};
#undef METRIC_ID

struct metric {
    const char *name;
    enum metric_unit unit;
    enum metric_kind kind;
    const char *help;
};

extern const struct metric metrics[METRIC_COUNT];

/* METRIC_COUNT if there is none of that name. */
enum metric_id metric_find(const char *name);
const char *metric_unit_name(enum metric_unit unit);
const char *metric_kind_name(enum metric_kind kind);

#endif
