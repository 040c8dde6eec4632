#!/bin/sh
# Records a command for a whole site, without ever standing in its way. It serves as LSF's and Grid
# Engine's starter, HTCondor's job wrapper and Nextflow's shell (see docs/sites.md), and in a module's
# launch script:
#
#     exec site-wrapper.sh /opt/app/bin/solver "$@"
#
# Users opt out with SITE_TIMEM=off. A scheduler may give this script no PATH and none of the site's
# variables, so put your own paths in these three lines.
timem_job=${SITE_TIMEM_PROGRAM:-timem-job}
timem_spool=${SITE_TIMEM_DIR:-/var/spool/timem}
timem_report=${SITE_TIMEM_REPORT:-output}

# Grid Engine leaves it to the starter to choose the job's shell.
case ${SGE_STARTER_SHELL_START_MODE-} in
'') ;;
unix_behavior) [ -f "$1" ] || set -- "$SGE_STARTER_SHELL_PATH" -c "$*" ;;
*)
    [ "${SGE_STARTER_USE_LOGIN_SHELL-}" != true ] || set -- -l "$@"
    set -- "$SGE_STARTER_SHELL_PATH" "$@"
    ;;
esac
unset SGE_STARTER_SHELL_START_MODE

# A wrapped command that starts another is recorded once, unless a scheduler starts that elsewhere.
read -r timem_place 2>/dev/null </proc/sys/kernel/hostname || :
timem_place="$timem_place ${SLURM_JOB_ID-}${LSB_JOBID-}${JOB_ID-}${_CONDOR_JOB_AD-} ${SLURM_STEP_ID-}"
if [ "${SITE_TIMEM-}" = off ] || [ "${SITE_TIMEM_AT-}" = "$timem_place" ] ||
    ! "$timem_job" >/dev/null 2>&1; then
    exec "$@"
fi
export SITE_TIMEM_AT="$timem_place"

# Nextflow's task is its .command.sh or .command.run, and the second names the process.
timem_name=
for timem_word; do
    case $timem_word in
    *.command.sh | *.command.run)
        timem_name=$(sed -n "s/^### name: '\([^ ']*\).*/\1/p" "${timem_word%.*}.run" 2>/dev/null) || :
        ;;
    esac
done

exec "$timem_job" "spool=$timem_spool" "report=$timem_report" ${timem_name:+"--name=$timem_name"} -- "$@"
