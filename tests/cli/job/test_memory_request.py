"""The memory in a request: page cache, shared pages, runtimes' heaps, and jobs that ran short."""
import shutil
import signal
import sys

import pytest
from cgroups import memory_limit
from harness import MIB, finish, read_line, wait_until
from summaries import SECOND, findings_of, summarize, write_run

GIB = 1024 * MIB


def advice_of(user, *inputs):
    return summarize(user, *(inputs or ["run.jsonl"]))[1]["advice"]


def write_in_cgroup(user, name="run.jsonl", *, limit=4096, rss=100, held=None, cgroup=None,
                    usage=None, path="/job", header=None, **options):
    """A 10 s run in a cgroup of its own. Sizes are in MiB."""
    held = (held or rss) * MIB
    limits = {"version": 2, "memory_path": path, "memory_limit_bytes": limit * MIB}
    return write_run(
        user, name, rss=[rss] * 10, cpu=10, header={"cgroup": limits, **(header or {})},
        summary={"cgroup": {**limits, "oom_kills": 0, "others_bytes": 0, "peak_bytes": held,
                            "held_bytes": held, "working_bytes": held, "refault_bytes": 0,
                            **(cgroup or {})},
                 "usage": {"highest": {"rss_bytes": rss * MIB}, "rss_high_bytes": rss * MIB,
                           "busy_cpus": 1, "memory": {"low_bytes": MIB, "high_bytes": rss * MIB},
                           **(usage or {})}}, **options)


@pytest.mark.parametrize("reads, limit, request_mib", [
    (5, 4096, 1344),  # 100 and 1000 MiB, plus a fifth
    (1, 4096, 128),  # an earlier command made the first read
    (5, 1152, 1152),  # never more than the limit that it ran well in
])
def test_cache_counts_if_the_job_read_it_again(user, reads, limit, request_mib):
    write_in_cgroup(user, limit=limit, totals={"read_chars": reads * 1000 * MIB},
                    cgroup={"working_bytes": 1100 * MIB, "active_rise_bytes": 1000 * MIB})
    assert advice_of(user)["memory_bytes"] == request_mib * MIB


@pytest.mark.parametrize("from_storage, node, request_mib", [
    (1000, 8000, 1344),
    (5000, 8000, 128),  # no read came from the cache
    (1000, 800, 736),
])
def test_a_reread_file_counts_as_far_as_it_was_cached(user, from_storage, node, request_mib):
    write_in_cgroup(user, usage={"rereads": {"file_bytes": 1000 * MIB}},
                    header={"machine": {"memory_bytes": node * MIB}},
                    totals={"read_chars": 5000 * MIB, "read_bytes": from_storage * MIB})
    assert advice_of(user)["memory_bytes"] == request_mib * MIB


def test_the_cache_of_a_shared_cgroup_is_not_the_jobs(user):
    write_in_cgroup(user, totals={"read_chars": 5 * GIB}, cgroup={
        "others_bytes": GIB, "working_bytes": 3 * GIB, "active_rise_bytes": GIB})
    assert advice_of(user)["memory_bytes"] == 128 * MIB


@pytest.mark.parametrize("paths, held, node_mib", [
    ("aaaa", 600, 600),  # they share most of their pages
    ("aaaa", 2050, 2050),  # the launcher's helpers count too
    ("aaaa", 3900, 2000),  # another job is in the cgroup
    ("abcd", 500, 2000),
])
def test_ranks_that_share_a_cgroup_go_by_it(user, paths, held, node_mib):
    for rank, path in enumerate(paths):
        write_in_cgroup(user, f"{rank}.jsonl", rank=rank, size=4, rss=500, held=held, path=path)
    ranks = [f"{rank}.jsonl" for rank in range(4)]
    assert advice_of(user, *ranks)["memory_high_bytes"] == node_mib * MIB


def test_efficiency_stays_within_a_limit_that_held(user):
    write_run(user, "run.jsonl", rss=[1200] * 5, header={
        "cgroup": {"version": 1, "memory_path": "/job", "memory_limit_bytes": 512 * MIB}})
    assert summarize(user, "run.jsonl")[1]["efficiency"]["memory"] == 1


def heap(name, used, percent, maximum=0, **more):
    return {"heap": {"name": name, "percent": percent, "used_bytes": used * MIB,
                     "max_bytes": maximum * MIB, **more}}


