/* papi_count N EVENT...: a job that counts for itself with PAPI. It prints each event's count over
 * N million instructions. */
#include "loop.h"

#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

#define EVENTS_MAX 16

static void check(int status, const char *what)
{
    if (status < 0) {
        fprintf(stderr, "%s: %s\n", what, PAPI_strerror(status));
        exit(1);
    }
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc > 2 + EVENTS_MAX) {
        return 2;
    }
    int set = PAPI_NULL;
    check(PAPI_library_init(PAPI_VER_CURRENT), "init");
    check(PAPI_create_eventset(&set), "create");
    for (int i = 2; i < argc; i++) {
        check(PAPI_add_named_event(set, argv[i]), argv[i]);
    }
    long long counts[EVENTS_MAX];
    check(PAPI_start(set), "start");
    loop(strtoul(argv[1], NULL, 10));
    check(PAPI_stop(set, counts), "stop");
    for (int i = 2; i < argc; i++) {
        printf("%lld\n", counts[i - 2]);
    }
    return 0;
}
