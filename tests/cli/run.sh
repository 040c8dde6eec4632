#!/bin/sh
# Runs the command-line tests against the build in BUILD_DIR (default: here): all of them, or the
# files in CLI_TESTS. Arguments go to pytest.
here=$(cd "$(dirname "$0")" && pwd)
PYTHON=${PYTHON-/usr/bin/python3}
if [ -z "$PYTHON" ]; then
    echo "skipped: configure found no Python with pytest and jsonschema"
    exit 77
fi
export BUILD_DIR="${BUILD_DIR:-$PWD}" PYTHONPATH="$here/support" PYTHONDONTWRITEBYTECODE=1
# shellcheck disable=SC2086 # a list of files
cd "$here" && exec "$PYTHON" -m pytest -q -rs -p no:cacheprovider ${CLI_TESTS-} "$@"
