"""What every installed timem must do."""
import gzip
import hashlib
import re

from harness import MIB
from pmu import require_perf, shim

HOLD_64_MIB = ["/usr/bin/python3", "-c", "held = b'x' * (64 << 20)"]


def record_and_report(user, timem, report):
    """`timem` and `report` are the words that start the two programs."""
    user.run(*timem, "-q", "-o", "run.jsonl", "--", *HOLD_64_MIB)
    assert 64 * MIB < user.recording().totals["peak_rss_bytes"] < 100 * MIB

    user.write("packed.jsonl.gz", gzip.compress(user.recording().path.read_bytes()))
    for name in "run.jsonl", "packed.jsonl.gz":
        assert re.search(r"--mem=\d+M", user.run(*report, "summary", name).stdout)

    user.run(*report, "summary", "-o", "run.html", "run.jsonl")
    page = (user.home / "run.html").read_text()
    assert "held = " in page and "Dygraph" in page


def use_bundled_libraries(user, timem, pmu_shim):
    """libmd; and libpfm4 and PAPI, on a stand-in for a Zen 3 CPU."""
    user.run(*timem, "-q", "-o", "%m.jsonl", "--", "true")
    assert user.recording(hashlib.md5(b"true").hexdigest() + ".jsonl").summary

    require_perf(user)
    zen3 = {**shim(user), "LD_PRELOAD": str(user.write("shim.so", pmu_shim.read_bytes())),
            "LIBPFM_FORCE_PMU": "amd64_fam19h_zen3"}
    user.run(*timem, "-o", "run.jsonl", "-e", "PAPI_BR_INS,RETIRED_OPS", "--", *HOLD_64_MIB,
             env=zen3)
    run = user.recording()
    assert [row["backend"] for row in run.header["counters"]] == ["papi", "libpfm4"]
    assert all(run.totals["counters"].values())


def use_system_libraries(user, timem, report):
    """zlib and libdw in timem, and protobuf-c in timem-report."""
    user.run(*timem, "-q", "-o", "small.jsonl.gz", "--", "true")
    assert b'"summary"' in gzip.decompress((user.home / "small.jsonl.gz").read_bytes())

    require_perf(user)
    user.run(*timem, "-q", "-o", "stacks.jsonl", "--profile=999", "--",
             "/usr/bin/python3", "-c", "sum(range(10 ** 7))")
    user.run(*report, "export", "-o", "stacks.pb.gz", "--format", "pprof", "stacks.jsonl")
    assert b"<module>" in gzip.decompress((user.home / "stacks.pb.gz").read_bytes())
