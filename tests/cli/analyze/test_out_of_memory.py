"""When memory runs out, timem-report says so and leaves the output file as it was."""
import resource

import pytest

from harness import MIB, SANITIZED
from synthetic import Run


@pytest.mark.skipif(SANITIZED, reason="a sanitizer has its own allocator")
@pytest.mark.parametrize("words, name", [
    (["summary", "--json"], "out.json"), (["plot"], "out.svg"),
    (["export", "--format", "otlp"], "out.json"), (["export", "--format", "folded"], "out.txt")])
def test_the_output_is_whole_or_untouched(user, words, name):
    run = Run().tick(400, each=lambda run: run.stack(["main", f"f{run.now}" * 50], 0.2))
    user.write("run.jsonl", run.end().text())
    command = ["timem-report", *words, "-o", name, "run.jsonl"]
    user.run(*command)
    whole = (user.home / name).read_text()

    def run_within(limit, *words):
        return user.run(*words, status=None,
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)))

    stops = 0
    for limit in range(MIB // 4, 64 * MIB, MIB // 4):
        if run_within(limit, "timem-report", "--version").returncode != 0:
            continue
        user.write(name, "old")
        result = run_within(limit, *command)
        assert sorted(path.name for path in user.home.iterdir()) == [name, "run.jsonl"]
        if result.returncode == 0:
            break
        assert (result.returncode, result.stderr) == (2, "timem-report: out of memory\n")
        assert (user.home / name).read_text() == "old"
        stops += 1
    assert stops > 0 and (user.home / name).read_text() == whole
