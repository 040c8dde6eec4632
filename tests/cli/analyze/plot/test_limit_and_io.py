"""The memory chart's limit, and the charts that an I/O-bound job's page opens with."""
import pytest
from plots import means, needs_html, picture
from synthetic import MIB, SECOND, Run

pytestmark = needs_html


def granted(mib):
    run = Run()
    run.records[0]["allocation"] = dict(source="scheduler", ranks=1, cpus=1, memory_bytes=mib * MIB)
    return run.sample("start").tick(10).end()


def test_a_limit_near_the_use_is_a_line_and_a_far_one_a_caption(user):
    def memory(drawn):
        return next(panel for panel in drawn["panels"] if "emory" in panel["title"])

    near = memory(picture(user, granted(200)))
    assert near["lines"][-1]["label"] == "limit"
    assert means(near, line=-1) == pytest.approx([200 * MIB], rel=1e-4)
    far = picture(user, granted(64 << 10))
    assert len(memory(far)["lines"]) == 1
    assert "The memory limit is 64.0 GiB." in (user.home / "plot.html").read_text()


@pytest.mark.parametrize("share, is_shown", [(0.8, True), (0.01, False)])
def test_slow_io_is_shown_however_little_it_is(user, share, is_shown):
    run = Run(user_ns=lambda t: t * 0.1 * SECOND, written_chars=lambda t: t * MIB / 2,
              storage_wait_ns=lambda t: t * share * SECOND).sample("start").tick(30).end()
    panel = next(panel for panel in picture(user, run)["panels"] if "ritten" in panel["title"])
    assert panel["minor"] != is_shown


@pytest.mark.parametrize("options, is_drawn", [([], False), (["--metrics", "write_calls"], True)])
def test_counts_of_calls_are_drawn_only_when_asked_for(user, options, is_drawn):
    user.run("timem", "-q", "-o", "run.jsonl", "dd", "if=/dev/zero", "of=/dev/null", "count=9999")
    assert ("calls that wrote" in user.run("timem-report", "plot", *options, "run.jsonl").stdout) \
        == is_drawn
