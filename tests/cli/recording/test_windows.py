"""A window of a long recording is found without reading all of it, and is what that would give."""
import gzip

import pytest
from harness import needs_zlib
from report_samples import S, lines, mark, recording, sample, save, summarize, trouble

CONFIG = {"flush_interval": 1}
FRAME = {"type": "frame", "id": 1, "function": "solve", "shlib_name": "solver", "offset": 1}


def long_run(count=1500, with_stacks=False):
    """Events come ahead of samples that are up to 20 s earlier."""
    body = [{**FRAME, "t_ns": 0}] if with_stacks else []
    for seq in range(count):
        if seq % 10 == 0:
            body.append(mark(seq + 20, f"step{seq}"))
        if with_stacks:
            body.append({"type": "stack", "t_ns": (seq + 3) * S, "weight_ns": S, "frames": [1]})
        body.append(sample(seq, seq + 1, seq / 2, rss=seq % 97, peak=97, read=seq))
    return recording(body, config=CONFIG, **({"profile": {}} if with_stacks else {}))


def export(user, name, *window):
    result = user.run("timem-report", "export", "--format", "jsonl", *window, name)
    return result.stdout, result.stderr.replace(name, "")


@needs_zlib
@pytest.mark.parametrize("name", ["run.jsonl", pytest.param("run.json", marks=pytest.mark.deep)])
@pytest.mark.parametrize("kept", [1, 0.95])
def test_a_window_is_that_of_a_file_that_must_be_read_whole(user, name, kept):
    records = long_run()
    records[-120]["rss_bytes"] = -1
    text = save(user, records, name).read_bytes()
    text = text[:int(len(text) * kept)]
    user.write(name, text)
    user.write("whole.gz", gzip.compress(text, 1))
    for window in ["--from", "-5m"], ["--from", "700", "--to", "step900"], ["--from", "step1000"]:
        records, notes = export(user, name, *window)
        assert (records, notes) == export(user, "whole.gz", *window)
        assert ("torn at line" in notes) == (kept < 1)


def test_damage_is_seen_inside_the_window_and_named_by_its_line(user):
    text = lines(long_run()).splitlines(True)
    text[100] = text[1500] = "damaged\n"
    user.write("run.jsonl", "".join(text))
    assert "line 101:" in trouble(user, "summary", "--from", "30", "run.jsonl")
    assert "line 1501:" in trouble(user, "summary", "--from", "1200", "run.jsonl")
    assert summarize(user, "--from", "-10s", "run.jsonl")["totals"]["t_ns"] == 10 * S


def test_stacks_in_a_window_keep_their_frames(user):
    records = long_run(with_stacks=True)
    user.write("ours.jsonl", lines(records))
    user.write("spaced.jsonl", lines(records, separators=None))
    assert export(user, "ours.jsonl", "--from", "-100s") == export(user, "spaced.jsonl", "--from",
                                                                   "-100s")
    folded = user.run("timem-report", "export", "--format", "folded", "--from", "-100s",
                      "ours.jsonl").stdout
    assert "solve" in folded and len(folded.splitlines()) == 1


def test_threads_give_every_sample_of_a_long_file_in_order(user):
    user.write("run.jsonl", lines(long_run(16000)))
    rows = user.run("timem-report", "export", "--format", "csv", "run.jsonl").stdout.splitlines()
    assert [row.split(",")[0] for row in rows[1:]] == list(map(str, range(16000)))
    assert summarize(user, "run.jsonl")["sampling"]["marks"] == 1600
