"""The module file and the Snakemake set-up, from the archive, with the real programs."""
import pytest

import conda_forge
from debian_snakemake import unpacked_snakemake
from harness import MIB, strict_json

EXAMPLES = "share/doc/timem/examples"


@pytest.mark.parametrize("linked", ["folder", "file"])
@pytest.mark.parametrize("package, start_up", [
    ("environment-modules", "init/bash"), ("lmod", "lmod/lmod/init/bash")])
def test_the_module_loads_and_unloads(user, unpacked, package, start_up, linked):
    """Lmod loads no Tcl file whose own name has a space, so both ways go through a link."""
    modules = unpacked / EXAMPLES / "modulefiles"
    if linked == "file":
        user.run("mkdir", "-p", "modules/timem")
        user.run("ln", "-s", modules / "timem", "modules/timem/1.0")
    else:
        user.run("ln", "-s", modules, "modules")
    script = """. "$1"; module use "$2" && module load timem && command -v timem &&
        timem -q -o run.jsonl true && echo "${MANPATH%%:*}" && module unload timem &&
        ! type -P timem"""
    system = conda_forge.install(package)
    result = user.run("bash", "+h", "-c", script, "bash", system / start_up, user.home / "modules",
                      env={"PATH": "/usr/bin:/bin"})
    assert result.stdout.splitlines() == [f"{unpacked}/bin/timem", f"{unpacked}/share/man"]
    assert user.recording().summary


@pytest.fixture(scope="module")
def snakemake():
    with unpacked_snakemake() as words:
        yield [*words, "--cores", "2"]


@pytest.fixture
def workflow(user, unpacked, snakemake):
    """workflow(RULES) runs them, with the example included."""
    user.run("cp", unpacked / EXAMPLES / "timem.smk", ".")

    def run(rules, **options):
        user.write("Snakefile", 'include: "timem.smk"\n' + rules)
        return user.run(*snakemake, **options)
    return run


RULES = """
rule all:
    input: "counts"
rule numbers:
    output: "{sample}.txt"
    shadow: "minimal"
    shell: "seq 5 | sort -r > {output:q}"
rule hold:
    input: "a.txt", "b 5%.txt"
    output: "both"
    script: "hold.py"
rule count:
    input: "both"
    output: "counts"
    run:
        shell("wc -l < {input} > {output}")
"""
HOLD = """
held = b"x" * (200 << 20)
open(snakemake.output[0], "w").writelines(open(name).read() for name in snakemake.input)
"""


@pytest.mark.parametrize("variables", [{}, {"SLURM_JOB_ID": "7", "SLURM_PROCID": "0"}])
def test_each_step_gets_a_file_and_a_request(user, workflow, variables):
    user.write("hold.py", HOLD)
    workflow(RULES, env=variables)
    assert (user.home / "counts").read_text() == "10\n"

    sizes = {path.name.rsplit(".", 3)[0]: user.recording(path).header.get("input_bytes")
             for path in (user.home / "timem-output").iterdir()}
    assert sizes == {"numbers.a": None, "numbers.b_5_": None, "hold": 20, "count": 20}
    advice = strict_json(user.run("timem-report", "advise", "--json", "timem-output").stdout)
    memory = {step["name"]: step["memory_high_bytes"] for step in advice["requests"]}
    assert set(memory) == {"numbers", "hold", "count"}
    assert memory.pop("hold") > 200 * MIB > 10 * max(memory.values())


def test_a_step_fails_as_it_would_without_timem(user, workflow):
    workflow('rule broken:\n    shell: "(exit 3) | cat; touch went-on"\n', status=1)
    (path,) = user.home.glob("timem-output/broken.*.jsonl")
    assert user.recording(path).summary["exit"]["code"] == 3
    assert not (user.home / "went-on").exists()


def test_the_workflow_runs_without_timem(user, workflow):
    result = workflow('rule one:\n    shell: "touch ran"\n', env={"PATH": "/usr/bin:/bin"})
    assert "not recorded" in result.stderr and (user.home / "ran").exists()
