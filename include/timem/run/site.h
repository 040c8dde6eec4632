/* A run that the site has asked for, and not the job's user. It is recorded in the site's spool,
 * and after any trouble the command runs unrecorded. */
#ifndef TIMEM_RUN_SITE_H
#define TIMEM_RUN_SITE_H

#include "timem/model/config.h"

enum site_report {
    SITE_REPORT_OUTPUT,
    SITE_REPORT_BESIDE,
    SITE_REPORT_NONE
};

struct site_run {
    char *const *command; /* empty, for only the report of a job that has ended */
    const char *spool;
    enum site_report report;
    bool is_slurm;     /* slurmstepd would have started the command */
    const char *fault; /* in the site's settings; otherwise `config` is filled in */
    struct config *config;
};

/* Returns the wait status with which timem is to end. */
int run_for_site(const struct site_run *asked);

#endif
