#include "timem/sections.h"

void section_advice(struct text *out, const cJSON *header, const cJSON *summary)
{
    (void)out;
    (void)header;
    (void)summary;
}

cJSON *advice_create(const cJSON *header, const cJSON *summary)
{
    (void)header;
    (void)summary;
    return NULL;
}
