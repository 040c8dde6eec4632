"""timem-report summary of many jobs: trees of folders, waste, groups, CSV and scaling."""
import csv
import gzip
import io
import json

import pytest
from harness import FIXTURES, MIB, SOURCE, strict_json
from summaries import SECOND, summarize, write_run
from synthetic import Run

# A list reads the samples of a file whose summary lacks this part.
BUSY = {"activity": {"awake_ns": 200 * SECOND, "active_ns": 200 * SECOND}}


def write_job(user, name, owner="ann", cpus=None, seconds=10, number="1", account=None,
              job_name=None, command=("./app",), threading=None, megabytes=10, **others):
    user.run("mkdir", "-p", f"./{name}".rpartition("/")[0])
    job = {"id": number, "step": None, "rank": others.get("rank", 0), "size": others.get("size", 1),
           "launcher": "slurm", "account": account, "name": job_name}
    return write_run(user, name, rss=(megabytes,) * seconds, **others, header={
        "user": owner, "job": job, "command": list(command), "threading": threading or {},
        "allocation": {"cpus": cpus, "ranks": others.get("size", 1)}})


def listed(user, *words, **options):
    return strict_json(user.run("timem-report", "summary", "--json", *words, **options).stdout)


def rows_of(user, *words):
    text = user.run("timem-report", "summary", "--csv", *words).stdout
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def site(user):
    """Jobs 1 to 4 leave 70, 2, 15 and an unknown number of CPU seconds idle."""
    write_job(user, "site/ann/mon/1/a.jsonl", cpus=8, cpu=10, account="bio", job_name="fold")
    write_job(user, "site/ann/tue/2/a.jsonl", cpus=2, cpu=38, seconds=20, number="2", account="geo")
    for rank in 0, 1:
        write_job(user, f"site/bob/mon/3/{rank}.jsonl", "bob", 4, number="3", rank=rank, size=2,
                  cpu=12.5, account="bio", command=["/opt/bin/md", "x"], megabytes=300)
    write_job(user, "site/old/4.jsonl", None, number="4", seconds=30, cpu=30, code=2)
    return "site"


@pytest.mark.parametrize("order, numbers", [
    (None, "2431"), ("cpu", "2431"), ("waste", "1324"), ("memory", "3241"), ("time", "4231")])
def test_the_order_of_jobs(user, site, order, numbers):
    runs = listed(user, site, *(["--sort", order] if order else []))["runs"]
    assert "".join(run["job_id"] for run in runs) == numbers


@pytest.mark.parametrize("key, groups", [
    ("user", [("ann", 2, 72), ("bob", 1, 15), (None, 1, None)]),
    ("account", [("bio", 2, 85), ("geo", 1, 2), (None, 1, None)]),
    ("name", [("fold", 1, 70), (None, 3, 17)]),
    ("program", [("app", 3, 72), ("md", 1, 15)])])
def test_groups_say_who_wastes_what(user, site, key, groups):
    expected = [(name, jobs, idle and idle * SECOND) for name, jobs, idle in groups]
    assert [(group["key"], group["jobs"], group["idle_cpu_ns"])
            for group in listed(user, "--by", key, site)["groups"]] == expected
    assert [(row["key"] or None, int(row["jobs"]), int(row["idle_cpu_ns"] or 0) or None)
            for row in rows_of(user, "--by", key, site)] == expected


def test_the_text_of_a_site(user, site):
    text = " ".join(summarize(user, site)[0].split())
    assert "Idle: 87.0 s, or 54% of the CPU time granted (not known for 1 run)" in text
    assert "bob 25.0 s 15.0 s 10.0 s 600 MiB" in text and "Request" not in text
    text = summarize(user, "--by", "user", site)[0]
    assert "ann 2 0 48.0 s 40% 0.02" in " ".join(text.split())
    assert max(map(len, text.split("To fix")[0].splitlines())) <= 80


def test_a_job_has_the_same_findings_and_efficiency_in_a_list(user, site):
    write_job(user, "site/old/oom.jsonl", number="5", signal=9, totals={"cgroup_oom_kills": 1})
    text, result = summarize(user, site)
    assert "out_of_memory" in text and "Out of memory" in text
    for run in result["runs"]:
        alone = listed(user, run["file"] if run["ranks"] == 1 else run["file"].rpartition("/")[0])
        assert (run["findings"], run["efficiency"]) == (alone["findings"], alone["efficiency"])
    assert "out_of_memory" in rows_of(user, "site/old/oom.jsonl")[0]["findings"].split()


