#!/bin/sh
# Records a command for a whole site, without ever standing in its way. Put it in front of an
# application in a module's launch script:
#
#     exec site-wrapper.sh /opt/app/bin/solver "$@"
#
# Recordings go to SITE_TIMEM_DIR/USER/DAY/JOB/. Users opt out with SITE_TIMEM=off.
#
# Only its user can open a USER folder. To let one group read them all, make the spool like this
# (the second line is for users whose umask shuts groups out):
#
#     install -d -m 3777 -g hpc-staff /var/spool/timem
#     setfacl -d -m g::rx,o::- /var/spool/timem
if [ "${SITE_TIMEM:-on}" = off ] || ! command -v timem >/dev/null; then
    exec "$@"
fi

# A wrapped command that starts another is recorded once.
export SITE_TIMEM=off

# In a subshell, so that the command keeps its umask and its variables. Prints today's folder.
make_folder() (
    spool=${SITE_TIMEM_DIR:-/var/spool/timem}
    own=$spool/${SLURM_JOB_USER:-${USER:-$(id -un || :)}}
    day=$own/$(date +%F)
    # A spool that is not set-group-ID would hand the folder to the user's own group.
    if [ -g "$spool" ]; then umask 027; else umask 077; fi
    mkdir -p "$own" || exit
    # Anyone can make a name in the spool, and a folder that exists may be too open.
    case $(stat -c '%u %A' "$own") in
    "$(id -u) d"???------* | "$(id -u) d"???r-s---*) ;;
    "$(id -u) d"???r?s*) chmod g-w,o= "$own" || exit ;;
    "$(id -u) d"*) chmod go= "$own" || exit ;;
    *) exit 1 ;;
    esac
    # Only a write shows a full disk or quota.
    trap 'rm -f "$day/.test.$$"' EXIT
    trap '' XFSZ
    mkdir -p "$day" && echo >"$day/.test.$$" && echo "$day"
)

if ! SITE_TIMEM_FOLDER=$(make_folder 2>/dev/null); then
    echo "timem: cannot write in ${SITE_TIMEM_DIR:-/var/spool/timem}; this run is not recorded" >&2
    exec "$@"
fi

# A sample every ten seconds and a write every minute keep thousands of ranks light on a shared
# file system. With --best-effort the command runs even if its recording cannot be written, and
# the report that timem would then print goes nowhere.
exec timem --best-effort -q --report-file /dev/null -f 0.1 --flush-interval 60 \
    -o "$SITE_TIMEM_FOLDER/%j/step%{step}.%h.%p.jsonl" -- "$@"
