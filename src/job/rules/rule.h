/* To add a finding: write its check, declare it here, and list it, with its thresholds, in rules.c.
 * A false alarm costs more than a miss, so a check that lacks a fact says nothing. */
#ifndef TIMEM_RULE_H
#define TIMEM_RULE_H

#include "timem/job/findings.h"
#include "timem/model/amount.h"

/* If the fault is there: fills in the text, evidence and remedy, and returns true. It may change
 * the severity. */
typedef bool rule_check(const struct facts *facts, struct finding *finding);

/* Whose facts a check is given. What it says of a job replaces what it said of the ranks; a
 * check that is for jobs alone does so only if it finds the fault. */
enum {
    FOR_LONE_RUN = 1,
    FOR_RANK = 2,
    FOR_JOB = 4,   /* `facts->run` is then NULL */
    FOR_STEPS = 8, /* likewise; several launches, for each of which it is then not shown */
    FOR_EACH_RUN = FOR_LONE_RUN | FOR_RANK,
    FOR_WHOLE = FOR_LONE_RUN | FOR_JOB,
    FOR_ALL = FOR_EACH_RUN | FOR_JOB
};

struct rule {
    const char *id;
    enum severity severity;
    unsigned subjects;
    rule_check *check;
    const char *unless[16]; /* the findings that explain this one, or make it moot */
};

/* Ends with a row of zeros. Findings that are equally grave keep this order. */
extern const struct rule rules[];

/* rules.c says what each means. */
struct thresholds {
    double run_min_ns, long_run_ns, prologue_ns, company_cpus;
    double time_limit_share, clock_skew_ns, launcher_delay_ns;
    double near_limit_share, memory_high_share, memory_high_blind_share, growth_bytes, growth_share,
        growth_library_bytes;
    double throttled_share, throttled_min_ns, oversubscribed_share, oversubscribed_min_ns,
        oversubscribed_times;
    double shared_min_ns, shared_share, shared_times, shared_threads, busy_rank_threads,
        contended_share, imbalance_times, imbalance_busy_share, profile_samples, spin_note_share,
        spin_share;
    double stall_work_cpu_ns, stall_work_ns, stall_min_ns, stall_share, stall_long_ns,
        stall_times_rest, stall_running_ns, idle_share, idle_start_ns, idle_long_ns,
        suspended_min_ns, suspended_share, io_share, io_bytes, io_wakeups_per_s, io_piece_bytes;
    double gpu_start_ns, gpu_slack_note_share, gpu_slack_share, gpu_hollow_share, gpu_slowed_share,
        gpu_capped_share;
    double serial_low, serial_high, idle_cpus_note_share, idle_cpus_share, excess_memory_note_share,
        excess_memory_note_bytes, excess_memory_share, excess_memory_bytes, whole_node_share,
        excess_time_share, excess_time_ns, excess_time_before_share;
};

extern const struct thresholds thresholds;

rule_check check_out_of_memory, check_memory_near_limit, check_memory_throttled,
    check_memory_growth;                              /* memory.c */
rule_check check_outside_signal, check_rank_failed;   /* ending.c */
rule_check check_launcher_only;                       /* launcher.c */
rule_check check_cpu_throttled, check_oversubscribed; /* cpu.c */
rule_check check_shared_cpu, check_ranks_share_cpu, check_ranks_oversubscribed,
    check_contended;                                                              /* placement.c */
rule_check check_imbalance, check_spin_wait;                                      /* balance.c */
rule_check check_stalled, check_idle, check_suspended, check_io_bound;            /* progress.c */
rule_check check_serial, check_idle_cpus, check_excess_memory, check_excess_time; /* grant.c */
rule_check check_gpu_unused, check_gpu_underused, check_gpu_shared, check_gpu_throttled; /* gpu.c */

/* Whether the run shows what its grant was needed for. Where it may be only a part of the story,
 * the finding becomes a note. */
bool rule_can_judge(const struct facts *facts, struct finding *finding);

/* The signal that ended the command or, going by its status, a child of it; otherwise 0. */
int rule_fatal_signal(const struct ending *ending);

bool rule_is_stalled(const struct facts *run);

/* As in "rank 3 on node7", where `word` is "rank". */
void rule_print_rank(struct text *out, const char *word, const struct facts *rank);

/* Rounds down, and stays in range whatever a recording held. */
static inline uint64_t amount_of_real(double value)
{
    return value > 0 ? (uint64_t)(value < 0x1p62 ? value : 0x1p62) : 0;
}

/* Sets one figure of the evidence; null for VALUE_UNKNOWN. */
static inline void finding_note(struct finding *finding, const char *key, uint64_t value)
{
    json_set(finding->evidence, key, json_u64(value));
}

#endif