@pytest.mark.parametrize("usage, request_mib, tip", [
    (heap("java", 400, 25, 2048), 1920, "-Xmx480m"),
    (heap("java", 400, 25, 2048, kept_bytes=400 * MIB), 2400, "-Xmx608m"),
    (heap("java", 400, 0, 2048), 608, None),
    (heap("java", 400, 25, 60000), 608, None),  # it does not see the cgroup
    (heap("node", 480, 50), 1152, "--max-old-space-size=576"),
    (heap("node", 100, 50), 608, None),
    (heap("dotnet", 480, 75), 768, None),
    (heap("julia", 480, 80), 992, None),
])
def test_a_heap_gets_only_its_share_of_the_request(user, usage, request_mib, tip):
    write_in_cgroup(user, limit=8192, rss=500, usage=usage)
    text, summary = summarize(user, "run.jsonl")
    assert summary["advice"]["memory_bytes"] == request_mib * MIB
    assert tip in text.split("Request")[1] if tip else "Tip" not in text
    assert "heap_limit" not in findings_of(user, "run.jsonl")


def collecting(share, collector_set=0):
    return {"collector_ns": int(share * SECOND), "runtime_ns": SECOND,
            "collector_set": collector_set}


@pytest.mark.parametrize("usage, cpus, limit, request_mib, tip", [
    (heap("java", 200, 0, 1024, **collecting(0.2)), 2, 8192, 1792, "-XX:+UseG1GC"),
    (heap("java", 200, 0, 1024, **collecting(0.01)), 2, 8192, 384, None),
    (heap("java", 200, 0, 1024, **collecting(0.2, 1)), 2, 8192, 384, None),
    (heap("java", 200, 0, 1024, **collecting(0.2)), 1, 8192, 384, None),
    (heap("java", 200, 0, 1024, **collecting(0.2)), 2, 1536, 384, None),  # it had the slow one
    (heap("node", 200, 50, collector_set=0), 2, 8192, 4096, "--max-semi-space-size=16"),
])
def test_a_busy_collector_keeps_the_grant_that_made_it_fast(user, usage, cpus, limit, request_mib,
                                                            tip):
    write_in_cgroup(user, limit=limit, rss=300, usage={**usage, "busy_cpus": cpus})
    text, summary = summarize(user, "run.jsonl")
    assert summary["advice"]["memory_bytes"] == request_mib * MIB
    assert tip in text.split("Request")[1] if tip else "Tip" not in text


@pytest.mark.parametrize("usage, ending, least_mib, remedy", [
    (heap("java", 250, 25, 256, last_full_collections=2), {"code": 1}, 2048, "Request at least"),
    (heap("java", 250, 0, 256, last_full_collections=2), {"code": 1}, 600, "Set -Xmx512m"),
    (heap("node", 540, 50), {"signal": signal.SIGABRT}, 2048, "Request at least"),
    (heap("node", 330, 0, set_bytes=300 * MIB), {"code": 134}, 700, "Set --max-old-space-size=608"),
    (heap("node", 540, 50), {"code": 1}, 0, None),
    (heap("java", 250, 25, 256), {"code": 1}, 0, None),
])
def test_a_full_heap_is_doubled(user, usage, ending, least_mib, remedy):
    write_in_cgroup(user, limit=1024, rss=300, usage=usage, **ending)
    finding = findings_of(user, "run.jsonl").get("heap_limit")
    assert finding["remedy"].startswith(remedy) if remedy else not finding
    assert advice_of(user)["memory_bytes"] >= least_mib * MIB


@pytest.mark.parametrize("freed, found", [(300, True), (20, False)])
def test_a_heap_of_garbage_is_pointed_out(user, freed, found):
    write_in_cgroup(user, rss=900, usage=heap("java", 540, 75, 3072, freed_bytes=freed * MIB))
    assert ("heap_limit" in findings_of(user, "run.jsonl")) == found
    assert ("a lower -Xmx" in summarize(user, "run.jsonl")[0].split("Request")[1]) == found


