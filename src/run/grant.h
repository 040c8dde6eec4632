/* What each scheduler's variables say that a job was granted. scheduler.c lists these. */
#ifndef TIMEM_RUN_GRANT_H
#define TIMEM_RUN_GRANT_H

#include "timem/model/allocation.h"

/* `granted` comes with its `ranks`, where the launcher gave them. */
typedef void grant_reader(char *const *environment, const struct job_identity *job,
                          struct allocation *granted);

grant_reader grant_of_slurm, grant_of_pbs, grant_of_lsf, grant_of_grid_engine, grant_of_condor,
    grant_of_oar;

/* Reads the file that HTCondor's variable names, which has lines such as "ProcId = 3". */
bool grant_read_condor_ad(const char *path, struct text *ad);

#endif
