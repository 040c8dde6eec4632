"""Programs that Debian lacks, from conda-forge."""
import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

# Not under the home folder, which the tests' unprivileged user may be unable to enter.
CACHE = Path(tempfile.gettempdir(), f"timem-conda-{os.geteuid()}")


def install(*packages):
    """The prefix of an environment with these packages, which is kept for later runs."""
    if not shutil.which("micromamba"):
        pytest.skip(f"needs micromamba, to install {', '.join(packages)}")
    CACHE.mkdir(mode=0o755, exist_ok=True)
    assert CACHE.lstat().st_uid == os.geteuid(), f"{CACHE} is another user's"
    prefix = CACHE / hashlib.sha256(" ".join(packages).encode()).hexdigest()[:12]
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            result = subprocess.run(
                ["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", *packages],
                capture_output=True, text=True, umask=0o022, timeout=900)
            if result.returncode:
                pytest.skip(f"cannot install {', '.join(packages)}: {result.stderr[-300:]}")
            (prefix / "installed").touch()
    return prefix
