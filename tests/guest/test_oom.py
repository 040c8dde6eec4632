"""Jobs that outgrow the memory that Slurm gave them."""
import signal

from harness import MIB, strict_json


def findings(guest):
    result = guest.run("timem-report", "summary", "--json", "run.jsonl", status=None)
    return {each["id"]: each for each in strict_json(result.stdout)["findings"]}


def test_an_oom_kill_is_found_and_slurm_sees_it_too(slurm, guest):
    """timem is idle at the time. If it needs a page in the moment between the victim's end and the
    release of its memory, the kernel kills it too, and a slow machine makes that moment long."""
    bare = guest.run("srun", "--mem=100M", "work", "touch", 300, status=None)
    result = guest.run("srun", "--mem=100M", "timem", "-f", 0.01, "-o", "run.jsonl", "--",
                       "work", "sleep", 2, "touch", 300, status=bare.returncode)
    assert bare.returncode != 0
    for stderr in bare.stderr, result.stderr:
        assert "Detected 1 oom_kill event" in stderr and "task 0: Out Of Memory" in stderr
    assert "Out of memory: the kernel killed 1 process" in result.stderr

    run = guest.recording()
    assert run.summary["exit"]["signal"] == signal.SIGKILL
    assert run.totals["cgroup_oom_kills"] == 1
    assert 80 * MIB < run.totals["peak_rss_bytes"] < 110 * MIB
    finding = findings(guest)["out_of_memory"]
    assert finding["severity"] == "error" and finding["evidence"]["limit_bytes"] == 100 * MIB
    assert "--mem=128M" in finding["remedy"]


def test_a_kill_that_takes_timem_too_is_suspected(slurm, guest):
    result = guest.run("srun", "--mem=100M", "--oom-kill-step=1", "timem", "-f", 10,
                       "--flush-interval", 0.1, "-o", "run.jsonl", "--",
                       "work", "touch", 94, "sleep", 3, "touch", 300, status=1)
    assert "Out Of Memory" in result.stderr and guest.recording().summary is None
    assert "--mem=128M" in findings(guest)["memory_near_limit"]["remedy"]
