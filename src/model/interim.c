#include "timem/model/interim.h"

#include "timem/base/clock.h"

#include <string.h>

#define FIRST_EVENT_NS (100 * NS_PER_MS)

/* A value that swings must not fill the file: urgent events are limited to so many at first, and
 * one more in each such interval. */
#define URGENT_EVENTS 400
#define URGENT_INTERVAL_NS (240 * NS_PER_S)

static bool is_due(const struct interim *interim, const struct sample *sample,
                   const struct summary_part *part)
{
    uint64_t t_ns = sample->values[METRIC_T_NS];
    bool is_exit = sample->trigger == TRIGGER_EXIT;
    bool has_waited = is_exit || t_ns - interim->t_ns >= u64_max(NS_PER_S, t_ns / 4);
    /* A command that ends at once must not pay for these events. */
    if (interim->events == 0 && (is_exit || t_ns < FIRST_EVENT_NS)) {
        return false;
    }
    if (!has_waited && interim->events >= URGENT_EVENTS + t_ns / URGENT_INTERVAL_NS) {
        return false;
    }
    for (size_t i = 0; i < part->count; i++) {
        /* VALUE_UNKNOWN plus one is 0, so it differs little from a small value. */
        uint64_t now = part->values[i] + 1;
        uint64_t before = interim->values[i] + 1;
        uint64_t change = u64_max(now, before) - u64_min(now, before);
        if (change > (has_waited ? 0 : u64_max(part->noise, before / 32))) {
            return true;
        }
    }
    return false;
}

static void send_if_due(struct interim *interim, struct channel *channel,
                        const struct sample *sample, const struct summary_part *part)
{
    if (!channel || !is_due(interim, sample, part)) {
        return;
    }
    struct event_value values[] = {
        {.text = part->path},
        {.text = part->name},
        {.names = part->keys, .numbers = part->values, .count = part->count}};
    interim->t_ns = sample->values[METRIC_T_NS];
    interim->events++;
    memcpy(interim->values, part->values, part->count * sizeof *part->values);
    channel_send_event(channel, &(struct event){&interim_event, interim->t_ns, values});
}

cJSON *summary_object_at(cJSON *summary, const char *path)
{
    static const char usage[] = "usage.";
    if (strncmp(path, usage, strlen(usage)) == 0) {
        return json_object_at(json_object_at(summary, "usage"), path + strlen(usage));
    }
    bool is_known = !strcmp(path, "usage") || !strcmp(path, "cgroup") || !strcmp(path, "pss");
    return is_known ? json_object_at(summary, path) : NULL;
}

static void set_members(cJSON *summary, const struct summary_part *part)
{
    cJSON *object = summary_object_at(summary, part->path);
    if (part->name) {
        json_set(object, "name", json_text(part->name));
    }
    for (size_t i = 0; i < part->count; i++) {
        json_set(object, part->keys[i], json_u64(part->values[i]));
    }
}

void summary_part_put(const struct summary_part *part, const struct part_outlet *outlet,
                      struct interim *sent)
{
    if (outlet->summary) {
        set_members(outlet->summary, part);
    } else {
        send_if_due(sent, outlet->channel, outlet->sample, part);
    }
}
