"""What `make install` leaves beside the programs."""
import pytest

from harness import SOURCE


@pytest.mark.parametrize("folder, installed", [
    ("examples", "share/doc/timem/examples"), ("docs", "share/doc/timem/docs"),
    ("man", "share/man"), ("completions", "share/bash-completion")])
def test_every_file_for_users_is_installed(prefix, folder, installed):
    def names(root):
        return {path.name for path in root.rglob("*") if path.is_file()}

    assert names(SOURCE / folder) == names(prefix / installed)
