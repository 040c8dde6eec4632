#include "timem/sections.h"

void section_syscalls(struct text *out, const cJSON *summary)
{
    (void)out;
    (void)summary;
}
