"""pprof, folded and OTLP exports, each checked by a reader that is not ours."""
import collections
import gzip
import json
import os
import re
import shutil
import subprocess

import pytest

from harness import TIME_LIMIT, strict_json
from profiling import built_with, ending_in, profile

STARTED_MS = 1_700_000_000_000
MS = 1_000_000
FLAMEGRAPH = shutil.which("flamegraph.pl") or "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
ODD_NAME = "f<a;b>(\"x\")\n 1"

# Parsing refuses unknown keys and wrong types; printing again gives the canonical form.
OTLP_READER = """
import sys
from google.protobuf import json_format
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as service
request = json_format.Parse(sys.stdin.read(), service.ExportMetricsServiceRequest())
print(json_format.MessageToJson(request, use_integers_for_enums=True))
"""


def frame(number, function, shlib_name="app", offset=0x100):
    return {"type": "frame", "t_ns": 0, "id": number, "function": function,
            "shlib_name": shlib_name, "offset": offset}


def stack(t_ms, frames, **changes):
    return {"type": "stack", "t_ns": int(t_ms * MS), "pid": 7, "tid": 7, "comm": "app",
            "weight_ns": 10 * MS, "mode": "user", "syscall_name": None, "truncated": False,
            "frames": frames, **changes}


def sample(seq, t_ms, user_ns, rss_bytes):
    return {"type": "sample", "seq": seq, "unix_ns": (STARTED_MS + t_ms) * MS, "trigger": "tick",
            "period_ns": 100 * MS, "missed": 0, "t_ns": t_ms * MS, "user_ns": user_ns,
            "rss_bytes": rss_bytes}


def write_recording(user, name, records, rank=0, size=1, pid=7):
    header = {"type": "header", "format_version": 1, "command": ["./app"], "host": "n1", "pid": pid,
              "started_unix_ns": STARTED_MS * MS, "events": [],
              "job": {"id": "12", "step": None, "rank": rank, "size": size, "launcher": None},
              "metrics": [{"name": "t_ns", "unit": "ns", "kind": "counter"},
                          {"name": "user_ns", "unit": "ns", "kind": "counter"},
                          {"name": "rss_bytes", "unit": "bytes", "kind": "gauge"}]}
    user.write(name, "".join(json.dumps(record) + "\n" for record in [header, *records]))
    return name


@pytest.fixture
def known(user):
    return write_recording(user, "known.jsonl", [
        frame(1, "main"), frame(2, ODD_NAME, offset=0x200), frame(3, None, "libz.so.1", 0xabc),
        frame(4, "copy", "[kernel]", None),
        stack(10.1, [2, 1]), stack(10.9, [2, 1]), stack(11, [2, 1]),
        sample(0, 100, 30 * MS, 4096), sample(1, 200, None, None),
        stack(150, [3], truncated=True),
        sample(2, 300, 70 * MS, 1024),
        stack(250, [4, 1], mode="kernel", syscall_name="read"),
        stack(350, [4, 1], mode="kernel")])


def export(user, kind, *words, **options):
    return user.run("timem-report", "export", "--format", kind, *words, **options)


def go_pprof(user, *words):
    if not shutil.which("go"):
        pytest.skip("needs go")
    result = subprocess.run(["go", "tool", "pprof", *words, "out.pb.gz"], cwd=user.home, text=True,
                            capture_output=True, timeout=TIME_LIMIT, check=True)
    assert not re.sub(r"tagfocus:Interpreted .* as range.*\n", "", result.stderr)
    return result.stdout


def export_pprof(user, *words):
    """The samples that `go tool pprof -raw` lists: count, nanoseconds, labels, leaf-first names."""
    if not (built_with("PPROF") and built_with("ZLIB")):
        pytest.skip("built without protobuf-c or zlib")
    export(user, "pprof", "-o", "out.pb.gz", *words)
    assert gzip.decompress((user.home / "out.pb.gz").read_bytes())
    raw = go_pprof(user, "-raw")
    assert "samples/count cpu/nanoseconds" in raw
    listed, locations = raw.split("Locations\n")
    names = dict(re.findall(r"^ *(\d+): 0x\w+ (?:M=\d+ )?(.*?) :0", locations, re.M | re.S))
    return [(int(count), int(ns), dict(re.findall(r"(\w+):\[(.*?)\]", labels)),
             [names[number] for number in ids.split()])
            for count, ns, ids, labels in re.findall(
                r"^ +(\d+) +(\d+): (.*)\n((?: +\w+:\[.*\n)*)", listed, re.M)]