@pytest.mark.parametrize("again, read, use, thrashes", [
    (9000, 12000, 1024, True),
    (100, 12000, 1024, False),  # it streamed
    (9000, 10, 1024, False),  # a neighbour read
    (9000, 12000, 500, False),  # an earlier job's pages
])
def test_thrashing(user, again, read, use, thrashes):
    write_in_cgroup(user, limit=1024, cgroup={"refault_bytes": again * MIB},
                    totals={"read_bytes": read * MIB, "cgroup_memory_bytes": use * MIB})
    assert ("thrashing" in findings_of(user, "run.jsonl")) == thrashes
    assert advice_of(user)["memory_bytes"] == (3744 if thrashes else 128) * MIB
    assert (summarize(user, "run.jsonl")[1]["efficiency"]["memory"] == 1) == thrashes


def test_a_job_that_memory_high_held_back_is_advised_more(user):
    write_in_cgroup(user, rss=820, usage={"memory": {"low_bytes": 820 * MIB}}, cgroup={
        "memory_high_bytes": GIB, "memory_high_events": 9, "memory_stall_ns": 5 * SECOND})
    assert "memory_throttled" in findings_of(user, "run.jsonl")
    assert advice_of(user)["memory_bytes"] > GIB


LOOK_UP = """import os, random, sys, time
fd, pages = os.open("data", os.O_RDWR | os.O_CREAT), 96 * 256
for _ in range(96): os.write(fd, bytes(1 << 20))
os.fsync(fd)
for _ in range(int(sys.argv[1])):
    for at in range(0, 96 << 20, 1 << 20): os.pread(fd, 1 << 20, at)
    time.sleep(0.1)
"""


@pytest.fixture
def on_disk(user):
    if user.run("stat", "-f", "-c", "%T", ".").stdout.strip() == "tmpfs":
        pytest.skip("the temporary folder is not on a disk")


@pytest.mark.parametrize("passes, counted", [(1, False), (8, True)])
def test_a_reread_file_counts_in_any_cgroup(user, on_disk, passes, counted):
    user.record("-f", 20, sys.executable, "-c", LOOK_UP, passes)
    assert (advice_of(user)["memory_bytes"] >= 128 * MIB) == counted
    assert ("rereads" in user.recording().summary["usage"]) == counted


def test_a_file_counts_if_one_command_after_another_reads_it(user):
    user.run("truncate", "-s", "64M", "data")
    user.record("-f", 20, "--flush-interval", 0.05, "timeout", 20, "sh", "-c",
                "until grep -q 'usage.rere[a]ds' run.jsonl; do sha512sum data; done")
    assert user.recording().summary["usage"]["rereads"]["file_bytes"] == 64 * MIB


def test_a_job_that_really_thrashes_gets_room_for_its_file(user, on_disk, confined):
    confined("memory", memory_limit(48 * MIB), "timem", "-o", "run.jsonl", "-f", 20,
             sys.executable, "-c", LOOK_UP, 8, status=0)
    if user.recording().summary["cgroup"]["refault_bytes"] < 48 * MIB:
        pytest.skip("this kernel forgot which pages it had evicted")
    assert advice_of(user)["memory_bytes"] >= 96 * MIB


def test_forks_in_a_cgroup_count_their_pages_once(user, confined):
    confined("memory", memory_limit(512 * MIB), "timem", "-o", "run.jsonl", "-f", 20,
             *"work touch 200 fork 4 [ sleep 0.5 ] wait".split(), status=0)
    summary = summarize(user, "run.jsonl")[1]
    assert 200 * MIB <= summary["advice"]["memory_high_bytes"] <= 240 * MIB
    assert summary["efficiency"]["memory"] < 0.5 and "pss" not in user.recording().summary


def test_pss_is_read_unasked_where_no_cgroup_settles_it(user):
    """The ballast stands for the other jobs in a cgroup."""
    ballast = user.start(*"work touch 700 say ready hold".split())
    assert read_line(ballast.stdout) == "ready"
    process = user.start("timem", "-o", "run.jsonl", "-f", 20, "--flush-interval", 0.05,
                         *"work touch 100 fork 4 [ say ready hold ] hold wait".split())
    assert [read_line(process.stdout) for _ in range(4)] == ["ready"] * 4
    wait_until(lambda: b'"part":"pss"' in (user.home / "run.jsonl").read_bytes())
    assert "PSS" not in finish(process).stderr
    assert "pss_bytes" not in user.recording().totals
    assert advice_of(user)["memory_basis"] == "pss"
    assert 100 * MIB <= user.recording().summary["pss"]["low_bytes"] <= 120 * MIB


