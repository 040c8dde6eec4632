"""Why a run was slow: the rules, on made-up evidence. sources/test_cause_evidence.py gathers it."""
import pytest

from harness import MIB
from summaries import findings_of, summarize
from synthetic import HOSTILE, SECOND, Run

GIB = 1 << 30


def cause(seconds, name="app", count=0, size=0, all_seconds=None):
    return dict(name=name, t_ns=seconds * SECOND, count=int(count), bytes=size,
                all_ns=(all_seconds or seconds) * SECOND)


def write(user, usage=None, cpus=1, code=0, more=None, **metrics):
    """A batch job of 100 s, or one outside a scheduler if it has no `cpus`."""
    run = Run(job={"id": "7"} if cpus else None, **metrics)
    if cpus:
        run.records[0]["allocation"] = dict(cpus=cpus)
    run.tick(100, hz=1)
    for key, values in (usage or {}).items():
        values = dict(values)
        run.event("interim", part=f"usage.{key}", name=values.pop("name"), values=values)
    if code is not None:
        run.end(code).records[-1].update(usage=usage or {}, **(more or {}))
    user.write("run.jsonl", run.text())
    return "run.jsonl"


def judge(user, usage=None, **options):
    return findings_of(user, write(user, usage, **options))


def severities(findings):
    return [(name, each["severity"]) for name, each in findings.items()]


@pytest.mark.parametrize("key, evidence, name, words, remedy", [
    ("small_io", cause(60, count=10**8, size=16 * 10**8), "small_io", "of about 16 B", "buffer"),
    ("many_files", cause(60), "many_files", "deleting files", "few large files"),
    ("sync", cause(60), "sync_wait", "reach the disk", "transaction"),
    ("page_faults", cause(60, count=10**7), "kernel_time", "page faults", "Reuse"),
    ("process_starts", cause(60), "kernel_time", "short processes", "many items"),
    ("switches", cause(60), "kernel_time", "switching", "batches"),
    ("network", cause(60), "network_wait", "data to arrive", "keep a copy"),
    ("loading", cause(60, count=50), "slow_start", "loading modules", "once for many inputs")])
def test_a_cause_has_its_program_share_and_remedy(user, key, evidence, name, words, remedy):
    found = judge(user, {key: evidence})
    assert severities(found) == [(name, "warning")]
    assert "app spent 60% of the run" in found[name]["text"] and words in found[name]["text"]
    assert remedy in found[name]["remedy"]
    assert found[name]["evidence"]["cost_ns"] == 60 * SECOND


@pytest.mark.parametrize("expected, usage, options", [
    ([], dict(many_files=cause(15)), {}),
    ([("many_files", "note")], dict(many_files=cause(25)), {}),
    ([("many_files", "note")], dict(many_files=cause(60)), dict(cpus=0)),
    ([("many_files", "warning")], dict(many_files=cause(60)), dict(code=None)),
    ([("network_wait", "warning"), ("many_files", "warning"), ("sync_wait", "note")],
     dict(many_files=cause(32), sync=cause(21), network=cause(40)), {}),
    # It faulted in the memory that it kept, and synced after writing much.
    ([], dict(page_faults=cause(60, count=100 * MIB / 4096)), {}),
    ([], dict(sync=cause(60, size=20 * GIB)), {}),
    # One stage is flat out: that explains the idle CPUs, if there are any.
    ([("bottleneck", "warning")], dict(bottleneck=cause(90, count=100e9)), dict(cpus=8)),
    ([], dict(bottleneck=cause(90, count=100e9)), {}),
    ([], dict(bottleneck=cause(90, count=160e9)), dict(cpus=2, user_ns=lambda t: t * 1.8e9)),
    ([("serial_phase", "warning")],
     dict(serial=cause(70, count=70e9), parallel=cause(30, "aligner", count=240e9)),
     dict(cpus=8, user_ns=lambda t: (t + 7 * min(t, 30)) * SECOND)),
    ([("serial_phase", "warning")],
     dict(serial=cause(93, count=93e9), parallel=cause(7, "aligner", count=56e9)),
     dict(cpus=8, user_ns=lambda t: (t + 7 * min(t, 7)) * SECOND)),
    ([("serial", "warning")], dict(serial=cause(99, count=99e9)), dict(cpus=8)),
    # Its parallel step left most CPUs idle too.
    ([("idle_cpus", "warning")],
     dict(serial=cause(30, count=30e9), parallel=cause(70, "aligner", count=140e9)),
     dict(cpus=8, user_ns=lambda t: (t + min(t, 70)) * SECOND))])
def test_what_is_worth_saying_and_in_which_order(user, expected, usage, options):
    assert severities(judge(user, usage, **options)) == expected


