"""Jobs under Slurm with cgroup v2."""
import pytest
from machine import wait_until


@pytest.mark.parametrize("slurm, tracker, all_are_signalled", [
    ("default", "cgroup", False), ("signal-children", "cgroup", True),
    ("linuxproc", "linuxproc", True)], indirect=["slurm"])
def test_each_variant_of_slurm_signals_whom_it_should(slurm, guest, tracker, all_are_signalled):
    """The tests of timem's signals prove nothing unless the variants differ in this."""
    assert f"proctrack/{tracker}" in guest.run("scontrol", "show", "config").stdout
    guest.write("child", "trap 'echo child' USR1; : >ready; until [ -e end ]; do sleep 0.1; done")
    step = guest.start("srun", "sh", "-c", "trap 'sleep 1; : >end' USR1; sh child & wait; wait")
    wait_until(lambda: guest.exists("ready"))
    guest.run("scancel", "--signal=USR1", slurm.only_job())
    assert step.finish().stdout == ("child\n" if all_are_signalled else "")


def test_a_bare_mpi_program_checkpoints_once(slurm, guest):
    step = guest.start("srun", "--mpi=pmi2", "-n", 2, "mpi_checkpoint")
    wait_until(lambda: guest.exists("ready0", "ready1"))
    assert guest.read("ready1") == "1 of 2\n"
    job = slurm.only_job()
    guest.run("scancel", "--signal=USR1", job)
    wait_until(lambda: guest.exists("checkpoint0", "checkpoint1"))
    guest.run("scancel", "--signal=TERM", job)
    assert sorted(step.finish().stdout.splitlines()) == [
        f"rank {rank}: 1 USR1, 1 TERM" for rank in (0, 1)]


@pytest.mark.parametrize("slurm", ["soft-memory"], indirect=True)
def test_the_soft_variant_sets_memory_high_below_the_limit(slurm, guest):
    script = "cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/.. && cat memory.high memory.max"
    limits = guest.run("srun", "--mem=100M", "sh", "-c", script).stdout.split()
    assert limits == [str(100 << 20), str(150 << 20)]
