"""--name, --input-size, and their places in a recording's name."""
import re

import pytest
from harness import strict_json


def test_a_name_replaces_the_schedulers(user):
    slurm = {"SLURM_JOB_ID": "7", "SLURM_JOB_NAME": "script"}
    user.run("timem", "-q", "-o", "%{name}.jsonl", "true", env=slurm)
    user.run("timem", "-q", "--name", "../a b", "-o", "%{name}.jsonl", "true", env=slurm)
    user.run("timem", "-q", "-o", "%{name}.jsonl", "true")
    assert user.recording("script.jsonl").header["job"]["name"] == "script"
    assert user.recording("_._a_b.jsonl").header["job"]["name"] == "../a b"
    assert "input_bytes" not in user.recording("true.jsonl").header


def test_times_sort_and_differ(user):
    for size in 1, 2, 3:
        user.run("timem", "-q", "-o", "runs/%{time}.jsonl", "true",
                 env={"TIMEM_NAME": "step", "TIMEM_INPUT_SIZE": f"{size}K"})
    paths = sorted((user.home / "runs").iterdir())
    assert all(re.fullmatch(r"\d{8}T\d{6}\.\d{6}Z\.jsonl", path.name) for path in paths)
    assert [user.recording(path).header["input_bytes"] for path in paths] == [1024, 2048, 3072]
    (entry,) = strict_json(user.run("timem-report", "advise", "--json", "runs").stdout)["requests"]
    assert (entry["name"], entry["runs"]) == ("step", 3)


def test_input_sizes_add_up_and_replace_the_variable(user):
    user.write("reads.fq", "x" * 100)
    user.run("timem", "-q", "--input-size", "reads.fq", "--input-size=1.5 kB", "--input-size", "7",
             "-o", "run.jsonl", "true", env={"TIMEM_INPUT_SIZE": "1G"})
    assert user.recording().header["input_bytes"] == 1607


@pytest.mark.parametrize("value", ["absent.fq", ".", "-3G", "4X"])
def test_a_bad_input_size_gets_an_example(user, value):
    assert "such as 40G" in user.run("timem", f"--input-size={value}", "true", status=125).stderr
