import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

import conda_forge  # noqa: E402
from cgroups import Cgroup  # noqa: E402
from harness import BUILD, IS_ROOT, NOBODY, User, make  # noqa: E402


def pytest_configure(config):
    config.addinivalue_line("markers", "deep: slow, or needs a browser or conda-forge's programs")
    config.addinivalue_line("markers", "alone: other tests running beside it would move its result")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "conda" in item.fixturenames:
            item.add_marker("deep")


def pytest_sessionstart():
    """Under nohup or `&` some signals start out ignored, and every command would inherit that."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGTSTP:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


@pytest.fixture(scope="session")
def prefix():
    """An installed copy outside the build tree, with the test helpers in helpers/."""
    with tempfile.TemporaryDirectory(prefix="timem-") as folder:
        root = Path(folder)
        root.chmod(0o755)
        make("install", f"prefix={root}", "DESTDIR=")
        (root / "helpers").mkdir()
        (root / "helpers").chmod(0o755)
        for helper in (BUILD / "tests" / "helpers").iterdir():
            if helper.is_file() and os.access(helper, os.X_OK):
                Path(shutil.copy(helper, root / "helpers")).chmod(0o755)
        yield root


@pytest.fixture(scope="session")
def conda():
    """conda("NAME", ...) installs packages and gives their prefix. A test that uses it is deep."""
    return conda_forge.install


@pytest.fixture
def user(prefix):
    """See harness.User. A sanitizer's report from any of its commands fails the test."""
    with tempfile.TemporaryDirectory(prefix="timem-") as folder:
        home, reports = Path(folder, "home"), Path(folder, "reports")
        for path in Path(folder), home, reports:
            path.mkdir(exist_ok=True)
            path.chmod(0o755)
            if IS_ROOT:
                os.chown(path, NOBODY, NOBODY)
        log = f"log_path={reports}/report"
        person = User(prefix, home, {
            "PATH": f"{prefix}/bin:{prefix}/helpers:/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": str(home), "SHELL": "/bin/sh", "LC_ALL": "C.UTF-8",
            "ASAN_OPTIONS": f"{log}:verify_asan_link_order=0:handle_segv=0:disable_coredump=0",
            "UBSAN_OPTIONS": f"{log}:print_stacktrace=1",
            "TSAN_OPTIONS": f"{log}:atexit_sleep_ms=0:report_thread_leaks=0",
        })
        yield person
        person.end_started()
        found = "".join(report.read_text(errors="replace") for report in reports.iterdir())
        assert not found, found


@pytest.fixture
def cgroup(user):
    """cgroup(CONTROLLER) makes a cgroups.Cgroup, or skips."""
    made = []

    def make_one(controller):
        made.append(Cgroup(user, controller))
        return made[-1]

    yield make_one
    user.end_started()
    for group in made:
        group.remove()


@pytest.fixture
def confined(cgroup):
    """Runs a command in the test's one cgroup, with the given v1 or v2 settings."""
    groups = {}

    def run(controller, settings, *words, status):
        if controller not in groups:
            groups[controller] = cgroup(controller)
        groups[controller].set(settings)
        return groups[controller].run(*words, status=status)

    return run
