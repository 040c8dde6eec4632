"""Measures timem beside its peers, in one run, interleaved. Run it with `make bench`."""
import argparse
import os
import platform
import tempfile
from functools import partial
from pathlib import Path
from typing import Callable

import advising
import causes
import commands
import coupled
import gates
import interpreters
import many
import pasted
import reading
import recorder
import relaying
import site_start
import watching
import why


def main() -> None:
    peers = dict(recorder.PEERS)
    parts: dict[str, Callable[[], None]] = {
        "startup": partial(recorder.startup, peers), "sampling": partial(recorder.sampling, peers),
        "overload": recorder.overload, "memory": recorder.memory, "jobs": recorder.jobs,
        "mpi": coupled.mpi, "profile": recorder.profile, "python": interpreters.python,
        "trace": recorder.trace, "commands": commands.commands,
        "reading": reading.reading, "merging": many.merging, "listing": many.listing,
        "requests": pasted.requests,
        "gates": gates.gates, "signals": relaying.signals, "watching": watching.watching,
        "advise": lambda: advising.replay(arguments.tasks), "history": advising.alarms,
        "site": site_start.step_start, "causes": causes.causes,
        "why": why.cost, "names": why.names}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=PREFIX",
                        help="another tool, as the words to put before a command; "
                             "{hz}, {ms} and {s} stand for the rate or the period")
    parser.add_argument("--tasks", type=lambda path: Path(path).resolve(), metavar="FOLDER",
                        help="for the advise part: real workflow tasks; see advising.py")
    arguments = parser.parse_args()
    for peer in arguments.peer:
        name, _, prefix = peer.partition("=")
        if not prefix:
            parser.error(f"--peer {peer}: write NAME=PREFIX")
        peers[name] = recorder.Peer(prefix)
    for name in set(arguments.part) - set(parts):
        parser.error(f"there is no part called {name}")

    models = [line.split(": ")[1] for line in Path("/proc/cpuinfo").read_text().splitlines()
              if line.startswith("model name")]
    print(f"{os.cpu_count()} x {models[0] if models else platform.machine()}, "
          f"Linux {platform.release()}, uid {os.getuid()}")
    for name in arguments.part or parts:
        with tempfile.TemporaryDirectory(prefix="timem-bench-") as folder:
            os.chdir(folder)
            parts[name]()


if __name__ == "__main__":
    main()