def failing_once_seen(steps):
    """Python that takes what it can, and fails when timem has had a look."""
    return f"""import time
held = []
try:
    while True: held.append({steps})
except (MemoryError, OSError):
    for _ in range(3): held.pop()
while b"usage.ulimit" not in open("run.jsonl", "rb").read(): time.sleep(0.05)
time.sleep(0.2)
exit(1)"""


@pytest.mark.parametrize("setting, program, resource", [
    ("-v 200000", failing_once_seen("bytearray(4 << 20)"), "address_space"),
    ("-d 150000", failing_once_seen("bytearray(b'x') * (4 << 20)"), "data"),
    ("-n 64", failing_once_seen("open('/dev/null')"), "open_files"),
    ("-S -t 1", "while True: pass", "cpu_time"),
    ("-f 100", "import os; os.execvp('dd', 'dd if=/dev/zero of=big count=999'.split())",
     "file_size"),
], ids="vdntf")
def test_a_ulimit_gets_its_own_remedy(user, setting, program, resource):
    program = f"import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n{program}"
    user.record("-f", 20, "--flush-interval", 0.05, "bash", "-c",
                f'ulimit -c 0; ulimit {setting}; "$0" -c "$1"; exit', sys.executable, program,
                status=None)
    finding = findings_of(user, "run.jsonl")["resource_limit"]
    assert finding["evidence"]["resource"] == resource
    flag = setting.split()[-2][1]
    assert f"ulimit -S{flag} $(ulimit -H{flag})" in finding["remedy"]


@pytest.mark.parametrize("code, used, found", [(1, 990, True), (0, 990, False), (1, 600, False)])
def test_a_limit_on_address_space_keeps_the_grant(user, code, used, found):
    write_in_cgroup(user, code=code, usage={
        "ulimit": {"name": "address_space", "limit": 1000 * MIB, "used": used * MIB}})
    assert ("resource_limit" in findings_of(user, "run.jsonl")) == found
    assert advice_of(user)["memory_bytes"] == (4096 if found else 128) * MIB


def test_a_ulimit_that_follows_the_grant_is_raised_with_it(user):
    write_in_cgroup(user, code=1, header={"allocation": {"memory_bytes": 4 * GIB}}, usage={
        "ulimit": {"name": "address_space", "limit": 4400 * MIB, "used": 4300 * MIB}})
    assert findings_of(user, "run.jsonl")["resource_limit"]["remedy"].endswith("--mem=8G")


KEEP = """public class Keep { public static void main(String[] a) throws Exception {
    byte[][] kept = new byte[200 * 16][];
    Thread.sleep(300);
    for (int i = 0; i < kept.length; i++) kept[i] = new byte[65000];
} }"""


@pytest.mark.deep
@pytest.mark.parametrize("tool, words, too_little", [
    ("java", ["Keep.java"], 544),
    ("node", ["-e", "const k = []; for (let i = 0; i < 4e4; i++) k.push(Array(1e3).fill(0.5))"],
     480),
], ids=["java", "node"])
def test_a_real_runtime_runs_within_its_request(user, cgroup, tool, words, too_little):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    user.write("Keep.java", KEEP)

    def run(limit, status):
        group = cgroup("memory")
        group.set(memory_limit(limit))
        group.run("timem", "-o", "run.jsonl", "-f", 20, tool, *words, status=status)
        return advice_of(user)["memory_bytes"]

    run(run(4 * GIB, 0), 0)
    assert user.recording().summary["usage"]["heap"]["name"] == tool
    again = run(too_little * MIB, None)
    assert findings_of(user, "run.jsonl")["heap_limit"]["severity"] == "error"
    assert again >= 2 * too_little * MIB


@pytest.mark.deep
def test_a_full_heap_of_a_set_size_gets_a_larger_setting(user):
    if not shutil.which("node"):
        pytest.skip("needs node")
    user.record("-f", 20, "sh", "-c", "ulimit -c 0; node --max-old-space-size=200 -e "
                "'setTimeout(() => { for (k = []; ; ) k.push(Array(150).fill(0.5)) }, 300)'",
                status=None)
    remedy = findings_of(user, "run.jsonl")["heap_limit"]["remedy"]
    assert remedy.startswith("Set --max-old-space-size=416")
