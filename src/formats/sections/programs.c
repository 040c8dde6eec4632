#include "timem/sections.h"

void section_programs(struct text *out, const cJSON *summary)
{
    (void)out;
    (void)summary;
}
