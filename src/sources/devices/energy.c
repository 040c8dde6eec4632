/* --energy: what the node used while the job ran. */
#include "meters.h"

#include "timem/sources/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct energy {
    struct poller *poller;
    struct energy_report report;
    size_t column;
    const char *absence; /* why nothing is measured, or NULL */
};

static const struct column column = {.name = COLUMN_NODE_ENERGY,
                                     .help = "Energy that the node used",
                                     .unit = UNIT_MICROJOULES,
                                     .kind = KIND_COUNTER,
                                     .scope = SCOPE_NODE};

static const char *explain_absence(const struct energy *energy)
{
    if (poller_fault(energy->poller)) {
        return "the node's energy meters did not answer";
    }
    if (energy->report.source) {
        return NULL;
    }
    return energy->report.is_forbidden
               ? "only root may read this node's energy meters; an administrator can change that"
               : "this node has no energy meter that timem knows";
}

static void close_source(void *state)
{
    struct energy *energy = state;
    poller_close(energy->poller);
    free(energy);
}

extern const struct source energy_source;

static int open_source(struct source_context *context, void **state)
{
    if (!context->config->energy) {
        return 0;
    }
    struct energy *energy = calloc(1, sizeof *energy);
    if (!energy ||
        !(energy->poller = poller_open(&energy_task, &energy->report, context->is_aligned, 0))) {
        free(energy);
        return source_refuse(context->config, "--energy: %s", strerror(ENOMEM));
    }
    energy->absence = explain_absence(energy);
    if (energy->absence) {
        log_warning("--energy: %s", energy->absence);
    }
    *state = energy;
    return source_add_columns(context, &energy_source, NULL, &energy->column);
}

static void describe(void *state, cJSON *header)
{
    const struct energy *energy = state;
    cJSON *part = json_object_at(header, "energy");
    json_set(part, "source", json_text(energy->report.source));
    json_set(part, "covers", json_text(energy->report.covers));
}

static void take_sample(void *state, struct sample *sample)
{
    struct energy *energy = state;
    if (!energy->absence) {
        poller_refresh(energy->poller);
        sample->values[energy->column] =
            poller_value(energy->poller, &energy->report.energy_uj, column.kind);
    }
}

static void stop(void *state)
{
    struct energy *energy = state;
    if (!energy->absence) {
        poller_finish(energy->poller);
    }
}

static void summarize(void *state, cJSON *summary)
{
    const struct energy *energy = state;
    const struct energy_report *report = &energy->report;
    if (energy->absence) {
        summary_set_unavailable(summary, column.name, energy->absence);
        return;
    }
    bool has_gaps = report->has_gaps || poller_fault(energy->poller);
    poller_summarize(energy->poller, &report->energy_uj, column.name,
                     has_gaps ? "an energy meter could not be read all the time" : NULL, summary);
    if (report->may_have_wrapped) {
        summary_set_lower_bound(
            summary, column.name,
            "timem was stopped for so long that an energy counter may have wrapped round");
    } else if (report->is_from_power) {
        summary_set_estimate(summary, column.name, "it is estimated from power readings");
    }
}

static bool needs_hold(const struct config *config)
{
    return config->energy;
}

const struct source energy_source = {
    .columns = &column,
    .column_count = 1,
    .needs_hold = needs_hold,
    .open = open_source,
    .describe = describe,
    .sample = take_sample,
    .stop = stop,
    .summarize = summarize,
    .close = close_source,
};
