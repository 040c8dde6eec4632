/* The codes are raw, since libpfm4 4.13 lacks the newer CPUs and encodes Intel's topdown events
 * wrongly. tests/cli/sources/test_set_codes.py compares them with other projects' tables. */
#include "cpu_table.h"

#include "timem/base/cpuinfo.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

/* Ends a pattern that holds only where a core runs two threads. */
#define WITH_SMT "+SMT"

/* clang-format off */
static const struct raw_event intel[] = {
    {"fp_arith_inst_retired.scalar", 0x03c7},
    {"fp_arith_inst_retired.128b_packed_double", 0x04c7},
    {"fp_arith_inst_retired.4_flops", 0x18c7},
    {"fp_arith_inst_retired.8_flops", 0x60c7},
    {"fp_arith_inst_retired.512b_packed_single", 0x80c7},
    {"idq_uops_not_delivered.core", 0x019c},
    {"uops_issued.any", 0x010e},
    {"uops_retired.slots", 0x02c2},
    {"int_misc.recovery_cycles", 0x010d},
    {"cpu_clk_unhalted.ref_xclk", 0x013c},
    {"cpu_clk_unhalted.one_thread_active", 0x023c},
    {"topdown.slots_p", 0x01a4},
    {"topdown.backend_bound_slots", 0x02a4},
    {"topdown.bad_spec_slots", 0x04a4},
    {"cycle_activity.stalls_l3_miss", 0x060006a3},
    {"memory_activity.stalls_l3_miss", 0x09000947},
    {"longest_lat_cache.miss", 0x412e},
    {0}};

static const struct raw_event amd[] = {
    {"fp_ret_sse_avx_ops.all", 0x0f03},
    {"fp_ops_retired_by_type.scalar_add", 0x010a},
    {"fp_ops_retired_by_type.scalar_sub", 0x020a},
    {"fp_ops_retired_by_type.scalar_mul", 0x030a},
    {"fp_ops_retired_by_type.scalar_mac", 0x040a},
    {"fp_ops_retired_by_type.vector_add", 0x100a},
    {"fp_ops_retired_by_type.vector_sub", 0x200a},
    {"fp_ops_retired_by_type.vector_mul", 0x300a},
    {"fp_ops_retired_by_type.vector_mac", 0x400a},
    {"de_no_dispatch_per_slot.no_ops_from_frontend", 0x1000001a0},
    {"de_no_dispatch_per_slot.backend_stalls", 0x100001ea0},
    {"de_no_dispatch_per_slot.smt_contention", 0x1000060a0},
    {"de_src_op_disp.all", 0x07aa},
    {"ex_ret_ops", 0x00c1},
    {"ex_no_retire.load_not_complete", 0xa2d6},
    {"ls_refills_from_sys.dram", 0x4843},
    {"ls_hw_pf_dc_fill.dram", 0x485a},
    {"ls_any_fills_from_sys.dram_io_all", 0x4844},
    {"l2_fill_rsp_src.dram_io", 0x100004865},
    {0}};

static const struct raw_event arm[] = {
    {"fp_fixed_ops_spec", 0x80c1},
    {"fp_scale_ops_spec", 0x80c0},
    {"vfp_spec", 0x75},
    {"ase_spec", 0x74},
    {"sve_inst_retired", 0x8002},
    {"sve_inst_spec", 0x8006},
    {"stall_frontend", 0x23},
    {"stall_backend", 0x24},
    {"stall_slot", 0x3f},
    {"stall_slot_frontend", 0x3e},
    {"stall_slot_backend", 0x3d},
    {"op_spec", 0x3b},
    {"op_retired", 0x3a},
    {"br_mis_pred", 0x10},
    {"stall_backend_mem", 0x4005},
    {"ll_cache_miss_rd", 0x37},
    {"l2d_cache_refill", 0x17},
    {"l2d_cache_wb", 0x18},
    {"l2d_swap_dm", 0x325},
    {"l2d_cache_mibmch_prf", 0x326},
    {"ld_comp_wait_l2_miss", 0x180},
    {0}};

