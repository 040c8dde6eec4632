"""The administrators' guide: its site.json, its crontab and its query, run as they are written."""
import os
import re
import time

from harness import SOURCE
from plots import needs_html
from summaries import EPOCH, SECOND, write_granted

DAY = 86400


def example(word):
    """The guide's block of code that has the word, for a spool in the current folder."""
    blocks = re.findall(r"^```\w*\n(.*?)^```", (SOURCE / "docs/sites.md").read_text(), re.S | re.M)
    return next(block for block in blocks if word in block).replace("/var/spool/timem", "spool")


def write_aged(user, number, name, days, **job):
    then = time.time() - days * DAY
    path = write_granted(user, number, "ann", name, start=then - EPOCH / SECOND, **job)
    os.utime(path, (then, then))
    user.run("chown", "-R", "--reference=.", "spool", privileged=True)


def test_the_settings(user):
    user.write("site.json", example('"findings"'))
    write_aged(user, 1, "fold", 1, cpus=4)
    result = user.run("timem-report", "summary", "spool", env={"TIMEM_SITE": "site.json"})
    assert "https://hpc.example/threads" in result.stdout and result.stderr == ""


@needs_html
def test_the_crontab_reports_the_week_and_prunes_the_spool(user):
    for number, days in (1, 1), (2, 10), (3, 40):
        write_aged(user, number, "fold", days, cpus=4)
    mail = "".join(user.run("sh", "-c", command).stdout
                   for command in re.findall(r"^(?:[\d*]+ ){5}(.*)", example("MAILTO"), re.M))
    assert "Idle: 3.0 CPU-hours" in mail and "1 run of fold" in mail
    assert '"spool/ann/1.jsonl"' in (user.home / "week.html").read_text()
    assert sorted(os.listdir(user.home / "spool/ann")) == ["1.jsonl", "2.jsonl"]


def test_duckdb_reads_the_csv(user, conda):
    write_aged(user, 1, "fold", 1, gib=11, mib=1024)
    write_aged(user, 2, 'a,"b"', 1, gib=101, mib=1024)
    path = f"{user.environment['PATH']}:{conda('duckdb-cli')}/bin"
    table = user.run("sh", "-ec", example("duckdb"), env={"PATH": path}).stdout
    assert re.findall(r"│ (\S+) +│ +([\d.]+) │", table) == [('a,"b"', "100.0"), ("fold", "10.0")]
