"""A scheduler's daemons, on the loopback device of a network namespace of their own."""
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import IS_ROOT, NOBODY, TIME_LIMIT, read_line, wait_until

PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
LIFETIME = "600"


class Daemons:
    """A subclass has TOOLS, configure(), start() and cancel_all()."""

    def __init__(self, folder):
        self.folder = folder
        self.variables = {}  # what the scheduler's commands need
        self.processes = []
        self.enter = None

    @property
    def environment(self):
        return {"PATH": PATH, **self.variables}

    @classmethod
    @contextmanager
    def running(cls):
        """Skips the test where they cannot run."""
        missing = [tool for tool in ("unshare", "nsenter", "ip", *cls.TOOLS)
                   if not shutil.which(tool, path=PATH)]
        if missing or not IS_ROOT:
            pytest.skip(f"not installed: {' '.join(missing)}" if missing
                        else f"{cls.__name__} needs root")
        with tempfile.TemporaryDirectory(prefix="timem-scheduler-") as folder:
            daemons, is_ready = cls(Path(folder)), False
            try:
                daemons.folder.chmod(0o755)
                daemons.configure()
                if not daemons.make_network():
                    pytest.skip("no network namespace can be made")
                daemons.start()
                is_ready = True
                yield daemons
            finally:
                daemons.stop(is_ready)

    def make_network(self):
        """False where namespaces are forbidden. The daemons need a second loopback address."""
        script = "ip link set lo up && ip addr add 127.0.0.2/8 dev lo && echo ready && exec cat"
        holder = subprocess.Popen(["unshare", "--net", "--uts", "sh", "-c", script],
                                  env=self.environment, stdin=subprocess.PIPE,
                                  stdout=subprocess.PIPE)
        self.processes.append(holder)
        self.enter = ["nsenter", *(f"--{kind}=/proc/{holder.pid}/ns/{kind}"
                                   for kind in ("net", "uts"))]
        return read_line(holder.stdout) == "ready"

    def start_daemon(self, *words):
        with open(self.folder / "log", "a") as log:
            self.processes.append(subprocess.Popen(
                [*self.enter, "timeout", "--foreground", "-k", "5", LIFETIME, *words],
                env=self.environment, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log,
                stderr=log))

    def wait_for(self, condition):
        def holds():
            assert all(process.poll() is None for process in self.processes), \
                (self.folder / "log").read_text()
            return condition()
        wait_until(holds)

    def administer(self, *words, check=False):
        result = subprocess.run([*self.enter, *words], env=self.environment, capture_output=True,
                                text=True, timeout=TIME_LIMIT)
        assert not (check and result.returncode), result.stdout + result.stderr
        return result.stdout.strip()

    def run(self, user, *words, **options):
        """One of the scheduler's commands, as the unprivileged user."""
        return user.run(*self.enter, f"--setuid={NOBODY}", f"--setgid={NOBODY}", *words,
                        env=self.variables, privileged=True, **options)

    def stop(self, is_ready):
        try:
            if is_ready:
                self.cancel_all()
        finally:
            for process in reversed(self.processes):
                process.terminate()
                process.communicate()
