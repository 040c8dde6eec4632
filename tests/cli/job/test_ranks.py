"""timem-report summary of several recordings."""
import shutil

import pytest
from harness import MIB
from summaries import EPOCH, SECOND, summarize, write_run


def write_ranks(user, ranks, stem="run", **common):
    """`ranks` maps each rank to what is special about it."""
    for rank, own in ranks.items():
        write_run(user, f"{stem}.rank{rank}.jsonl", rank=rank,
                  **{"size": len(ranks), **common, **own})


def test_spread_names_the_ranks_and_hosts(user):
    write_ranks(user, {0: dict(cpu=2), 1: dict(cpu=1), 2: dict(cpu=10, host="n2"), 3: dict(cpu=3)})
    text, merged = summarize(user, ".")
    assert merged["across_ranks"]["user_ns"] == {
        "min": SECOND, "median": 2.5 * SECOND, "mean": 4 * SECOND, "max": 10 * SECOND,
        "sum": 16 * SECOND, "min_rank": 1, "min_host": "n1", "max_rank": 2, "max_host": "n2",
        "imbalance": 2.5, "ranks": 4}
    assert merged["complete"] and merged["exit"]["code"] == 0
    assert (merged["totals"]["t_ns"], merged["totals"]["user_ns"]) == (SECOND, 16 * SECOND)
    assert merged["totals"]["peak_rss_bytes"] == 10 * MIB
    assert merged["quality"]["samples"] == 8
    assert "4 ranks on 2 nodes, job 7" in text
    assert "CPU time 1.00 s 1 2.50 s 10.0 s 2 on n2 Memory" in " ".join(text.split())
    assert "CPU time 1.00 s 1 on n1 2.50 s 10.0 s 2 on n2 2.50" in " ".join(
        summarize(user, "--all", ".")[0].split())


def test_a_lesser_figure_has_a_row_only_if_it_differs_and_matters(user):
    write_ranks(user, {rank: dict(totals={"read_chars": 100 * MIB + rank, "major_faults": rank,
                                          "written_chars": rank * 100 * MIB}) for rank in range(3)})
    text, merged = summarize(user, ".")
    labels = ["Read", "Major faults", "Written"]
    assert [label for label in labels if label in text] == ["Written"]
    assert all(label in summarize(user, "--all", ".")[0] for label in labels)
    assert {"read_chars", "major_faults"} < set(merged["across_ranks"])


def test_memory_peaks_add_up_only_when_they_coincide(user):
    write_ranks(user, {
        0: dict(rss=(500, 100, 100, 100)), 1: dict(rss=(100, 100, 500, 100)),
        # The same two shapes, but the later start makes the peaks meet.
        2: dict(rss=(500, 100, 100, 100), host="n2", start=2.5),
        3: dict(rss=(100, 100, 500, 100), host="n2")})
    text, merged = summarize(user, ".")
    assert [(node["host"], node["rss_bytes"], node["exact"]) for node in merged["nodes"]] == [
        ("n2", 1000 * MIB, True), ("n1", 600 * MIB, True)]
    assert merged["nodes"][0]["unix_ns"] == EPOCH + 2.5 * SECOND
    assert merged["advice"]["memory_high_bytes"] == 1000 * MIB
    assert "--mem=1216M" in text


ALIGNED = {"aligned_ticks": True, "sample_freq": 1}


def hand_over(user, first, second):
    """Between two ticks rank 0 takes 400 MiB and rank 1, which is sampled 1 ms later, frees it."""
    write_ranks(user, {0: dict(rss=(100, 500, 100), header={"config": first}, start=0.001),
                       1: dict(rss=(500, 100, 100), header={"config": second}, start=0.002)})


def test_ranks_that_tick_together_are_summed_tick_by_tick(user):
    hand_over(user, ALIGNED, ALIGNED)
    text, merged = summarize(user, ".")
    assert merged["nodes"] == [{"host": "n1", "ranks": 2, "rss_bytes": 600 * MIB, "unix_ns": EPOCH,
                                "exact": True, "simultaneous": True}]
    assert "Node peak 600 MiB on n1" in text


@pytest.mark.parametrize("first, second, mib", [
    ({}, {}, 1000), (ALIGNED, {}, 1000), (ALIGNED, {**ALIGNED, "sample_freq": 2}, 600)])
def test_a_sum_of_other_ranks_is_not_called_simultaneous(user, first, second, mib):
    hand_over(user, first, second)
    text, merged = summarize(user, ".")
    node, = merged["nodes"]
    assert (node["rss_bytes"], node["simultaneous"]) == (mib * MIB, False)
    assert "Node peak about " in text


@pytest.mark.parametrize("ranks, cause, simultaneous", [
    ([0], "rate", False), ([0, 1], "rate", True), ([0], "auto", True)])
def test_a_new_rate_must_reach_every_rank(user, ranks, cause, simultaneous):
    hand_over(user, ALIGNED, ALIGNED)
    event = f'{{"type": "rate", "t_ns": 0, "period_ns": {SECOND}, "cause": "{cause}"}}\n'
    for rank in ranks:
        name = f"run.rank{rank}.jsonl"
        header, *rest = (user.home / name).read_text().splitlines(keepends=True)
        user.write(name, "".join([header, event, *rest]))
    assert summarize(user, ".")[1]["nodes"][0]["simultaneous"] == simultaneous


