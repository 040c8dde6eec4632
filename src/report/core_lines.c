/* A line for each set of -e. */
#include "parts.h"

#include "timem/job/core_use.h"
#include "timem/report/figures.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Below this many for each instruction, floating-point operations are not the job's work. */
#define FLOP_SHARE_MIN 0.001

/* With more CPU time than this for each second, some threads may have spun waiting for others. */
#define PARALLEL_CPUS_MIN 1.1

static void add_share(struct document *document, const struct core_use *use, double share,
                      enum set_column part, enum set_column whole, const char *lead,
                      const char *after)
{
    struct human shown;
    bool is_exact =
        quality_worse(use->quality[part], use->quality[whole]).certainty == CERTAINTY_EXACT;
    if (!isnan(share)) {
        snprintf(shown.text, sizeof shown.text, "%.0f%%", 100 * share);
        document_figure(document, lead, is_exact ? "" : "~", shown);
        document_say(document, "%s", after);
    }
}

static void add_arithmetic(struct document *document, const struct core_use *use)
{
    double flop = use->totals[SET_FLOP];
    document_add(document, BLOCK_LINE, "Maths");
    if (flop >= 0) {
        struct human rate = human_count(flop / use->seconds);
        document_figure(document, "", quality_sign(use->quality[SET_FLOP]), rate);
        document_say(document, "%sFLOP/s", strchr(rate.text, ' ') ? "" : " ");
    }
    const double *scaled = use->scaled;
    double arithmetic = flop >= 0 ? scaled[SET_FLOP] : scaled[SET_SCALAR] + scaled[SET_VECTOR];
    if (!(arithmetic < FLOP_SHARE_MIN * scaled[SET_INSTRUCTIONS])) {
        add_share(document, use, core_use_vector_share(use), SET_VECTOR, SET_SCALAR, "",
                  " in vector instructions");
    }
}

/* Counters cannot tell a loop that waits from one that computes, so no work is called useful. */
static void add_slots(struct document *document, const struct core_use *use, bool spins)
{
    static const char *const names[] = {" work", " front end", " back end", " wrong guesses"};
    document_add(document, BLOCK_LINE, "Slots");
    for (enum set_column part = SET_WORK_SLOTS; part <= SET_WRONG_GUESS_SLOTS; part++) {
        add_share(document, use, core_use_share(use, part, SET_SLOTS), part, SET_SLOTS, "",
                  part == SET_WORK_SLOTS && spins ? " work or spinning"
                                                  : names[part - SET_WORK_SLOTS]);
    }
}

static void add_memory(struct document *document, const struct core_use *use)
{
    document_add(document, BLOCK_LINE, "RAM");
    add_share(document, use, core_use_share(use, SET_MEMORY_STALLS, SET_CYCLES), SET_MEMORY_STALLS,
              SET_CYCLES,
              core_use_waits_for_caches(use) ? "the CPU waited for its caches in "
                                             : "the CPU waited for memory in ",
              " of cycles");
    if (use->totals[SET_TRAFFIC] >= 0) {
        /* An estimate's sign would hide that most CPUs count only reads. */
        enum certainty certainty = use->quality[SET_TRAFFIC].certainty;
        document_figure(document, certainty == CERTAINTY_EXACT ? "" : "at least ",
                        certainty == CERTAINTY_ESTIMATE ? "~" : "",
                        human_bytes(use->totals[SET_TRAFFIC] / use->seconds));
        document_say(document, "/s");
    } else if (use->totals[SET_CACHE_MISSES] >= 0) {
        document_figure(document, "", quality_sign(use->quality[SET_CACHE_MISSES]),
                        human_count(use->totals[SET_CACHE_MISSES]));
        document_say(document, " misses");
    }
}

static bool may_spin(const struct job *job)
{
    const struct facts *facts = &job->facts;
    return !job_is_lone_run(job) || facts->is_rank || facts->work.mpi_ns > 0 ||
           facts->work.openmp_ns > 0 ||
           (double)facts->cpu_ns > PARALLEL_CPUS_MIN * (double)facts->needs.wall_ns;
}

void report_add_core_lines(struct document *document, const struct job *job)
{
    struct core_use use = core_use_of(&job->view, &job->view.totals);
    if (use.totals[SET_CYCLES] >= 0 && use.seconds > 0) {
        add_arithmetic(document, &use);
        add_slots(document, &use, may_spin(job));
        add_memory(document, &use);
    }
}
