/* The members of a sample record: all of a JSON Lines sample, and most of a history's `extra`. */
#ifndef TIMEM_JSON_SAMPLE_FIELDS_H
#define TIMEM_JSON_SAMPLE_FIELDS_H

#include "form.h"

#include "timem/model/sample.h"

enum {
    BLANK_SEQ,
    BLANK_UNIX_NS,
    BLANK_TRIGGER,
    BLANK_PERIOD_NS,
    BLANK_MISSED,
    BLANK_VALUES,
    SAMPLE_BLANKS = BLANK_VALUES + LAYOUT_MAX
};

void sample_fields_add(cJSON *object, const struct layout *layout);
void sample_fields_set(struct form *form, const struct layout *layout, const struct sample *sample);

#endif
