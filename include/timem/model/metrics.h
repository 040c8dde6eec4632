/* The columns that the code knows by index. The table is closed, because CSV exports promise to put
 * new columns last: a new metric is a column that its source declares. */
#ifndef TIMEM_METRICS_H
#define TIMEM_METRICS_H

#include "timem/model/column.h"

/* clang-format off */
#define METRIC_TABLE(ROW) \
    ROW(T_NS, "t_ns", NS, COUNTER, JOB, "Time since the command's start") \
    ROW(USER_NS, "user_ns", NS, COUNTER, JOB, "CPU time in user mode") \
    ROW(SYSTEM_NS, "system_ns", NS, COUNTER, JOB, "CPU time in the kernel") \
    ROW(RSS_BYTES, "rss_bytes", BYTES, GAUGE, JOB, "Resident memory, summed over processes") \
    ROW(VM_BYTES, "vm_bytes", BYTES, GAUGE, JOB, "Virtual memory, summed over processes") \
    ROW(PEAK_RSS_BYTES, "peak_rss_bytes", BYTES, HIGH_WATER, JOB, "Peak resident memory of the largest process") \
    ROW(MAJOR_FAULTS, "major_faults", COUNT, COUNTER, JOB, "Page faults that needed storage") \
    ROW(MINOR_FAULTS, "minor_faults", COUNT, COUNTER, JOB, "Page faults served from memory") \
    ROW(VOLUNTARY_SWITCHES, "voluntary_switches", COUNT, COUNTER, JOB, "Times a thread blocked") \
    ROW(INVOLUNTARY_SWITCHES, "involuntary_switches", COUNT, COUNTER, JOB, "Times a thread was preempted") \
    ROW(READ_CHARS, "read_chars", BYTES, COUNTER, JOB, "Bytes read through system calls") \
    ROW(WRITTEN_CHARS, "written_chars", BYTES, COUNTER, JOB, "Bytes written through system calls") \
    ROW(READ_BYTES, "read_bytes", BYTES, COUNTER, JOB, "Bytes read from storage") \
    ROW(WRITTEN_BYTES, "written_bytes", BYTES, COUNTER, JOB, "Bytes written to storage") \
    ROW(PROCESSES, "processes", COUNT, GAUGE, JOB, "Live processes") \
    ROW(THREADS, "threads", COUNT, GAUGE, JOB, "Live threads") \
    ROW(RUNQUEUE_WAIT_NS, "runqueue_wait_ns", NS, COUNTER, JOB, "Time that sampled threads waited for a CPU") \
    ROW(NET_RX_BYTES, "network_receive_bytes", BYTES, COUNTER, NODE, "Bytes the node received (--network-stats)") \
    ROW(NET_RX_PACKETS, "network_receive_packets", COUNT, COUNTER, NODE, "Packets the node received") \
    ROW(NET_RX_ERRORS, "network_receive_errors", COUNT, COUNTER, NODE, "The node's receive errors") \
    ROW(NET_RX_DROPPED, "network_receive_dropped", COUNT, COUNTER, NODE, "Incoming packets the node dropped") \
    ROW(NET_TX_BYTES, "network_transmit_bytes", BYTES, COUNTER, NODE, "Bytes the node sent") \
    ROW(NET_TX_PACKETS, "network_transmit_packets", COUNT, COUNTER, NODE, "Packets the node sent") \
    ROW(NET_TX_ERRORS, "network_transmit_errors", COUNT, COUNTER, NODE, "The node's transmit errors") \
    ROW(NET_TX_DROPPED, "network_transmit_dropped", COUNT, COUNTER, NODE, "Outgoing packets the node dropped") \
    ROW(PSS_BYTES, "pss_bytes", BYTES, GAUGE, JOB, "Resident memory with shared pages counted once (--pss)") \
    ROW(SWAP_BYTES, "swap_bytes", BYTES, GAUGE, JOB, "Swapped memory with shared pages counted once (--pss)") \
    ROW(CGROUP_MEMORY_BYTES, "cgroup_memory_bytes", BYTES, GAUGE, CGROUP, "The cgroup's memory, page cache included") \
    ROW(CGROUP_TMPFS_BYTES, "cgroup_tmpfs_bytes", BYTES, GAUGE, CGROUP, "The cgroup's tmpfs and shared memory") \
    ROW(CGROUP_OOM_KILLS, "cgroup_oom_kills", COUNT, COUNTER, CGROUP, "Out-of-memory kills in the cgroup") \
    ROW(CGROUP_THROTTLED_NS, "cgroup_throttled_ns", NS, COUNTER, CGROUP, "Time the cgroup's CPU quota held it back")
/* clang-format on */

#define METRIC_ID(id, name, unit, kind, scope, help) METRIC_##id,
enum metric_id {
    METRIC_TABLE(METRIC_ID) METRIC_COUNT
};
#undef METRIC_ID

extern const struct column metrics[METRIC_COUNT];

/* A declared column that reports set against written_bytes. */
#define CANCELLED_WRITTEN_BYTES "cancelled_written_bytes"

/* METRIC_COUNT if there is none of that name. */
enum metric_id metric_find(const char *name);

/* The name that a word stands for wherever users name a metric: "cpu_ns" (user plus system time)
 * for "cpu", "rss_bytes" for "rss" and "memory", and "t_ns" for "time", in any case. Otherwise the
 * word itself. */
const char *metric_alias(const char *word);

#endif
