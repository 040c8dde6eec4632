#include "timem/counters.h"

int counters_list(const char *pattern)
{
    (void)pattern;
    return 125;
}
