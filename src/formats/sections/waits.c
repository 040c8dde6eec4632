#include "timem/sections.h"

void section_waits(struct text *out, const cJSON *summary)
{
    (void)out;
    (void)summary;
}
