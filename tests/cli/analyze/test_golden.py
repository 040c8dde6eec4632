"""Every command's whole output on fixed recordings, so that no change to it goes unseen.

After an intended change, run these with UPDATE_GOLDEN=1 and read the difference."""
import os

import pytest

from harness import FIXTURES, SOURCE
from synthetic import phased, write_ranks

GOLDEN = SOURCE / "tests" / "golden"

OUTPUTS = {
    "summary.txt": "summary version1.jsonl",
    "summary-document.txt": "summary version1.json",
    "summary-killed.txt": "summary killed.jsonl",
    "summary-phases.txt": "summary phased.jsonl",
    "summary-window.txt": "summary --from 0.1 --to 0.3 version1.jsonl",
    "summary-ranks.txt": "summary ranks",
    "summary-runs.txt": "summary version1.jsonl phased.jsonl",
    "summary.json": "summary --json version1.jsonl",
    "summary-ranks.json": "summary --json ranks",
    "compare.txt": "compare version1.jsonl phased.jsonl",
    "plot.txt": "plot phased.jsonl",
    "plot-ranks.txt": "plot ranks",
    "export.csv": "export --format csv version1.jsonl",
    "export-syscalls.csv": "export --format csv --records syscall version1.jsonl",
    "export.trace.json": "export --format trace version1.jsonl",
    "export.otlp.json": "export --format otlp version1.jsonl",
    "export.folded": "export --format folded version1.jsonl",
    "export.json": "export --format json version1.jsonl",
    "export.jsonl": "export --format jsonl version1.json",
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_the_output_is_unchanged(user, name):
    for fixture in FIXTURES.glob("version1.*"):
        user.write(fixture.name, fixture.read_bytes())
    lines = (FIXTURES / "version1.jsonl").read_bytes().splitlines(keepends=True)
    user.write("killed.jsonl", b"".join(lines[:-2]))
    user.write("phased.jsonl", phased().end().text())
    write_ranks(user, size=4, slow=2)

    output = user.run("timem-report", *OUTPUTS[name].split(), env={"TZ": "UTC"}).stdout
    if os.environ.get("UPDATE_GOLDEN"):
        (GOLDEN / name).write_bytes(output.encode())
    assert output == (GOLDEN / name).read_bytes().decode()
