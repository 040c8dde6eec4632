#include "timem/tracer.h"

int tracer_handle(void *state, pid_t tid, int status)
{
    (void)state;
    (void)tid;
    (void)status;
    return 0;
}

bool tracer_set_filter(void *state, const char *list, struct text *error)
{
    (void)state;
    (void)list;
    (void)error;
    return false;
}