def test_commands_side_by_side_are_charged_once_for_their_grant(user):
    for i in range(3):
        write_job(user, f"out/{i}.jsonl", cpus=4, cpu=10, command=["./app", str(i)])
    write_job(user, "out/later.jsonl", cpus=4, cpu=10, start=100)
    group, = listed(user, "--by", "user", "out")["groups"]
    assert group["idle_cpu_ns"] == pytest.approx((10 + 30) * SECOND)


def test_users_text_stays_text_in_csv(user):
    write_job(user, "out/a.jsonl", "=cmd()", job_name='a,"b"\nc', code=3)
    row, = rows_of(user, "out")
    assert (row["user"], row["name"], row["exit_code"]) == ("'=cmd()", 'a,"b"\nc', "3")
    assert (row["cpu_ns"], row["idle_cpu_ns"]) == (str(SECOND), "")
    assert rows_of(user, "--verbatim", "out")[0]["user"] == "=cmd()"


@pytest.mark.parametrize("words, cause", [
    ("--by host", "user, account, name or program"), ("--sort size", "waste, cpu, memory or time"),
    ("--csv --json", "not both")])
def test_bad_options(user, words, cause):
    assert cause in user.run("timem-report", "summary", ".", *words.split(), status=2).stderr


def test_subfolders_are_read_on_request_or_for_want_of_recordings(user, site):
    assert len(listed(user, site)["runs"]) == 4
    write_job(user, "site/top.jsonl", number="5")
    assert listed(user, site)["type"] == "summary"
    assert len(listed(user, "-r", site)["runs"]) == 5


@pytest.mark.parametrize("words", [[], ["-r"]])
def test_links_and_closed_or_hidden_folders_are_harmless(user, site, words):
    clean = listed(user, site)
    (user.home / "site/ann/loop").symlink_to("..")
    (user.home / "site/twin").symlink_to("bob")
    (user.home / "site/latest.jsonl").symlink_to("ann/mon/1/a.jsonl")
    write_job(user, "site/.snapshot/a.jsonl")
    write_job(user, "site/closed/a.jsonl").parent.chmod(0)
    result = user.run("timem-report", "summary", "--json", *words, site)
    (user.home / "site/closed").chmod(0o755)
    assert strict_json(result.stdout) == clean and "site/closed is left out" in result.stderr


def test_the_site_wrappers_tree(user):
    wrapper = user.write("wrapper.sh", (SOURCE / "examples" / "site-wrapper.sh").read_bytes())
    for number, cpus in (1, 2), (2, 64):
        user.run("sh", wrapper, "work", "burn", "0.05", env={
            "SITE_TIMEM_DIR": "spool", "SLURM_JOB_ID": str(number), "SLURM_JOB_USER": f"u{number}",
            "SLURM_CPUS_ON_NODE": str(cpus)})
    groups = listed(user, "--by", "user", "spool")["groups"]
    assert sorted(group["key"] for group in groups) == ["u1", "u2"]
    assert all(group["idle_cpu_ns"] > 0 for group in groups)


@pytest.fixture(params=["jsonl", "json"])
def long_run(request, user):
    """The lines of a recording that is long enough to be worth a short cut, and its name."""
    write_job(user, "long.jsonl", seconds=200, cpu=150, summary=BUSY)
    text = user.run("timem-report", "export", "--format", request.param, "long.jsonl").stdout
    return text.splitlines(keepends=True), f"run.{request.param}"


def one_row(user, name, content, **options):
    user.write(name, content)
    return listed(user, "--sort", "cpu", name, **options)["runs"][0]


def test_a_list_does_not_read_a_complete_history(user, long_run):
    lines, name = long_run
    whole = one_row(user, name, "".join(lines))
    assert (whole["cpu_ns"], whole["memory_high_bytes"]) == (150 * SECOND, 10 * MIB)
    assert one_row(user, name, "".join([*lines[:50], "damage\n", *lines[51:]])) == whole
    user.run("timem-report", "summary", name, status=2)
    assert one_row(user, name, gzip.compress("".join(lines).encode()))["cpu_ns"] == 150 * SECOND


