"""timem-report watch on a real terminal: a tmux of the test's own, with a shell in it."""
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import wait_until
from synthetic import Run

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")


class Terminal:
    def __init__(self, user):
        self.user = user
        self.server = user.start("tmux", "-S", "socket", "-f", "/dev/null", "-D")
        wait_until((user.home / "socket").exists)
        self.tmux("new-session", "-d", "-x", "80", "-y", "24", "exec env PS1=ready: sh -i")
        self.shows("ready:")
        self.modes = self.read_modes()

    def tmux(self, *words):
        return self.user.run("tmux", "-S", "socket", *words).stdout

    def ask(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def read_modes(self):
        return (self.user.run("stty", "-g", "-F", self.ask("pane_tty")).stdout,
                *map(self.ask, ["alternate_on", "cursor_flag", "wrap_flag"]))

    def type(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, pattern):
        """Waits for it, and gives the whole screen."""
        return wait_until(
            lambda: re.search(pattern, self.tmux("capture-pane", "-p"), re.M)).string

    def await_restored(self):
        wait_until(lambda: self.read_modes() == self.modes)


@pytest.fixture
def watching(user):
    """A terminal in which watch follows a file that has ten minutes."""
    terminal = Terminal(user)
    terminal.run = Run().mark("solve").tick(600, hz=0.1)
    terminal.path = user.write("run.jsonl", terminal.run.text())
    terminal.type("timem-report watch run.jsonl", "Enter")
    terminal.shows("running for 10m 00s")
    assert terminal.ask("alternate_on") == "1" and terminal.ask("cursor_flag") == "0"
    yield terminal
    terminal.tmux("kill-server")


def test_the_screen_is_redrawn_in_place_and_the_last_one_stays(watching):
    watching.path.write_text(watching.run.tick(660, hz=0.1).text())
    screen = watching.shows("running for 11m 00s")
    assert screen.startswith("Command   ./solver") and screen.count("Command") == 1
    watching.path.write_text(watching.run.end().text())
    screen = watching.shows(r"exited with status 0, after 11m 00s(.*\n)+ready:")
    assert "timem-report watch run.jsonl" in screen and "mean 1.00 CPUs" in screen
    watching.await_restored()


def test_it_follows_a_resize(watching):
    watching.tmux("resize-window", "-x", "120", "-y", "30")
    watching.shows(r"^CPU .* █{67}  to 1.00$")
    watching.tmux("resize-window", "-x", "30", "-y", "6")
    screen = watching.shows("a taller window")
    assert screen.startswith("Command   ./solver") and "█" not in screen
    watching.tmux("resize-window", "-x", "80", "-y", "24")
    assert "taller" not in watching.shows(r"^CPU .* █{27}  to 1.00$")


@pytest.mark.parametrize("way, status", [("q", 0), ("C-c", 130), (signal.SIGTERM, 143)])
def test_every_way_out_restores_the_terminal(watching, way, status):
    if isinstance(way, str):
        watching.type(way)
    else:
        shell = watching.ask("pane_pid")
        os.kill(int(Path(f"/proc/{shell}/task/{shell}/children").read_text()), way)
    watching.await_restored()
    watching.type("echo status $?", "Enter")
    watching.shows(f"status {status}$")


def test_ctrl_z_gives_the_terminal_back_until_fg(watching):
    watching.type("C-z")
    watching.shows("Stopped")
    watching.await_restored()
    watching.type("bg; sleep 0.2; jobs", "Enter")
    assert "Command" not in watching.shows("Running")
    watching.type("fg", "Enter")
    watching.shows("running for 10m 00s")
    watching.type("q")
    watching.await_restored()
