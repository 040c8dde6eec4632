"""The table of the top files."""
from harness import MIB, strict_json
from schema import SCHEMA

COPY = ["dd", "if=in", "of=out", "bs=64k", "status=none"]


def by_name(summary):
    return {row["path"].rsplit("/", 1)[1]: row for row in summary["files"]["top"]}


def summary_of(user, path):
    return strict_json(user.run("timem-report", "summary", "--json", path, status=None).stdout)


def test_a_copy_inside_the_kernel_counts_for_both_files(user):
    user.write("in", bytes(MIB))
    files = by_name(user.record("--trace-syscalls", "python3", "-S", "-c", """if True:
        import os
        source = os.open("in", os.O_RDONLY)
        os.copy_file_range(source, os.open("copied", os.O_WRONLY | os.O_CREAT), 3000)
        os.sendfile(os.open("sent", os.O_WRONLY | os.O_CREAT), source, None, 500)""").summary)
    assert (files["in"]["read_bytes"], files["in"]["written_bytes"]) == (3500, 0)
    assert (files["copied"]["written_bytes"], files["sent"]["written_bytes"]) == (3000, 500)


def test_bytes_and_time_go_to_their_files_and_the_events_give_the_same(user):
    user.write("in", bytes(3 * MIB))
    run = user.record("--trace-syscalls", *COPY)
    SCHEMA.validate(run.summary)
    files = by_name(run.summary)
    assert (files["in"]["read_bytes"], files["in"]["written_bytes"]) == (3 * MIB, 0)
    assert (files["out"]["read_bytes"], files["out"]["written_bytes"]) == (0, 3 * MIB)
    calls = [call for call in run.of_type("syscall") if call["file"] == files["out"]["path"]]
    assert files["out"]["calls"] == len(calls)
    assert files["out"]["time_ns"] == sum(call["latency_ns"] for call in calls)

    user.write("cut.jsonl", b"".join(run.path.read_bytes().splitlines(True)[:-1]))
    assert summary_of(user, "cut.jsonl")["files"] == run.summary["files"]


def test_it_needs_no_recording(user):
    user.write("in", bytes(3 * MIB))
    rows = user.run("timem", "--trace-syscalls", *COPY).stderr.split("Files:")[1].split("\n")
    [row] = [row for row in rows[2:4] if row.endswith("/in")]
    assert row.split()[:3] == ["3.00", "MiB", "-"]


def test_ranks_add_up(user):
    user.write("in", bytes(MIB))
    for rank in range(2):
        user.run("timem", "--trace-syscalls", "-o", f"job/{rank}.jsonl", *COPY,
                 env={"PMI_RANK": str(rank), "PMI_SIZE": "2", "SLURM_JOB_ID": "7"})
    assert by_name(summary_of(user, "job"))["in"]["read_bytes"] == 2 * MIB
