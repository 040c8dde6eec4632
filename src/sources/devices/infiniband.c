/* --network-stats: the node's InfiniBand and Omni-Path ports, whose RDMA traffic /proc/net/dev
 * lacks. A reading may ask the card's firmware, so a poller takes it. */
#include "poller.h"
#include "sysfs.h"
#include "timem/model/amount.h"
#include "timem/sources/source.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define PORTS "/sys/class/infiniband/*/ports/*"
#define PORTS_MAX 32
#define BYTES_PER_WORD 4

#define COLUMN(its_name, its_help)                                                                 \
    {                                                                                              \
        .name = (its_name), .help = (its_help), .unit = UNIT_BYTES, .kind = KIND_COUNTER,          \
        .scope = SCOPE_NODE                                                                        \
    }

static const struct column columns[] = {
    COLUMN("infiniband_receive_bytes", "Bytes that the node's InfiniBand ports received"),
    COLUMN("infiniband_transmit_bytes", "Bytes that they sent"),
};
#define WAYS ARRAY_LENGTH(columns)

/* Older Mellanox drivers keep the 64-bit counters in a folder of their own. */
static const char *const files[WAYS][2] = {
    {"counters_ext/port_rcv_data_64", "counters/port_rcv_data"},
    {"counters_ext/port_xmit_data_64", "counters/port_xmit_data"}};

struct report {
    struct polled bytes[WAYS];
    bool has_gaps;
    size_t port_count;
    struct {
        char folder[160];
        uint64_t words[WAYS];
    } ports[PORTS_MAX];
};

struct infiniband {
    struct poller *poller;
    struct report report;
    size_t first_column;
};

/* A counter of 32 bits sticks at its maximum, and a port without counters says "N/A". */
static uint64_t read_words(const char *port, size_t way)
{
    uint64_t words = sysfs_read_number(port, files[way][0]);
    words = words == VALUE_UNKNOWN ? sysfs_read_number(port, files[way][1]) : words;
    return words == UINT32_MAX ? VALUE_UNKNOWN : words;
}

static bool find_ports(void *state)
{
    struct report *report = state;
    glob_t found = sysfs_list(sysfs_path(PORTS).text);
    for (size_t i = 0; i < found.gl_pathc && report->port_count < PORTS_MAX; i++) {
        const char *folder = found.gl_pathv[i];
        if (strlen(folder) < sizeof report->ports->folder &&
            (sysfs_read_number(folder, files[0][0]) != VALUE_UNKNOWN ||
             sysfs_read_number(folder, files[0][1]) != VALUE_UNKNOWN)) {
            stpcpy(report->ports[report->port_count++].folder, folder);
        }
    }
    globfree(&found);
    return report->port_count > 0;
}

static void poll_ports(void *state, const struct poll *poll)
{
    struct report *report = state;
    for (size_t way = 0; way < WAYS; way++) {
        uint64_t words = VALUE_UNKNOWN;
        for (size_t i = 0; i < report->port_count; i++) {
            uint64_t now = read_words(report->ports[i].folder, way);
            uint64_t before = poll->elapsed_ns ? report->ports[i].words[way] : now;
            bool is_good = now != VALUE_UNKNOWN && now >= before;
            words = is_good ? amount_sum(words, now - before) : words;
            report->has_gaps |= !is_good;
            report->ports[i].words[way] = now;
        }
        polled_add(&report->bytes[way], words == VALUE_UNKNOWN ? words : words * BYTES_PER_WORD,
                   poll);
    }
}

static void close_source(void *state)
{
    poller_close(((struct infiniband *)state)->poller);
    free(state);
}

extern const struct source infiniband_source;

static int open_source(struct source_context *context, void **state)
{
    static const struct poller_task task = {"timem-ib", sizeof(struct report), find_ports,
                                            poll_ports};
    if (!context->config->network_stats) {
        return 0;
    }
    glob_t found = sysfs_list(sysfs_path(PORTS).text);
    bool has_ports = found.gl_pathc > 0;
    globfree(&found);
    if (!has_ports) {
        return 0;
    }
    struct infiniband *infiniband = calloc(1, sizeof *infiniband);
    for (size_t way = 0; infiniband && way < WAYS; way++) {
        polled_init(&infiniband->report.bytes[way]);
    }
    if (!infiniband || !(infiniband->poller = poller_open(&task, &infiniband->report,
                                                          context->is_aligned, context->pid))) {
        free(infiniband);
        return source_refuse(context->config, "--network-stats: %s", strerror(ENOMEM));
    }
    if (poller_fault(infiniband->poller)) {
        log_warning("--network-stats: the InfiniBand driver %s", poller_fault(infiniband->poller));
    }
    if (poller_fault(infiniband->poller) || infiniband->report.port_count == 0) {
        close_source(infiniband);
        return 0;
    }
    *state = infiniband;
    return source_add_columns(context, &infiniband_source, NULL, &infiniband->first_column);
}

static void take_sample(void *state, struct sample *sample)
{
    struct infiniband *infiniband = state;
    poller_refresh(infiniband->poller);
    for (size_t way = 0; way < WAYS; way++) {
        sample->values[infiniband->first_column + way] =
            poller_value(infiniband->poller, &infiniband->report.bytes[way], KIND_COUNTER);
    }
}

static void stop(void *state)
{
    poller_finish(((struct infiniband *)state)->poller);
}

static void summarize(void *state, cJSON *summary)
{
    static const char gap[] = "a port's counter was full, was reset or could not be read";
    const struct infiniband *infiniband = state;
    bool has_gaps = infiniband->report.has_gaps || poller_fault(infiniband->poller);
    for (size_t way = 0; way < WAYS; way++) {
        const struct polled *bytes = &infiniband->report.bytes[way];
        poller_summarize(infiniband->poller, bytes, columns[way].name, has_gaps ? gap : NULL,
                         summary);
        if (has_gaps && bytes->highest != VALUE_UNKNOWN) {
            summary_set_lower_bound(summary, columns[way].name, gap);
        }
    }
}

const struct source infiniband_source = {
    .columns = columns,
    .column_count = WAYS,
    .open = open_source,
    .sample = take_sample,
    .stop = stop,
    .summarize = summarize,
    .close = close_source,
};
