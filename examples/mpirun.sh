#!/bin/sh
# Records every rank of an MPI job in a new folder, and prints the merged summary on stderr.
#
#     mpirun.sh RANKS ./app ARGS...
#
# MPIRUN names the launcher, with any options of its own.
if [ $# -lt 2 ]; then
    echo "usage: $0 RANKS COMMAND [ARGS...]" >&2
    exit 2
fi
ranks=$1
shift
folder=timem-output/$(date +%Y%m%d-%H%M%S)-$$

# timem goes after the launcher, so that each rank has its own.
${MPIRUN:-mpirun} -n "$ranks" timem -q -o "$folder/run.jsonl" -- "$@"
status=$?
timem-report summary "$folder" >&2
exit "$status"
