"""Bad input, help, and the installed package."""
import re
import shutil

import pytest

from harness import MAKEFILE, SOURCE, make


@pytest.mark.parametrize("words, cause", [
    ("-f nan", "not a number"), ("-f 1e9", "above the highest"), ("-f 2,5", "not a number"),
    ("-f -3", "not above zero"), ("-b -1", "from 0 to"), ("-b 99999999999", "from 0 to"),
    ("-d -1", "seconds"), ("--flush-interval 0", "seconds"), ("--format xml", "json"),
    ("-F 99", "signal"), ("-F TERM SIGNOPE", "SIGNOPE"), ("-F KILL", "cannot be relayed"),
    ("-o -", "stdout"), ("--frobnicate", "--frobnicate"), ("-qZ", "'-Z'"), ("-f", "needs a value"),
    ("--pss=2", "takes no value"), ("-f 50 --max-freq 10", "--max-freq"), ("-e ,", "no event"),
    ("-o run.json --profile", ".jsonl"), ("--format json -o run --trace-syscalls", ".jsonl"),
    ("-e " + ",".join(f"e{n}" for n in range(65)), "64 events"),
])
def test_bad_usage_gets_one_line_even_with_best_effort(user, words, cause):
    result = user.run("timem", "--best-effort", *words.split(), "--", "echo", "ran", status=125)
    assert cause in result.stderr and result.stderr.count("\n") == 1 and result.stdout == ""


def test_no_command(user):
    assert "no command" in user.run("timem", status=125).stderr
    assert "-o NAME -- COMMAND" in user.run("timem", "-o", "ls", status=125).stderr


@pytest.mark.parametrize("name, value", [
    ("TIMEM_SAMPLE_FREQ", "fast"), ("TIMEM_SAMPLE", "maybe"), ("TIMEM_BUFFER_SIZE", "-1"),
    ("TIMEM_TIMING_UNITS", "fortnight"), ("TIMEM_MEMORY_UNITS", "a\nb"), ("TIMEM_WIDTH", "9999"),
    ("TIMEM_MEMORY_PRECISION", "x"), ("TIMEM_PSS", "2"), ("TIMEM_PROFILE", "-4")])
def test_a_bad_variable_stops_the_run_unless_best_effort(user, name, value):
    result = user.run("timem", "echo", "ran", env={name: value}, status=125)
    assert name in result.stderr and result.stderr.count("\n") == 1 and result.stdout == ""
    result = user.run("timem", "echo", "ran", env={name: value, "TIMEM_BEST_EFFORT": "1"})
    assert f"warning: {name}" in result.stderr and result.stdout == "ran\n"


@pytest.mark.parametrize("name, cause", [
    ("/no/such/run", "Permission denied"), ("file/run", "Not a directory"),
    ("folder.json", "Is a directory"), ("x" * 300, "too long"), ("/dev/fd/9", "Bad file")])
def test_an_output_that_cannot_be_opened(user, name, cause):
    user.write("file", "")
    user.run("mkdir", "folder.json")
    result = user.run("timem", "-o", name, "echo", "ran", status=125)
    assert cause in result.stderr and result.stdout == ""
    result = user.run("timem", "--best-effort", "--control", "-o", name, "echo", "ran")
    assert cause in result.stderr and "totals" in result.stderr and result.stdout == "ran\n"
    free_name = ["folder.2.json"] if name == "folder.json" else []
    assert sorted(path.name for path in user.home.iterdir()) == ["file", *free_name, "folder.json"]


@pytest.mark.parametrize("flag", ["--mpi", "--disable-mpi", "-i"])
def test_timem_mpi_flags_point_the_way(user, flag):
    assert "timem-report summary" in user.run("timem", flag, "true").stderr.split("\n")[0]


def installed_text(user, path):
    return (user.prefix / "share" / path).read_text().replace("\\-", "-")


def test_every_option_is_in_the_manual_and_completes(user):
    options = set(re.findall(r"^ +(?:-., )?(--[a-z-]+)", user.run("timem", "-?").stdout, re.M))
    assert len(options) > 25
    variables = re.findall(r'"(TIMEM_\w+)"', (SOURCE / "src/cli/option_table.c").read_text())
    manual = installed_text(user, "man/man1/timem.1")
    assert [word for word in [*options, *variables] if word not in manual] == []
    assert set(complete(user, "timem", "--")) == options


def complete(user, *words):
    script = (f". {user.prefix}/share/bash-completion/completions/{words[0]}; "
              'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              f'_{words[0].replace("-", "_")}; echo "${{COMPREPLY[@]}}"')
    return user.run("bash", "-c", script, "bash", *words).stdout.split()


def test_values_and_commands_complete(user):
    assert complete(user, "timem", "--format", "") == ["json", "jsonl"]
    assert "timem-report" in complete(user, "timem", "-f", "5", "timem-r")
    assert complete(user, "timem-ctl", "r") == ["rate", "resume"]


def test_every_metric_is_listed_and_documented(user):
    names = [line.split()[0] for line in user.run("timem", "--list-metrics").stdout.splitlines()]
    assert set(user.record("true").totals) - {"counters"} <= set(names)
    page = installed_text(user, "man/man7/timem-metrics.7")
    assert [name for name in names[1:] if rf"\fB{name}\fR" not in page] == []


def test_the_manuals_format_without_warnings(user):
    if not shutil.which("groff"):
        pytest.skip("groff is not installed")
    pages = list((user.prefix / "share" / "man").glob("*/*"))
    assert len(pages) == len(list((SOURCE / "man").iterdir()))
    for page in pages:
        assert user.run("groff", "-t", "-man", "-ww", "-z", "-Tutf8", page).stderr == ""


def test_links_in_the_docs_lead_somewhere():
    for page in [SOURCE / "README.md", *(SOURCE / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_uninstall_removes_every_file(tmp_path):
    for target, any_files in ("install", True), ("uninstall", False):
        make(target, f"DESTDIR={tmp_path}")
        assert any(path.is_file() for path in tmp_path.rglob("*")) == any_files


@pytest.mark.parametrize("writable", [True, False])
def test_a_plain_install_goes_home_if_the_system_is_closed_to_it(tmp_path, writable):
    if "\nprefix = ${default_prefix}\n" not in MAKEFILE:
        pytest.skip("this build was given a --prefix")
    system, home = tmp_path / "system", tmp_path / "home"
    if writable:
        system.mkdir()
    make("install", f"system_prefix={system}", f"HOME={home}", "DESTDIR=")
    chosen = system if writable else home / ".local"
    assert list(tmp_path.glob("**/bin/timem")) == [chosen / "bin" / "timem"]
