#!/bin/sh
# Records a command for a whole site, without ever standing in its way. Put it in front of an
# application in a module's launch script:
#
#     exec site-wrapper.sh /opt/app/bin/solver "$@"
#
# Recordings go to SITE_TIMEM_DIR/USER/DAY/JOB/. Users opt out with SITE_TIMEM=off.
if [ "${SITE_TIMEM:-on}" = off ] || ! command -v timem >/dev/null; then
    exec "$@"
fi

# A wrapped command that starts another is recorded once.
export SITE_TIMEM=off

# A sample every ten seconds and a write every minute keep thousands of ranks light on a shared
# file system. With --best-effort the command runs even if its recording cannot be written.
folder="${SITE_TIMEM_DIR:-/var/spool/timem}/%{user}/$(date +%F)"
exec timem --best-effort -q -f 0.1 --flush-interval 60 -o "$folder/%j/step%{step}.%h.%p.jsonl" -- "$@"
