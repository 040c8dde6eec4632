#include "timem/sections.h"

void section_diagnosis(struct text *out, const cJSON *header, const cJSON *summary)
{
    (void)out;
    (void)header;
    (void)summary;
}
