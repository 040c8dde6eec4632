import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "main_job")

from harness import BUILD, IS_ROOT, NOBODY, User  # noqa: E402


@pytest.fixture(scope="session")
def make():
    """make(TARGET...) in the build folder, with `programs` first on the PATH."""
    def run(*words, programs="/usr/bin"):
        result = subprocess.run(
            ["make", "-s", "-C", BUILD, *words], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            text=True, errors="replace", umask=0o022, timeout=1800,
            env={**os.environ, "PATH": f"{programs}:{os.environ['PATH']}"})
        reason = re.search("^Cannot fetch.*", result.stdout, re.M)
        if reason:
            pytest.skip(reason[0])
        assert result.returncode == 0, result.stdout[-6000:]
    return run


@pytest.fixture(scope="session")
def archive(make):
    make("archive")
    (path,) = BUILD.glob("timem-*-linux-x86_64.tar.gz")
    return path


@pytest.fixture(scope="session")
def pmu_shim(make, archive):
    """To get it, all the tests' programs are built under gcc 8, strictly."""
    build = BUILD / "package-build" / "archive"
    make("-C", build, "-j2", "check", "TESTS=")
    return build / "tests" / "helpers" / "pmu_shim.so"


@pytest.fixture
def user():
    """A harness.User whose prefix is yet to be made."""
    with tempfile.TemporaryDirectory(prefix="timem-") as folder:
        if IS_ROOT:
            os.chown(folder, NOBODY, NOBODY)
        prefix = Path(folder, "my programs")
        person = User(prefix, Path(folder), {
            "PATH": f"/usr/bin:/bin:{prefix}/bin", "HOME": folder, "LC_ALL": "C.UTF-8"})
        yield person
        person.end_started()


@pytest.fixture
def unpacked(user, archive):
    """The folder of the archive, which the user has unpacked and then moved."""
    user.run("tar", "-xz", input=archive.read_bytes())
    user.run("mv", archive.name.removesuffix(".tar.gz"), user.prefix)
    return user.prefix
