#include "timem/model/quality.h"

static const char *find_reason(const cJSON *summary, const char *list, const char *name)
{
    const cJSON *item = json_get(json_get(json_get(summary, "quality"), list), name);
    return !item ? NULL : cJSON_IsString(item) ? item->valuestring : "no reason was recorded";
}

struct quality quality_decode(const cJSON *summary, const char *name, bool is_known)
{
    const char *gaps = find_reason(summary, "unavailable", name);
    if (!is_known) {
        return (struct quality){CERTAINTY_UNKNOWN, gaps ? gaps : "it was not recorded", gaps};
    }
    const char *reason = find_reason(summary, "estimates", name);
    if (reason) {
        return (struct quality){CERTAINTY_ESTIMATE, reason, gaps};
    }
    reason = find_reason(summary, "lower_bounds", name);
    return (struct quality){reason ? CERTAINTY_LOWER_BOUND : CERTAINTY_EXACT, reason, gaps};
}

struct quality quality_worse(struct quality a, struct quality b)
{
    return b.certainty > a.certainty ? b : a;
}

const char *quality_sign(struct quality quality)
{
    static const char *const signs[] = {"", ">=", "~", ""};
    return signs[quality.certainty];
}

const char *certainty_name(enum certainty certainty)
{
    static const char *const names[] = {"exact", "lower bound", "estimate", "unknown"};
    return names[certainty];
}

cJSON *quality_create(struct quality quality)
{
    cJSON *object = cJSON_CreateObject();
    json_set(object, "certainty", json_text(certainty_name(quality.certainty)));
    json_set(object, "reason", json_text(quality.reason));
    return object;
}