@pytest.mark.deep
def test_pprof_holds_every_sample(user, known):
    in_user, in_kernel = {"comm": "app", "mode": "user"}, {"comm": "app", "mode": "kernel"}
    assert export_pprof(user, known) == [
        (3, 30 * MS, in_user, [ODD_NAME, "main"]),
        (1, 10 * MS, in_user, ["libz.so.1+0xabc", "[truncated]"]),
        (1, 10 * MS, {**in_kernel, "syscall_name": "read"}, ["copy", "main"]),
        (1, 10 * MS, in_kernel, ["copy", "main"])]


@pytest.mark.deep
def test_timestamps_merge_only_within_a_millisecond(user, known):
    samples = export_pprof(user, "--timestamps", known)
    assert [(count, ns, labels["collected_at"]) for count, ns, labels, _ in samples] == [
        (count, count * 10 * MS, f"{STARTED_MS + t_ms} milliseconds")
        for count, t_ms in [(2, 10), (1, 11), (1, 150), (1, 250), (1, 350)]]


@pytest.mark.deep
def test_a_time_window_selects_one_phase(user):
    run = profile(user, "spin", "first", 0.2, "second", 0.2)
    plain = export_pprof(user, "run.jsonl")
    stamped = export_pprof(user, "--timestamps", "run.jsonl")
    for samples in plain, stamped:
        assert sum(count for count, *_ in samples) == len(run.stacks)
        assert sum(ns for _, ns, *_ in samples) == run.profile["sampled_ns"]

    turn_ns = min(stack["t_ns"] for stack in run.stacks if "phase_second" in stack["names"])
    turn_ms = (run.header["started_unix_ns"] + turn_ns) // MS
    before = go_pprof(user, "-traces", f"-tagfocus=collected_at=:{turn_ms - 1}ms")
    after = go_pprof(user, "-traces", f"-tagfocus=collected_at={turn_ms + 1}ms:")
    assert "phase_first" in before and "phase_second" not in before
    assert "phase_second" in after and "phase_first" not in after

    late = export(user, "folded", "--from", f"{turn_ns / 1e9:.9f}", "run.jsonl").stdout
    assert "phase_second" in late and "phase_first" not in late


def test_folded_is_root_first_in_nanoseconds(user, known):
    assert export(user, "folded", known).stdout.splitlines() == [
        "app;main;f<a:b>(\"x\")\\x0a 1 30000000",
        "app;main;copy 20000000",
        "app;[truncated];libz.so.1+0xabc 10000000"]


def test_flamegraph_reads_folded_after_the_program_is_gone(user):
    if not os.path.exists(FLAMEGRAPH):
        pytest.skip("needs flamegraph.pl")
    program = user.write("odd; name", (user.prefix / "helpers" / "spin").read_bytes(), mode=0o755)
    run = profile(user, program, "first", 0.4)
    program.unlink()
    drawn = user.run("perl", FLAMEGRAPH, input=export(user, "folded", "run.jsonl").stdout)
    assert drawn.stderr == ""
    assert f"all ({run.profile['sampled_ns']:,} samples" in drawn.stdout
    assert ending_in(run, "phase_first", "middle", "burn") and "phase_first (" in drawn.stdout


@pytest.mark.deep
def test_ranks_merge_although_their_ids_differ(user):
    inputs = [write_recording(user, f"{rank}.jsonl", [
        frame(1 + rank, "main"), frame(2 - rank, "solve", offset=0x200),
        stack(1, [2 - rank, 1 + rank]), sample(0, 100, 1, 1)], rank, size=2) for rank in (0, 1)]
    assert export(user, "folded", *inputs).stdout == "app;main;solve 20000000\n"
    assert [(labels["rank"], names) for _, _, labels, names in export_pprof(user, *inputs)] == [
        ("0", ["solve", "main"]), ("1", ["solve", "main"])]


@pytest.mark.parametrize("records, cause", [
    ([sample(0, 100, 1, 1)], "--profile"),
    ([frame(None, "main")], "frame"),
    ([frame(1, "main"), stack(1, [])], "stack"),
    ([frame(1, "main"), stack(1, [1], weight_ns=None)], "stack")])
