#include "sample_fields.h"

#include "timem/model/records.h"

#include <string.h>

void sample_fields_add(cJSON *object, const struct layout *layout)
{
    json_set(object, "seq", form_blank(BLANK_SEQ));
    json_set(object, "unix_ns", form_blank(BLANK_UNIX_NS));
    json_set(object, "trigger", form_blank(BLANK_TRIGGER));
    json_set(object, "period_ns", form_blank(BLANK_PERIOD_NS));
    json_set(object, "missed", form_blank(BLANK_MISSED));
    for (size_t id = 0; id < layout_count(layout); id++) {
        if (layout->has[id]) {
            const struct column *column = layout_column(layout, id);
            json_set(values_holder(object, column), column->name, form_blank(BLANK_VALUES + id));
        }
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
    for (size_t id = 0; id < layout_count(layout); id++) {
        if (layout->has[id]) {
            form_set_u64(form, BLANK_VALUES + id, sample->values[id]);
        }
    }
}
