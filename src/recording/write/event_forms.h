/* Forms for events without lists. System calls come by the hundred thousand a second, and building
 * a tree for each would take a tenth of a traced job's time. Start from {0}. */
#ifndef TIMEM_RECORDING_EVENT_FORMS_H
#define TIMEM_RECORDING_EVENT_FORMS_H

#include "../json/form.h"

#include "timem/base/idmap.h"
#include "timem/model/event.h"

struct event_forms {
    struct idmap by_type;
    struct text quoted;
};

/* Appends what json_print would for the event's tree. */
void event_forms_print(struct event_forms *forms, const struct event *event, struct text *out);
void event_forms_free(struct event_forms *forms);

#endif