#define CYCLES "PAPI_TOT_CYC"
#define ROUGHLY(formula, reason) {formula, CERTAINTY_ESTIMATE, reason}
#define EXACTLY(its_formula) {.formula = (its_formula)}
#define READS(misses) \
    [SET_CACHE_MISSES] = EXACTLY(misses), \
    [SET_TRAFFIC] = {"64 * (" misses ")", CERTAINTY_LOWER_BOUND, \
                     "only reads are counted, and not every prefetch"}

#define FP "fp_arith_inst_retired."
#define INTEL(memory_stalls) \
    [SET_FLOP] = EXACTLY(FP "scalar + 2 * " FP "128b_packed_double + 4 * " FP "4_flops + 8 * " FP \
                         "8_flops + 16 * " FP "512b_packed_single"), \
    [SET_SCALAR] = EXACTLY(FP "scalar"), \
    [SET_VECTOR] = EXACTLY(FP "128b_packed_double + " FP "4_flops + " FP "8_flops + " FP \
                           "512b_packed_single"), \
    [SET_WORK_SLOTS] = EXACTLY("uops_retired.slots"), \
    [SET_FRONT_END_SLOTS] = EXACTLY("idq_uops_not_delivered.core"), \
    [SET_MEMORY_STALLS] = EXACTLY(memory_stalls ".stalls_l3_miss"), \
    READS("longest_lat_cache.miss")
#define SKYLAKE(HOW, slots) \
    INTEL("cycle_activity"), \
    [SET_SLOTS] = HOW(slots), \
    [SET_BACK_END_SLOTS] = HOW(slots " - idq_uops_not_delivered.core - uops_issued.any - " \
                               "4 * int_misc.recovery_cycles"), \
    [SET_WRONG_GUESS_SLOTS] = HOW("uops_issued.any - uops_retired.slots + " \
                                  "4 * int_misc.recovery_cycles")
#define BY_HALVES(formula) ROUGHLY(formula, "two threads on a core are given half its slots each")
#define INTEL_TOPDOWN \
    [SET_SLOTS] = EXACTLY("topdown.slots_p"), \
    [SET_BACK_END_SLOTS] = EXACTLY("topdown.backend_bound_slots")

#define CACHES_TOO "waits for a cache are included"

/* The masks are numbers, not bits, and the one for all types includes moves and shuffles, of which
 * scalar code has many on whole registers. */
#define TYPE "fp_ops_retired_by_type."
#define ZEN_ARITHMETIC(kind) \
    ROUGHLY(TYPE kind "_add + " TYPE kind "_sub + " TYPE kind "_mul + " TYPE kind "_mac", \
            "divisions and square roots are left out")
#define ZEN_FLOP [SET_FLOP] = EXACTLY("fp_ret_sse_avx_ops.all")
#define ZEN_SINCE_4(width) \
    ZEN_FLOP, \
    [SET_SCALAR] = ZEN_ARITHMETIC("scalar"), \
    [SET_VECTOR] = ZEN_ARITHMETIC("vector"), \
    [SET_SLOTS] = EXACTLY(width " * " CYCLES " - de_no_dispatch_per_slot.smt_contention"), \
    [SET_WORK_SLOTS] = EXACTLY("ex_ret_ops"), \
    [SET_FRONT_END_SLOTS] = EXACTLY("de_no_dispatch_per_slot.no_ops_from_frontend"), \
    [SET_BACK_END_SLOTS] = EXACTLY("de_no_dispatch_per_slot.backend_stalls"), \
    [SET_WRONG_GUESS_SLOTS] = EXACTLY("de_src_op_disp.all - ex_ret_ops"), \
    [SET_MEMORY_STALLS] = ROUGHLY("ex_no_retire.load_not_complete", CACHES_TOO)

#define ARM_GUESSES "work that a wrong guess threw away is included"
#define ARM_VECTORS(vector) \
    [SET_SCALAR] = ROUGHLY("vfp_spec", ARM_GUESSES), \
    [SET_VECTOR] = ROUGHLY(vector, "other vector instructions count as arithmetic")
