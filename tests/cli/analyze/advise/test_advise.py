"""`advise`: one request for each name, from all its runs."""
import ast
import shutil

import pytest
from harness import MIB, strict_json
from past_runs import write_past_run
from synthetic import HOSTILE

GIB = 1 << 30
GRANT = {"cpus": 4, "memory_bytes": 16 * GIB, "time_s": 3600}


def advise(user, *options, **more):
    return user.run("timem-report", "advise", *options, "runs", **more).stdout


def requests(user, *options):
    entries = strict_json(advise(user, "--json", *options))["requests"]
    return {entry["name"]: entry for entry in entries}


def test_the_margin_grows_with_the_spread_and_shrinks_with_the_runs(user):
    for name, count, lowest in ("one", 1, 8000), ("few", 3, 8000), ("many", 12, 8000), \
            ("spread", 12, 4000):
        for index in range(count):
            write_past_run(user, name=name, mib=lowest if index else 8000, seconds=3600)
    found = requests(user)
    assert {name: (each["runs"], each["memory_bytes"] // MIB, each["time_s"] // 60, each["risk"])
            for name, each in found.items()} == {
        "one": (1, 11456, 110, 0.1), "few": (3, 9856, 90, 0.03), "many": (12, 9280, 83, 0.01),
        "spread": (12, 12736, 83, 0.01)}
    assert found["few"]["request"] in advise(user)


def test_what_it_saves(user):
    for _ in range(3):
        write_past_run(user, mib=3200, allocation=GRANT)
    assert "75% memory, 75% CPUs" in advise(user)


def test_a_run_that_ran_out_of_memory_is_a_lower_bound(user):
    write_past_run(user, mib=1000)
    write_past_run(user, mib=3900, seconds=2, signal=9,
                   summary={"cgroup": {"oom_kills": 1, "memory_limit_bytes": 4 * GIB}})
    entry = requests(user)["align"]
    assert entry["memory_bytes"] > 1.3 * 4 * GIB
    assert (entry["cut_short"], entry["risk"], entry["runs"]) == ("oom", None, 2)
    assert "the least to try" in advise(user)

    write_past_run(user, mib=4500)
    assert requests(user)["align"]["cut_short"] is None


def test_a_run_that_ran_out_of_time_is_a_lower_bound(user):
    write_past_run(user, seconds=600)
    write_past_run(user, seconds=3590, signal=15, allocation=GRANT)
    entry = requests(user)["align"]
    assert entry["time_s"] >= 5400 and entry["cut_short"] == "signal"


def test_early_failures_and_copies_are_left_out_and_counted(user):
    paths = [write_past_run(user) for _ in range(3)]
    clean = requests(user)["align"]["request"]
    shutil.copy(paths[0], user.home / "runs/copy.jsonl")
    write_past_run(user, seconds=0.2, mib=2, code=127)
    write_past_run(user, seconds=0.2, mib=2, code=127, name="typo")
    found = requests(user)
    assert (found["align"]["request"], found["align"]["runs"]) == (clean, 3)
    assert (found["typo"]["request"], found["typo"]["runs"]) == (None, 0)
    text = advise(user)
    assert "align: Left out: 1 run that failed at once." in text and "1 copy" in text


def test_a_few_large_tasks_get_their_own_request(user):
    for task in range(700, 720):
        write_past_run(user, mib=30000 if task == 702 else 1000 + task,
                       job={"array_id": "10", "array_task": str(task)})
    entry = requests(user)["align"]
    (outlier,) = entry["outliers"]
    assert entry["memory_bytes"] < 2500 * MIB < 36000 * MIB < outlier["memory_bytes"]
    assert [line for line in advise(user).splitlines()
            if "10_702" in line and outlier["request"] in line]
    assert "retries=5" in advise(user, "--for", "snakemake")
    assert "10_702" in user.run("timem-report", "summary", "runs").stdout


def test_a_heap_that_is_a_share_of_the_grant_keeps_its_room(user):
    for _ in range(10):
        write_past_run(user, command=["java", "Main"], summary={
            "cgroup": {"memory_limit_bytes": 16 * GIB}})
    alone = strict_json(user.run("timem-report", "summary", "--json",
                                 next((user.home / "runs").iterdir())).stdout)["advice"]
    assert requests(user)["align"]["memory_bytes"] >= alone["memory_bytes"] > 4000 * MIB


def test_named_commands_of_one_job_are_runs_and_its_unnamed_steps_are_not(user):
    for index in range(3):
        write_past_run(user, start=index * 600, name="rule", job={"id": "a", "named": True})
        write_past_run(user, start=index * 600, name="script", job={"id": "b"})
        write_past_run(user, start=index * 600, name="whole", job={"id": "c", "named": True},
                       command=[f"step{index}"])
    write_past_run(user, name="wrap")
    found = requests(user)
    assert {name: entry["runs"] for name, entry in found.items()} == {
        "rule": 3, "script": 1, "whole": 1, "app": 1}
    assert found["rule"]["time_s"] < 1800 < found["script"]["time_s"] == found["whole"]["time_s"]
    assert "for one of them alone" in advise(user)


@pytest.mark.parametrize("seconds, mib, kinds", [
    (lambda gib: 600 * gib, lambda gib: 2000, ("line", "flat")),
    (lambda gib: 3000, lambda gib: 1000 + 100 * gib, ("flat", "line")),
    (lambda gib: 60 * gib**2, lambda gib: 500 * gib, ("power", "line"))])
@pytest.mark.parametrize("wanted", [3, 40])
def test_input_sizes(user, seconds, mib, kinds, wanted):
    for gib, noise in zip([1, 2, 3, 4, 6, 8], [1, 1.02, 0.99, 1.01, 0.98, 1]):
        write_past_run(user, seconds(gib) * noise, mib(gib) * noise, input_bytes=gib * GIB)
    entry = requests(user, f"--input-size={wanted}G")["align"]
    assert (entry["scaling"]["time"], entry["scaling"]["memory"]) == kinds
    assert 1.1 < entry["memory_bytes"] / MIB / mib(wanted) < 1.4
    assert 1.2 < entry["time_s"] / seconds(wanted) < 2.2
    text = " ".join(advise(user, f"--input-size={wanted} GiB").split())
    assert ("5 times the largest" in text) == (wanted == 40)
    assert ("not followed" in text) == ("flat" in kinds)


def test_cpu_times_show_a_rise_that_noisy_wall_times_hide(user):
    for gib, seconds in enumerate([3000, 1500, 4000, 2500], 1):
        write_past_run(user, seconds=seconds, cpu=600 * gib, input_bytes=gib * GIB)
    assert 1 < requests(user, "--input-size=40G")["align"]["time_s"] / (600 * 40) < 2.2


def test_sizes_that_cannot_show_a_trend(user):
    write_past_run(user, input_bytes=GIB)
    write_past_run(user, name="unsized")
    found = requests(user, "--input-size=3G")
    assert found["align"]["memory_bytes"] > 3000 * MIB and found["align"]["risk"] is None
    assert found["unsized"]["scaling"] is None
    assert "unsized: Not scaled" in advise(user, "--input-size=3G")


@pytest.mark.parametrize("size", ["40", "big", "-1G", "", "4X", "1e99G"])
def test_a_bad_size_gets_an_example(user, size):
    result = user.run("timem-report", "advise", f"--input-size={size}", ".", status=2)
    assert "such as 40G" in result.stderr


def test_a_name_stays_text(user):
    write_past_run(user, name=HOSTILE)
    assert list(requests(user)) == [HOSTILE]
    for system in "slurm", "htcondor", "nextflow", "snakemake":
        assert "\x1b" not in advise(user, "--for", system)
    definition, call = ast.parse(advise(user, "--for", "snakemake")).body
    assert call.value.args[0].value.startswith(HOSTILE[:HOSTILE.index("\x1b")])


def test_nextflow_selects_the_name_and_no_pattern(user):
    write_past_run(user, name="RNA:it's (a.b)")
    assert r"withName: 'RNA:it\'s \\(a\\.b\\)' {" in advise(user, "--for", "nextflow")


def test_a_broken_file_is_named_and_skipped(user):
    first = write_past_run(user).read_text().splitlines()[0]
    user.write("runs/broken.jsonl", first[:40] + "\n")
    user.write("runs/package.json", "{}")
    result = user.run("timem-report", "advise", "runs", status=2)
    assert "align" in result.stdout
    assert "broken.jsonl" in result.stderr and "package.json" in result.stderr
