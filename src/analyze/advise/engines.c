#include "engines.h"

#include <inttypes.h>
#include <string.h>

#define RETRIES_MIN 2
#define RETRIES_MAX 6

/* Each retry doubles memory and time, so these many also serve the outliers. */
static int count_retries(const struct forecast *forecast)
{
    int retries = RETRIES_MIN;
    for (size_t i = 0; i < forecast->outlier_count; i++) {
        const struct request *own = &forecast->outliers[i].request;
        while (retries < RETRIES_MAX &&
               (own->memory_bytes >> retries > forecast->request.memory_bytes ||
                own->time_s >> retries > forecast->request.time_s)) {
            retries++;
        }
    }
    return retries;
}

/* A string in single quotes, as Python and Groovy both read it. Those of `special` get a backslash
 * in the string's value. */
static void print_quoted(struct text *out, const char *name, const char *special)
{
    struct text printable = {0};
    text_add_printable(&printable, name);
    text_add(out, "'");
    for (const char *at = text_string(&printable); *at; at++) {
        text_add(out, strchr(special, *at) ? "\\\\" : "");
        text_add(out, strchr("\\'", *at) ? "\\" : "");
        text_add_bytes(out, at, 1);
    }
    text_add(out, "'");
    text_free(&printable);
}

static void print_snakemake(struct text *out, const struct forecast *forecast)
{
    const struct request *request = &forecast->request;
    text_add(out, "timem_request(");
    print_quoted(out, forecast->name, "");
    text_printf(out,
                ", threads=%" PRIu64 ", mem_mb=%" PRIu64 ", minutes=%" PRIu64 ", retries=%d)\n",
                request->node_tasks * request->cpus, request->memory_bytes >> 20,
                request->time_s / 60, count_retries(forecast));
}

/* withName takes a regular expression, which a leading ! negates. */
static void print_nextflow(struct text *out, const struct forecast *forecast)
{
    const struct request *request = &forecast->request;
    text_add(out, "    withName: ");
    print_quoted(out, forecast->name, "\\.[]{}()*+?^$|!");
    text_printf(out,
                " {\n"
                "        cpus = %" PRIu64 "\n"
                "        memory = { %" PRIu64 ".MB * 2 ** (task.attempt - 1) }\n"
                "        time = { %" PRIu64 ".min * 2 ** (task.attempt - 1) }\n"
                "        errorStrategy = 'retry'\n"
                "        maxRetries = %d\n"
                "    }\n",
                request->node_tasks * request->cpus, request->memory_bytes >> 20,
                request->time_s / 60, count_retries(forecast));
}

/* A profile's set-resources takes no expression before Snakemake 8, so it could not grow. */
static const struct engine engines[] = {
    [ENGINE_NEXTFLOW] = {"    //",
                         "// Add this to nextflow.config. Each retry gets twice the memory and "
                         "time.\n"
                         "process {\n",
                         print_nextflow, "}\n"},
    [ENGINE_SNAKEMAKE] = {
        "#",
        "\n# Add this to the end of the Snakefile. Each retry gets twice the memory and time.\n"
        "def timem_request(name, threads, mem_mb, minutes, retries):\n"
        "    if workflow.is_rule(name):\n"
        "        step = workflow.get_rule(name)\n"
        "        step.restart_times = retries\n"
        "        step.resources[\"_cores\"] = threads\n"
        "        step.resources.update({\n"
        "            \"mem_mb\": lambda wildcards, attempt: mem_mb * 2 ** (attempt - 1),\n"
        "            \"runtime\": lambda wildcards, attempt: minutes * 2 ** (attempt - 1)})\n\n",
        print_snakemake, ""}};

const struct engine *engine_get(enum workflow_engine engine)
{
    return engine == ENGINE_NONE ? NULL : &engines[engine];
}
