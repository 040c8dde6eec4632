#ifndef TIMEM_RUN_SITE_SLURM_EXEC_H
#define TIMEM_RUN_SITE_SLURM_EXEC_H

/* Replaces this process with a task's command, as slurmstepd would have. Slurm differs from
 * execvp(3) in where it looks, in what it refuses to run, and in the status of a failure. */
_Noreturn void slurm_exec(char *const *words);

#endif