def test_a_spike_between_samples_raises_the_nodes_request(user):
    write_ranks(user, {0: dict(rss=(100,)),
                       1: dict(rss=(100,), totals={"peak_rss_bytes": 550 * MIB})})
    advice = summarize(user, ".")[1]["advice"]
    assert (advice["memory_low_bytes"], advice["memory_high_bytes"]) == (550 * MIB, 650 * MIB)


def test_failed_missing_incomplete_and_duplicate_ranks(user):
    write_ranks(user, {0: {}, 1: dict(signal=15, rss=(1, 1, 1)), 2: dict(code=3),
                       5: dict(finished=False)}, size=8)
    shutil.copy(user.home / "run.rank0.jsonl", user.home / "same.jsonl")
    text, merged = summarize(user, ".")
    ranks = merged["ranks"]
    assert (ranks["found"], ranks["missing"]) == (4, [3, 4, 6, 7])
    assert [[entry["rank"] for entry in ranks[key]]
            for key in ("failed", "incomplete", "duplicate")] == [[1, 2], [5], [0]]
    assert not merged["complete"] and merged["exit"]["code"] == 3
    assert merged["across_ranks"]["t_ns"]["ranks"] == 4
    assert "user_ns" in merged["quality"]["lower_bounds"]
    assert "Rank 2 on n1 failed first" in text and "Failed:" not in text
    text = summarize(user, "--all", ".")[0]
    for words in ("4 of 8 ranks", "Missing: 4 ranks (3-4, 6-7)", "rank 1 on n1: killed by SIGTERM",
                  "rank 2 on n1: status 3 (the first to end)", "same.jsonl", "Request at least"):
        assert words in text


def test_an_unreadable_file_does_not_hide_the_rest(user):
    write_ranks(user, {0: {}, 2: {}}, size=3)
    user.write("run.rank1.jsonl", '{"type":"header","format_version":99}\n')
    text, merged = summarize(user, ".", status=2)
    assert merged["ranks"]["missing"] == [1] and "2 of 3 ranks" in text
    assert [name.split("/")[-1] for name in merged["unreadable"]] == ["run.rank1.jsonl"]


def test_a_launcher_that_gives_no_size(user):
    write_ranks(user, {0: {}, 2: {}}, size=None)
    assert summarize(user, ".")[1]["ranks"]["missing"] == [1]


def test_an_absurd_size_is_not_listed_in_full(user):
    write_ranks(user, {0: {}, 1: {}}, size=10**15)
    text, merged = summarize(user, ".")
    assert merged["ranks"]["missing_count"] == 10**15 - 2
    assert "(2-999999999999999)" in text


def test_a_cgroups_figures_are_not_added_up(user):
    write_ranks(user, {0: {}, 1: dict(signal=9)}, totals={"cgroup_oom_kills": 1},
                header={"cgroup": {"memory_limit_bytes": 1024 * MIB}})
    text, merged = summarize(user, ".")
    assert merged["totals"]["cgroup_oom_kills"] == 1
    assert merged["across_ranks"]["cgroup_oom_kills"]["sum"] is None
    assert "Rank 1 on n1 and 1 more:\n    Out of memory" in text
    assert merged["advice"]["memory_bytes"] == 1248 * MIB


def test_launches_without_ids_are_told_apart(user):
    write_ranks(user, {0: {}, 1: {}}, stem="a", job_id=None)
    write_ranks(user, {0: {}, 1: {}}, stem="b", job_id=None, start=0.1, cpu=2)
    for run, start in ("c", 10), ("d", 20):
        for rank in 0, 1:
            write_run(user, f"{run}{rank}.jsonl", rank, 2, job_id=None, start=start, cpu=start)
    rows = summarize(user, ".")[1]["runs"]
    assert [(row["ranks"], row["cpu_ns"] // SECOND) for row in rows] == [
        (2, 40), (2, 20), (2, 4), (2, 2)]


def test_unrelated_runs_give_the_heaviest(user):
    for i in range(30):
        write_run(user, f"{i}.jsonl", cpu=i / 100, rss=(900 if i == 2 else 10,), code=int(i == 1),
                  job_id=str(i))
    text, table = summarize(user, ".")
    assert [row["file"].split("/")[-1] for row in table["runs"]] == [
        f"{i}.jsonl" for i in reversed(range(30))]
    assert table["advice"]["memory_high_bytes"] == 900 * MIB
    assert "30 runs" in text and "1 failed" in text and "1.jsonl: status 1" in text
    assert "900 MiB  ok" in text


def test_a_folder_with_one_ordinary_run_gets_its_full_summary(user):
    write_run(user, "only.jsonl")
    assert summarize(user, ".")[1]["totals"]["user_ns"] == SECOND


def test_a_window_narrows_every_rank(user):
    write_ranks(user, {0: dict(rss=(900, 10, 10, 10)), 1: dict(rss=(10, 10, 20, 10))})
    text, merged = summarize(user, "--from", "1s", ".")
    assert merged["nodes"][0]["rss_bytes"] == 30 * MIB and "only the window" in text


def test_names_stay_text(user):
    write_ranks(user, {0: {}, 1: dict(code=1)}, stem="a\x1b[2J", host="h\x1b[2J\n", job_id="\x9b",
                header={"command": ["é" * 200 + "\x07"]})
    for _ in range(2):
        text = summarize(user, ".")[0]
        assert all(letter == "\n" or letter.isprintable() for letter in text)
        write_run(user, "other.jsonl")