/* `width` is that of SVE's registers, in units of 128 bits. */
#define ARM_FLOP(width) \
    [SET_FLOP] = ROUGHLY("fp_fixed_ops_spec + " width " * fp_scale_ops_spec", ARM_GUESSES)
#define ARM_STALLED_CYCLES \
    [SET_SLOTS] = EXACTLY(CYCLES), \
    [SET_FRONT_END_SLOTS] = EXACTLY("stall_frontend"), \
    [SET_BACK_END_SLOTS] = EXACTLY("stall_backend")
#define ARM_LAST_CACHE "the firmware decides which cache is counted as the last"
#define NEOVERSE_READS \
    [SET_CACHE_MISSES] = ROUGHLY("ll_cache_miss_rd", ARM_LAST_CACHE), \
    [SET_TRAFFIC] = ROUGHLY("64 * ll_cache_miss_rd", "only reads are counted, and " ARM_LAST_CACHE)
#define ARM_SPLIT "slots are split by the share of operations that were kept"
/* `unstalled` is the slots in each cycle, from which stall_slot is taken. */
#define NEOVERSE(width, unstalled, front_end, back_end) \
    ARM_VECTORS("ase_spec + sve_inst_spec"), \
    [SET_SLOTS] = EXACTLY(width " * " CYCLES), \
    [SET_WORK_SLOTS] = ROUGHLY("(" unstalled " * " CYCLES " - stall_slot) * op_retired / op_spec", \
                               ARM_SPLIT), \
    [SET_WRONG_GUESS_SLOTS] = ROUGHLY("(" unstalled " * " CYCLES " - stall_slot) * (op_spec - " \
                                      "op_retired) / op_spec + 4 * " width " * br_mis_pred", \
                                      ARM_SPLIT), \
    [SET_FRONT_END_SLOTS] = EXACTLY("stall_slot_frontend - " front_end), \
    [SET_BACK_END_SLOTS] = EXACTLY("stall_slot_backend" back_end), \
    [SET_MEMORY_STALLS] = ROUGHLY("stall_backend_mem", CACHES_TOO), \
    NEOVERSE_READS

#define BY_PAPI "it is PAPI's definition, which timem has not checked for this CPU"

