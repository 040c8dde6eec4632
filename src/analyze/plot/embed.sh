#!/bin/sh
# Prints C that defines NAME as the contents of the FILEs, with a NUL: embed.sh NAME [FILE...]
set -eu
name=$1
shift
# A source map is not in the page, and a browser's tools would go looking for it.
text=$(LC_ALL=C sed '/^\/[/*]# sourceMappingURL=/d' /dev/null "$@")
echo "static const unsigned char ${name}[] = {"
if [ -n "$text" ]; then
    printf '%s\n' "$text" | od -An -v -tu1 | sed 's/  */ /g; s/\([0-9]\) /\1,/g; s/[0-9]$/&,/'
fi
echo "0};"
