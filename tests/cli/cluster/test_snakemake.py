"""A workflow is recorded under a real Slurm, and then runs again with the advice pasted in."""
import shutil

import pytest
from debian_snakemake import unpacked_snakemake
from harness import MIB, SOURCE, strict_json

pytestmark = pytest.mark.deep

RULES = """
include: "timem.smk"
rule all:
    input: expand("{n}.xz", n=[100000, 300000])
rule shuffle:
    output: "{n}.txt"
    resources: mem_mb=1000, runtime=9
    shell: "seq {wildcards.n} | shuf > {output}"
rule pack:
    input: "{n}.txt"
    output: "{n}.xz"
    threads: 2
    resources: mem_mb=1000, runtime=9
    shell: "sort -n {input} | xz -T1 -4 > {output}"
"""


def run_workflow(user, slurm, snakemake, folder):
    """Gives the jobs. Each is recorded whole, with the Snakemake that runs in it."""
    user.write("submit", 'sbatch --mem=$1 --time=$2 -c$3 --wrap "timem -q -o $4/%j.jsonl -- $5"')
    submit = "sh submit {resources.mem_mb} {resources.runtime} {threads} " + folder
    # With CI set, Snakemake looks at its jobs every second, not every ten.
    slurm.run(user, "env", "CI=true", *snakemake, "--forceall", "--jobs=2", "--cluster", submit)
    slurm.wait_for_empty_queue()
    return [user.recording(path) for path in (user.home / folder).iterdir()]


def test_advice_fits_every_job_in_less_memory(user, slurm):
    shutil.copy(SOURCE / "examples/timem.smk", user.home)
    user.write("Snakefile", RULES)
    with unpacked_snakemake() as snakemake:
        before = run_workflow(user, slurm, snakemake, "before")
        advice = user.run("timem-report", "advise", "--for", "snakemake", "timem-output").stdout
        user.write("Snakefile", RULES + advice)
        after = run_workflow(user, slurm, snakemake, "after")

    assert "# pack: 2 runs" in advice and len(before) == len(after) == 4
    assert {job.header["allocation"]["memory_bytes"] for job in before} == {1000 * MIB}
    assert max(job.header["allocation"]["memory_bytes"] for job in after) < 500 * MIB
    for row in strict_json(user.run("timem-report", "summary", "--json", "after").stdout)["runs"]:
        assert row["efficiency"]["memory"] < 1
    states = slurm.administer("squeue", "-h", "--states=all", "-o", "%T").split()
    assert states == ["COMPLETED"] * 8