const struct cpu_row cpu_rows[] = {
    /* A thread has two slots in each cycle, and two more while the core's other thread rests. */
    {"Intel Skylake, Cascade Lake, with SMT", "GenuineIntel-06-55" WITH_SMT, intel, 64, {
        SKYLAKE(BY_HALVES, "2 * " CYCLES " * (1 + cpu_clk_unhalted.one_thread_active / "
                           "cpu_clk_unhalted.ref_xclk)")}},
    {"Intel Skylake, Cascade Lake", "GenuineIntel-06-55", intel, 64, {
        SKYLAKE(EXACTLY, "4 * " CYCLES)}},
    {"Intel Ice Lake", "GenuineIntel-06-6[AC]", intel, 64, {
        INTEL("cycle_activity"), INTEL_TOPDOWN,
        [SET_WRONG_GUESS_SLOTS] = EXACTLY("topdown.slots_p - uops_retired.slots - "
                                          "idq_uops_not_delivered.core - topdown.backend_bound_slots")}},
    {"Intel Sapphire, Emerald, Granite Rapids",
     "GenuineIntel-06-[8C]F GenuineIntel-06-A[DE]", intel, 64, {
        INTEL("memory_activity"), INTEL_TOPDOWN,
        [SET_WRONG_GUESS_SLOTS] = EXACTLY("topdown.bad_spec_slots")}},

    {"AMD Zen 2", "AuthenticAMD-17-[3-9A-F]?", amd, 48, {
        ZEN_FLOP, READS("ls_refills_from_sys.dram + ls_hw_pf_dc_fill.dram")}},
    {"AMD Zen 3", "AuthenticAMD-19-[0245]?", amd, 48, {
        ZEN_FLOP, READS("ls_any_fills_from_sys.dram_io_all")}},
    {"AMD Zen 4", "AuthenticAMD-19-??", amd, 48, {
        ZEN_SINCE_4("6"), READS("ls_any_fills_from_sys.dram_io_all")}},
    {"AMD Zen 5", "AuthenticAMD-1A-[012467]?", amd, 160, {
        ZEN_SINCE_4("8"), READS("l2_fill_rsp_src.dram_io")}},

    {"Arm Neoverse N1", "Arm-41-D0C-*", arm, 0, {
        ARM_VECTORS("ase_spec"), ARM_STALLED_CYCLES, NEOVERSE_READS}},
    {"Arm Neoverse V1", "Arm-41-D40-*", arm, 128, {
        ARM_FLOP("2"), NEOVERSE("8", "8", "32 * br_mis_pred", "")}},
    /* These revisions count one stalled slot too many in each cycle, at the front end. */
    {"Arm Neoverse N2 before r0p3", "Arm-41-D49-r0p[012]", arm, 64, {
        ARM_FLOP("1"), NEOVERSE("5", "6", CYCLES " - 5 * br_mis_pred", " - 15 * br_mis_pred")}},
    {"Arm Neoverse N2", "Arm-41-D49-*", arm, 64, {
        ARM_FLOP("1"), NEOVERSE("5", "5", "5 * br_mis_pred", " - 15 * br_mis_pred")}},
    {"Arm Neoverse V2", "Arm-41-D4F-*", arm, 128, {
        ARM_FLOP("1"), NEOVERSE("8", "8", "8 * br_mis_pred", " - 24 * br_mis_pred")}},
    {"Fujitsu A64FX", "Arm-46-001-*", arm, 128, {
        ARM_FLOP("4"), ARM_VECTORS("ase_spec + sve_inst_retired"), ARM_STALLED_CYCLES,
        [SET_MEMORY_STALLS] = EXACTLY("ld_comp_wait_l2_miss"),
        [SET_CACHE_MISSES] = EXACTLY("l2d_cache_refill - l2d_swap_dm - l2d_cache_mibmch_prf"),
        [SET_TRAFFIC] = EXACTLY("256 * (l2d_cache_refill - l2d_swap_dm - l2d_cache_mibmch_prf + "
                                "l2d_cache_wb)")}},

    {"Any other CPU, where PAPI has the preset", "*", NULL, 256, {
        [SET_FLOP] = ROUGHLY("PAPI_FP_OPS", BY_PAPI),
        [SET_MEMORY_STALLS] = ROUGHLY("PAPI_MEM_SCY", BY_PAPI),
        [SET_CACHE_MISSES] = ROUGHLY("PAPI_L3_TCM", BY_PAPI)}},
};
/* clang-format on */
const size_t cpu_row_count = ARRAY_LENGTH(cpu_rows);

static bool matches(const char *patterns, const char *id)
{
    char pattern[64];
    for (int length; sscanf(patterns, "%63s%n", pattern, &length) == 1; patterns += length) {
        if (fnmatch(pattern, id, 0) == 0) {
            return true;
        }
    }
    return false;
}

const struct cpu_row *cpu_row_of_this_machine(void)
{
    struct cpuinfo cpuinfo = cpuinfo_read();
    struct cpu_name id = cpuinfo_id(cpuinfo.text);
    char full_id[sizeof id.text + sizeof WITH_SMT];
    snprintf(full_id, sizeof full_id, "%s%s", id.text, cpuinfo_has_smt() ? WITH_SMT : "");
    const struct cpu_row *row = cpu_rows;
    while (!matches(row->ids, id.text) && !matches(row->ids, full_id)) {
        row++;
    }
    return row;
}

struct recipe cpu_row_recipe(const struct cpu_row *row, enum set_column column)
{
    return column == SET_CYCLES         ? (struct recipe){.formula = CYCLES}
           : column == SET_INSTRUCTIONS ? (struct recipe){.formula = "PAPI_TOT_INS"}
                                        : row->recipes[column];
}

const struct raw_event *cpu_row_event(const struct cpu_row *row, const char *name)
{
    for (const struct raw_event *event = row->events; event && event->name; event++) {
        if (strcmp(event->name, name) == 0) {
            return event;
        }
    }
    return NULL;
}
