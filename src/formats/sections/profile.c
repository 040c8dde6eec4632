#include "timem/sections.h"

void section_profile(struct text *out, const cJSON *summary)
{
    (void)out;
    (void)summary;
}
