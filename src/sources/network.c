/* --network-stats: the counters of the node's network devices, since the job's start. */
#include "timem/sources/source.h"

#include "devices/sysfs.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/tally.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VALUES 8
#define COLUMNS 12
#define READ_BYTES 4096

struct network {
    size_t first_column;
    int fd;
    struct text text;
    bool all_devices;
    bool failed;
    struct tally
        devices; /* with each one's last reading as its data, and a sum of 1 if it is left out */
    uint64_t totals[VALUES];
};

static bool read_table(struct network *network)
{
    struct text *text = &network->text;
    text_truncate(text, 0);
    for (char *end; (end = text_reserve(text, READ_BYTES));) {
        ssize_t size = pread(network->fd, end, READ_BYTES, (off_t)text->length);
        if (size <= 0) {
            return size == 0;
        }
        end[size] = '\0';
        text->length += (size_t)size;
    }
    return false;
}

/* Loopback traffic never leaves the node. That of a bond, a bridge or a VLAN also passes through
 * the devices below it. */
static bool is_left_out(const char *name)
{
    glob_t lower = sysfs_list(sysfs_path("/sys/class/net/%s/lower_*", name).text);
    bool has_lower = lower.gl_pathc > 0;
    globfree(&lower);
    return has_lower || strcmp(name, "lo") == 0;
}

/* Each device has its own counters here, because devices come, go and are reset during a run. */
static void add_device(struct network *network, const char *name, const char *numbers)
{
    uint64_t columns[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++) {
        if (!number_scan_u64(&numbers, &columns[i])) {
            return;
        }
    }
    struct tally_entry *device = network->all_devices ? tally_add(&network->devices, name, 0)
                                                      : tally_find(&network->devices, name);
    if (!device) {
        return;
    }
    bool is_new = !device->data;
    if (is_new) {
        device->data = calloc(VALUES, sizeof(uint64_t));
        device->sum = network->all_devices && is_left_out(name);
    }
    uint64_t *last = device->data;
    for (size_t i = 0; last && !device->sum && i < VALUES; i++) {
        /* Bytes, packets, errors and drops open each half of the line. */
        uint64_t now = columns[i < VALUES / 2 ? i : i + VALUES / 2];
        network->totals[i] += is_new ? 0 : now - (now >= last[i] ? last[i] : 0);
        last[i] = now;
    }
}

static bool update(struct network *network)
{
    if (!read_table(network)) {
        return false;
    }
    char *rest = network->text.data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *colon = strrchr(line, ':');
        if (colon) {
            *colon = '\0';
            add_device(network, line + strspn(line, " "), colon + 1);
        }
    }
    return true;
}

static void network_close(void *state)
{
    struct network *network = state;
    fd_close(&network->fd);
    text_free(&network->text);
    tally_free(&network->devices);
    free(network);
}

static int choose_devices(struct network *network, const struct config *config)
{
    for (const char *at = config->network_interfaces; at && *(at += strspn(at, ",; "));) {
        size_t length = strcspn(at, ",; ");
        tally_add_bytes(&network->devices, at, length, 0);
        at += length;
    }
    network->all_devices = network->devices.count == 0;
    if (!update(network)) {
        return source_refuse(config, "--network-stats: cannot read /proc/net/dev");
    }
    for (size_t i = 0; i < network->devices.count; i++) {
        if (!network->devices.entries[i]->data) {
            return source_refuse(config, "TIMEM_NETWORK_INTERFACE: there is no device '%s'",
                                 network->devices.entries[i]->key);
        }
    }
    return 0;
}

extern const struct source network_source;

static int network_open(struct source_context *context, void **state)
{
    if (!context->config->network_stats) {
        return 0;
    }
    struct network *network = calloc(1, sizeof *network);
    if (!network) {
        return source_refuse(context->config, "--network-stats: %s", strerror(ENOMEM));
    }
    network->fd = open("/proc/net/dev", O_RDONLY | O_CLOEXEC);
    int error = choose_devices(network, context->config);
    error =
        error ? error : source_add_columns(context, &network_source, NULL, &network->first_column);
    if (error) {
        network_close(network);
        return error;
    }
    *state = network;
    return 0;
}

static void network_describe(void *state, cJSON *header)
{
    const struct network *network = state;
    cJSON *part = json_object_at(header, "network");
    json_set(part, "scope", json_text("node"));
    cJSON *names = json_set(part, "interfaces", cJSON_CreateArray());
    for (size_t i = 0; i < network->devices.count; i++) {
        if (!network->devices.entries[i]->sum) {
            json_append(names, json_text(network->devices.entries[i]->key));
        }
    }
}

static void network_sample(void *state, struct sample *sample)
{
    struct network *network = state;
    if (update(network)) {
        memcpy(&sample->values[network->first_column], network->totals, sizeof network->totals);
    } else {
        network->failed = true;
    }
}

static void network_summarize(void *state, cJSON *summary)
{
    const struct network *network = state;
    for (size_t i = 0; network->failed && i < VALUES; i++) {
        summary_set_unavailable(summary, metrics[METRIC_NET_RX_BYTES + i].name,
                                "/proc/net/dev could not be read");
    }
}

static bool needs_hold(const struct config *config)
{
    return config->network_stats;
}

const struct source network_source = {
    .columns = &metrics[METRIC_NET_RX_BYTES],
    .column_count = VALUES,
    .needs_hold = needs_hold,
    .open = network_open,
    .describe = network_describe,
    .sample = network_sample,
    .summarize = network_summarize,
    .close = network_close,
};
