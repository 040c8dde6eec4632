"""examples/site-wrapper.sh keeps its spool private, and stays out of the job's way."""
import stat

import pytest
from harness import SOURCE


@pytest.fixture
def wrap(user):
    script = user.write("wrap", (SOURCE / "examples/site-wrapper.sh").read_bytes(), 0o755)

    def run(setup):
        result = user.run("sh", "-c", f"umask 022; {setup}; exec {script} sh -c umask",
                          env={"SITE_TIMEM_DIR": "spool", "USER": "me"})
        assert result.stdout == "0022\n"
        return result.stderr.splitlines()

    return run


@pytest.mark.parametrize("setup, mode", [
    ("mkdir -m 1777 spool", 0o700), ("mkdir -m 3777 spool", 0o2750),
    ("mkdir -p spool/me", 0o700), ("mkdir -m 3777 spool; mkdir spool/me", 0o2750)])
def test_only_the_user_and_the_chosen_group_can_read(user, wrap, setup, mode):
    assert wrap(setup) == []
    assert stat.S_IMODE((user.home / "spool/me").stat().st_mode) == mode
    assert len(list(user.home.glob("spool/me/*/*/*.jsonl"))) == 1


@pytest.mark.parametrize("setup", [
    ": >spool", "mkdir -m 555 spool", "mkdir spool other; ln -s ../other spool/me",
    "mkdir -p spool/me/$(date +%F); chmod 500 spool/me/*", "ulimit -f 0"])
def test_a_spool_that_cannot_be_written_costs_one_line(user, wrap, setup):
    assert len(wrap(setup)) == 1
    assert not any(path.stat().st_size for path in user.home.rglob("*.jsonl"))
