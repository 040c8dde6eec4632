/* The thresholds that a site can move, a row each: the finding's id, the name in site.json, the
 * kind, and the default. A SHARE goes from 0 to 1; a NUMBER has its unit in its name. A check reads
 * one as THRESHOLD(id, name), and timem-advice(7) lists them. Whoever includes this file defines
 * THRESHOLD_ROW. */

THRESHOLD_ROW(stalled, quiet_minutes, NUMBER, 5)
THRESHOLD_ROW(memory_growth, grown_mib, NUMBER, 16)
THRESHOLD_ROW(oversubscribed, threads_per_cpu, NUMBER, 2)
THRESHOLD_ROW(imbalance, times_median, NUMBER, 2)
THRESHOLD_ROW(spin_wait, spinning_above, SHARE, 0.5)
THRESHOLD_ROW(io_bound, waiting_above, SHARE, 0.5)
THRESHOLD_ROW(gpu_underused, busy_below, SHARE, 0.15)
THRESHOLD_ROW(gpu_underused, note_below, SHARE, 0.25)
THRESHOLD_ROW(idle_cpus, busy_below, SHARE, 0.5)
THRESHOLD_ROW(idle_cpus, note_below, SHARE, 0.65)
THRESHOLD_ROW(excess_memory, used_below, SHARE, 0.25)
THRESHOLD_ROW(excess_memory, note_below, SHARE, 0.5)
THRESHOLD_ROW(excess_memory, unused_gib, NUMBER, 2)
THRESHOLD_ROW(excess_time, used_below, SHARE, 0.4)
THRESHOLD_ROW(excess_time, unused_minutes, NUMBER, 30)