def test_a_torn_tail_is_not_trusted(user, long_run):
    lines, name = long_run
    text = "".join(lines)
    for cut in [2, 3, 40, len(lines[-1]) // 2, len(lines[-1]), len(lines[-1]) + 9, 9000]:
        row = one_row(user, name, text[:-cut])
        alone = listed(user, name)
        assert (row["complete"], row["t_ns"]) == (alone["complete"], alone["totals"]["t_ns"])
        assert cut <= 3 or not row["complete"]


def test_the_end_of_another_recording_is_not_taken(user):
    first = write_job(user, "a.jsonl", seconds=200).read_text()
    second = write_job(user, "b.jsonl", seconds=200, start=500).read_text()
    user.write("both.jsonl", first + second)
    result = user.run("timem-report", "summary", "--csv", "both.jsonl", status=2)
    assert "a second recording" in result.stderr


@pytest.mark.parametrize("name", ["version1.json", "version1.jsonl"])
def test_the_releases_files_give_the_same_figures_in_a_list(user, name):
    row = one_row(user, name, (FIXTURES / name).read_bytes())
    totals = listed(user, name)["totals"]
    assert (row["t_ns"], row["cpu_ns"]) == (totals["t_ns"], totals["user_ns"] + totals["system_ns"])


def test_a_summary_longer_than_the_first_tail(user):
    path = write_job(user, "a.jsonl", seconds=2000, cpu=7, summary=BUSY)
    lines = path.read_text().splitlines(keepends=True)
    summary = json.dumps({**json.loads(lines[-1]), "novel": "x" * 30000})
    content = "".join([*lines[:50], "damage\n", *lines[51:-1], summary, "\n"])
    assert one_row(user, "a.jsonl", content)["cpu_ns"] == 7 * SECOND


def points(user):
    return [[(point["ranks"], point["threads"], point["runs"], point["speedup"],
              point["efficiency"]) for point in series["points"]]
            for series in listed(user, "out")["scaling"]]


@pytest.mark.parametrize("how", [
    lambda n: dict(threading={"OMP_NUM_THREADS": str(n)}),
    lambda n: dict(command=["make", f"-j{n}"]),
    lambda n: dict(command=["sort", "--threads", str(n), "4"]),
    lambda n: dict(command=["env", f"OMP_NUM_THREADS={n}", "./app"]),
    lambda n: dict(cpus=n, totals={"threads": n + 1})])
def test_scaling_over_threads(user, how):
    for i, (threads, seconds) in enumerate([(4, 4), (1, 12), (2, 5), (2, 6), (2, 30)]):
        write_job(user, f"out/{i}.jsonl", number=str(i), seconds=seconds, **how(threads))
    write_job(user, "out/failed.jsonl", number="9", seconds=1, code=1, **how(8))
    assert points(user) == [[(1, 1, 1, 1, 1), (1, 2, 3, 2, 1), (1, 4, 1, 3, 0.75)]]
    text = summarize(user, "out")[0]
    assert "1 4 1 4.00 s 3.00 75%" in " ".join(text.split()) and "Request" not in text


def test_scaling_over_ranks(user):
    for size, seconds in (2, 12), (4, 8):
        write_job(user, f"out/whole{size}.jsonl", number=None, seconds=seconds // 2,
                  command=["mpirun", "-np", str(size), "./app"])
        for rank in range(size):
            write_job(user, f"out/{size}.{rank}.jsonl", rank=rank, size=size, seconds=seconds)
    assert points(user) == 2 * [[(2, 1, 1, 1, 1), (4, 1, 1, 1.5, 0.75)]]


def test_other_work_is_no_speed_up(user):
    for n in 1, 2:
        threading = {"OMP_NUM_THREADS": str(n)}
        write_job(user, f"out/size{n}.jsonl", command=["./a", "-n", str(n)], threading=threading)
        write_job(user, f"out/user{n}.jsonl", owner=f"u{n}", threading=threading)
        write_job(user, f"out/serial{n}.jsonl", command=["./b"], cpus=4 * n, totals={"threads": 1})
        write_run(user, f"out/input{n}.jsonl",
                  header={"command": ["./c"], "threading": threading, "input_bytes": n * MIB})
    assert points(user) == []


def test_telling_the_repeats_of_a_rank_apart_reads_no_history(user):
    for number in range(2):
        run = Run(job={"size": 2}).tick(200, hz=25).end()
        run.records[0]["pid"] += number
        run.records[-1].update(BUSY)
        user.write("whole.jsonl", run.text())
        user.run("timem-report", "export", "-o", f"{number}.json", "whole.jsonl")
    cost = user.record("-q", "timem-report", "summary", "--csv", "0.json", "1.json")
    assert cost.totals["read_chars"] < (user.home / "0.json").stat().st_size / 4
