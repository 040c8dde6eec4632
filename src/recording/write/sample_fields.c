#include "sample_fields.h"

#include <string.h>

void sample_fields_add(cJSON *object, const struct layout *layout)
{
    json_set(object, "seq", form_blank(BLANK_SEQ));
    json_set(object, "unix_ns", form_blank(BLANK_UNIX_NS));
    json_set(object, "trigger", form_blank(BLANK_TRIGGER));
    json_set(object, "period_ns", form_blank(BLANK_PERIOD_NS));
    json_set(object, "missed", form_blank(BLANK_MISSED));
    for (size_t id = 0; id < METRIC_COUNT; id++) {
        if (layout->has[id]) {
            json_set(object, metrics[id].name, form_blank(BLANK_METRICS + id));
        }
    }
    for (size_t i = 0; i < layout->counter_count; i++) {
        json_set(json_object_at(object, "counters"), layout->counter_names[i],
                 form_blank(BLANK_COUNTERS + i));
    }
}

void sample_fields_set(struct form *form, const struct layout *layout, const struct sample *sample)
{
    char trigger[16] = "\"";
    char *end = stpcpy(stpcpy(trigger + 1, trigger_name(sample->trigger)), "\"");
    form_set(form, BLANK_TRIGGER, trigger, (size_t)(end - trigger));
    form_set_u64(form, BLANK_SEQ, sample->seq);
    form_set_u64(form, BLANK_UNIX_NS, sample->unix_ns);
    form_set_u64(form, BLANK_PERIOD_NS, sample->period_ns);
    form_set_u64(form, BLANK_MISSED, sample->missed);
    for (size_t id = 0; id < METRIC_COUNT; id++) {
        if (layout->has[id]) {
            form_set_u64(form, BLANK_METRICS + id, sample->values[id]);
        }
    }
    for (size_t i = 0; i < layout->counter_count; i++) {
        form_set_u64(form, BLANK_COUNTERS + i, sample->counters[i]);
    }
}
