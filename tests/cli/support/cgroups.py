"""Cgroups beneath the test's own, v1 or v2."""
import itertools
import os
from pathlib import Path

import pytest
from harness import IS_ROOT, NOBODY, wait_until

serials = itertools.count()


def memory_limit(size):
    """The v1 and v2 settings for a limit with no swap."""
    return ({"memory.limit_in_bytes": size, "memory.memsw.limit_in_bytes": size},
            {"memory.max": size, "memory.swap.max": 0})


class Cgroup:
    def __init__(self, user, controller):
        if not IS_ROOT:
            pytest.skip("making a cgroup needs root")
        own = dict(line.split(":", 2)[1:]
                   for line in Path("/proc/self/cgroup").read_text().splitlines())
        v1 = [path for names, path in own.items() if controller in names.split(",")]
        parent = f"/sys/fs/cgroup/{controller}{v1[0]}" if v1 else f"/sys/fs/cgroup{own.get('')}"
        self.user, self.is_v1 = user, bool(v1)
        self.folder = Path(parent, f"timem-test-{os.getpid()}-{next(serials)}")
        try:
            self.folder.mkdir(mode=0o755)
        except OSError as error:
            pytest.skip(f"no {controller} cgroup can be made beneath the test's own: {error}")

    def set(self, settings):
        try:
            for name, value in settings[0 if self.is_v1 else 1].items():
                if (self.folder / name).exists() or "sw" not in name:
                    (self.folder / name).write_text(str(value))
        except OSError as error:
            pytest.skip(f"the test's own cgroup does not hand its controller down: {error}")

    def run(self, *words, status=0):
        return self.user.run(
            "sh", "-c", 'echo $$ >"$0" && exec "$@"', self.folder / "cgroup.procs", "setpriv",
            f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *words, privileged=True,
            status=status)

    def peak_less_page_cache(self):
        """Call it after the job, whose page cache is then still there."""
        peak = self.folder / ("memory.max_usage_in_bytes" if self.is_v1 else "memory.peak")
        if not peak.exists():
            pytest.skip("this kernel keeps no peak for a cgroup")
        stat = dict(line.split() for line in (self.folder / "memory.stat").read_text().splitlines())
        cache = int(stat["cache" if self.is_v1 else "file"]) - int(stat["shmem"])
        return int(peak.read_text()) - cache

    def remove(self):
        wait_until(lambda: not (self.folder / "cgroup.procs").read_text())
        self.folder.rmdir()
