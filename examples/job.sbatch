#!/bin/sh
#SBATCH --ntasks=2
#SBATCH --time=00:10:00
#
# Records every rank of a Slurm job, and ends its output with the merged summary.
#
#     sbatch [OPTIONS] job.sbatch ./app ARGS...
#
# Each task of a job array has a job id, and so a folder, of its own.
folder=timem-output/$SLURM_JOB_ID

# Slurm sends TERM to cancel a job and at its time limit. Stay for the summary.
trap : TERM

# Some releases of srun do not inherit sbatch's --cpus-per-task. With %{step} in the name, a second
# srun in this script leaves the first one's recordings alone.
srun ${SLURM_CPUS_PER_TASK:+--cpus-per-task="$SLURM_CPUS_PER_TASK"} \
    timem -q -o "$folder/step%{step}.jsonl" -- "$@"
status=$?
timem-report summary "$folder"
exit "$status"