def test_what_is_no_profile_is_refused(user, known, records, cause):
    bad = write_recording(user, "bad.jsonl", records, pid=8)
    result = export(user, "folded", known, bad, status=2)
    assert result.stdout == "" and "bad.jsonl" in result.stderr and cause in result.stderr


def test_lines_lost_to_a_full_disk_cost_only_themselves(user):
    summary = {"type": "summary", "complete": True, "totals": {"t_ns": 100 * MS},
               "profile": {"samples": {"count": 3}, "lost_samples": 4}}
    name = write_recording(user, "full.jsonl", [
        frame(1, "main"), stack(1, [2, 1]), sample(0, 100, 1, 1), summary])
    result = export(user, "folded", name)
    assert result.stdout == "app;main;[unknown] 10000000\n"
    assert "lacks 6 of its stack samples" in result.stderr


def metrics_of(resource):
    return {metric["name"]: metric for metric in resource["scopeMetrics"][0]["metrics"]}


def points_of(metric):
    def ms(point, key):
        return int(point[key]) // MS - STARTED_MS if key in point else None

    return [(ms(point, "startTimeUnixNano"), ms(point, "timeUnixNano"), int(point["asInt"]),
             *(f"{a['key']}={a['value']['stringValue']}" for a in point.get("attributes", [])))
            for point in metric.get("sum", metric.get("gauge"))["dataPoints"]]


def test_otlp_has_deltas_gauges_and_sample_counts(user, known):
    [resource] = strict_json(export(user, "otlp", known).stdout)["resourceMetrics"]
    metrics = metrics_of(resource)
    assert {name: points_of(metric) for name, metric in metrics.items()} == {
        "timem.user_ns": [(0, 100, 30 * MS), (100, 300, 40 * MS)],
        "timem.rss_bytes": [(None, 100, 4096), (None, 300, 1024)],
        "samples.user.count": [(0, 100, 3, "shlib_name=app"),
                               (100, 200, 1, "shlib_name=libz.so.1")],
        "samples.runtime.count": [(0, 100, 3, "runtime=native"), (100, 200, 1, "runtime=native"),
                                  (200, 300, 1, "runtime=native"), (300, 350, 1, "runtime=native")],
        "samples.kernel.count": [(200, 300, 1, "syscall_name=read"),
                                 (300, 350, 1, "syscall_name=[none]")]}
    assert {m["sum"]["aggregationTemporality"] for m in metrics.values() if "sum" in m} == {1}


def test_otlp_of_a_window_has_no_empty_interval(user, known):
    text = export(user, "otlp", "--from", "5ms", "--to", "320ms", known).stdout
    metrics = metrics_of(strict_json(text)["resourceMetrics"][0])
    assert points_of(metrics["timem.user_ns"]) == [(100, 300, 40 * MS)]
    assert points_of(metrics["samples.user.count"]) == [
        (10, 100, 3, "shlib_name=app"), (100, 200, 1, "shlib_name=libz.so.1")]


@pytest.mark.parametrize("options", [(), ("--disable-sample",)])
def test_otlp_without_stacks_adds_up_to_the_totals(user, options):
    run = user.record(*options, "work", "write", 3, "burn", 0.05)
    [resource] = strict_json(export(user, "otlp", "run.jsonl").stdout)["resourceMetrics"]
    metrics = metrics_of(resource)
    assert not [name for name in metrics if name.startswith("samples.")]
    for name in "user_ns", "written_chars":
        assert sum(point[2] for point in points_of(metrics[f"timem.{name}"])) == run.totals[name]


def test_opentelemetry_reads_otlp(user, known, conda):
    python = conda("opentelemetry-proto") / "bin" / "python"
    run = profile(user, "spin", "first", 0.1, "clock", 0.1, "say", b"\"\xff\n")
    ours = export(user, "otlp", "run.jsonl", known).stdout
    theirs = subprocess.run([python, "-c", OTLP_READER], input=ours, stdout=subprocess.PIPE,
                            encoding="utf-8", timeout=TIME_LIMIT, check=True).stdout
    assert json.loads(theirs) == strict_json(ours)
    counts = collections.Counter()
    recorded = json.loads(theirs)["resourceMetrics"][0]
    for _, _, count, attribute in points_of(metrics_of(recorded)["samples.user.count"]):
        counts[attribute.split("=")[1]] += count
    assert counts == run.profile["samples"]["user"]["by_shlib_name"]