def test_the_request_does_not_take_a_bottlenecks_cpus_for_spare(user):
    usage = dict(bottleneck=cause(90, count=100e9))
    assert "Keep your CPUs" in summarize(user, write(user, usage, cpus=8))[0]


def test_a_programs_name_stays_text(user):
    usage = dict(many_files=cause(20, HOSTILE[-12:], all_seconds=60))
    text, _ = summarize(user, write(user, usage))
    assert "and others spent 60%" in text and "\x07" not in text


def test_a_collector_that_takes_the_time_wants_a_larger_heap(user):
    heap = dict(name="java", percent=0, max_bytes=GIB, used_bytes=GIB, kept_bytes=GIB - MIB,
                struggling=1, collector_ns=70 * SECOND, runtime_ns=100 * SECOND)
    found = judge(user, dict(heap=heap))
    assert list(found) == ["garbage_collection"]
    assert "java spent 70%" in found["garbage_collection"]["text"]
    assert "-Xmx" in found["garbage_collection"]["remedy"]


@pytest.mark.parametrize("is_java", [False, True])
def test_java_is_not_told_to_set_openmps_threads(user, is_java):
    usage = dict(oversubscribed=dict(name="app", t_ns=90 * SECOND, busy_threads=8, allowed_cpus=1))
    if is_java:
        usage["heap"] = dict(name="java", percent=0, max_bytes=GIB, used_bytes=MIB, kept_bytes=MIB)
    remedy = judge(user, usage)["oversubscribed"]["remedy"]
    assert "fewer threads" in remedy and ("OMP_NUM_THREADS" in remedy) != is_java


def test_stacks_add_the_function_or_import(user):
    profile = dict(sampled_ns=100 * SECOND, samples=dict(count=1000),
                   imports=dict(total_ns=35 * SECOND, slowest="torch"),
                   user_functions=[dict(function="save", file="/a/run.py", first_line=7,
                                        shlib_name="[python]", own_ns=60 * SECOND)])
    found = judge(user, dict(small_io=cause(40, count=10, size=10)), more=dict(profile=profile))
    assert "save (run.py:7)" in found["small_io"]["text"]
    assert found["slow_start"]["evidence"]["import"] == "torch"
    found = judge(user, dict(small_io=cause(40, count=10, size=10)),
                  more=dict(profile=profile, programs=[dict(name="other", cpu_ns=60 * SECOND)]))
    assert "function" not in found["small_io"]["evidence"]


def test_an_io_bound_job_names_its_file_and_its_servers_latency(user):
    more = dict(open_files=[dict(path="/nfs/out", mount="/nfs", mount_type="nfs4", read_bytes=0,
                                 written_bytes=GIB)],
                file_servers=[dict(mount="/nfs", writes=1000, write_ns=70 * SECOND)])
    text = judge(user, more=more, user_ns=lambda t: t * 0.1e9, storage_wait_ns=lambda t: t * 0.8e9,
                 written_bytes=lambda t: t * 10 * MIB)["io_bound"]["text"]
    assert "/nfs/out on /nfs (nfs4)" in text
    assert "70.0 ms for each of the node's 1000 writes" in text


def test_the_summary_says_where_the_time_went(user):
    metrics = dict(user_ns=lambda t: t * 0.5e9, system_ns=lambda t: t * 0.35e9,
                   network_wait_ns=lambda t: t * 0.1e9)
    text, _ = summarize(user, write(user, **metrics))
    assert "50% computing, 35% in the kernel, 10% waiting for the network, 5% idle" in text
    assert "timem --why" in text
    assert "--why" not in summarize(user, write(user, dict(many_files=cause(35)), **metrics))[0]
    assert "--why" not in summarize(user, write(user))[0]


@pytest.mark.parametrize("is_stalled, metrics", [
    (False, dict(network_wait_ns=lambda t: max(t - 5, 0) * 0.99e9)),
    # Each `sleep` of a polling loop reads its libraries and its locale.
    (True, dict(read_chars=lambda t: t * 20_000, minor_faults=lambda t: t * 200))])
def test_a_download_is_no_stall_and_polling_is_one(user, is_stalled, metrics):
    found = judge(user, code=143, user_ns=lambda t: min(t, 5) * SECOND, **metrics)
    assert ("stalled" in found) == is_stalled


@pytest.mark.parametrize("is_leak, reserved_mib", [
    (False, lambda t: 400), (True, lambda t: 400 + 2 * t), (True, lambda t: 32_000)])
def test_filling_a_table_is_no_leak(user, is_leak, reserved_mib):
    found = judge(user, rss_bytes=lambda t: (10 + 2 * t) * MIB,
                  vm_bytes=lambda t: reserved_mib(t) * MIB)
    assert ("memory_growth" in found) == is_leak
