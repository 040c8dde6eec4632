/* The lines of /proc/PID/mountinfo, which describe mounts without touching them. */
#ifndef TIMEM_MOUNTINFO_H
#define TIMEM_MOUNTINFO_H

#include <stdbool.h>
#include <stdint.h>

struct mountinfo {
    uint64_t id;
    const char *device; /* "0:52" */
    const char *top;    /* the folder of the file system that is mounted */
    const char *point;
    const char *type;
    const char *source;  /* as written, with \040 for a space */
    const char *options; /* of the file system */
};

/* The fields point into `line`, which is changed. */
bool mountinfo_parse(char *line, struct mountinfo *mount);

#endif
