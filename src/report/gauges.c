/* A job's main figures, each against what was granted. */
#include "parts.h"

#include "timem/report/figures.h"

#include <math.h>
#include <stdio.h>

static struct block *add_gauge(struct document *document, const char *label, struct use use)
{
    struct block *gauge = document_add(document, BLOCK_GAUGE, label);
    gauge->fraction = use_fraction(use);
    return gauge;
}

static void add_cpus(struct document *document, const struct job_row *row, double recorded_ns)
{
    double busy = (double)row->cpu_ns / recorded_ns;
    double granted = row->efficiency.cpu.granted / recorded_ns;
    struct block *gauge = add_gauge(document, "CPUs busy, on average", row->efficiency.cpu);
    gauge->mark = quality_sign(row->cpu_quality);
    snprintf(gauge->value.text, sizeof gauge->value.text, "%.*f", busy < 10 ? 2 : 1, busy);
    if (isnan(gauge->fraction)) {
        return;
    }
    bool is_whole = fabs(granted - (double)(uint64_t)(granted + 0.5)) < 0.005;
    document_say(document, "%.*f CPU%s", is_whole ? 0 : 2, granted,
                 fabs(granted - 1) < 0.005 ? "" : "s");
}

/* The figure that the request rests on. It differs from the peak of RSS, as by counting shared
 * pages once and by adding page tables. */
static void add_memory(struct document *document, const struct job *job)
{
    const struct needs *needs = &job->facts.needs;
    struct use use = job->row.efficiency.memory;
    struct block *gauge =
        add_gauge(document,
                  job->node_count > 1                      ? "Memory needed, fullest node"
                  : job->node_count == 0 && job->count > 1 ? "Memory needed, largest rank"
                                                           : "Memory needed",
                  use);
    gauge->mark = needs->memory_low_bytes < needs->memory_high_bytes / 10 * 9 ? "<=" : "";
    gauge->value = human_bytes((double)needs->memory_high_bytes);
    document_say(document, "%s", human_bytes(use.granted).text);
}

void report_add_gauges(struct document *document, const struct job *job)
{
    const struct efficiency *efficiency = &job->row.efficiency;
    const char *share = efficiency->is_share ? " (this rank's share)" : "";
    double wall_ns = (double)job->facts.needs.wall_ns;
    double recorded_ns = efficiency->recorded_ns > 0 ? (double)efficiency->recorded_ns
                                                     : figure_real(job->row.wall_ns);
    if (recorded_ns > 0 && job->row.cpu_ns != VALUE_UNKNOWN) {
        add_cpus(document, &job->row, recorded_ns);
        document_say(document, "%s", efficiency->memory.granted > 0 ? "" : share);
    }
    if (job->facts.needs.memory_high_bytes > 0) {
        add_memory(document, job);
        document_say(document, "%s", share);
    }
    if (efficiency->gpu.granted > 0) {
        double gpus = efficiency->gpu.granted / recorded_ns;
        struct block *gauge = add_gauge(document, "GPUs busy, on average", efficiency->gpu);
        snprintf(gauge->value.text, sizeof gauge->value.text, "%.2f", gauge->fraction * gpus);
        document_say(document, "%.0f GPU%s", gpus, gpus < 1.5 ? "" : "s");
    }
    if (wall_ns > 0) {
        const char *label = job->row.attempt_count > 1 ? "Time, longest attempt" : "Time";
        add_gauge(document, label, efficiency->time)->value = human_duration(wall_ns);
        document_say(document, "the time limit of %s",
                     human_duration(efficiency->time.granted).text);
    }
}
