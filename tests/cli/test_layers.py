"""The includes follow the design: arrows point one way, and no folders need each other."""
import graphlib
import re
from collections import defaultdict

from harness import SOURCE

RECORDER = {"supervise", "sources", "recording", "control"}
# From samples to a report. Each may use those before it.
PIPELINE = ["base", "model", "tables", "fold", "job", "report"]
MAY_USE = {
    **{layer: set(PIPELINE[:place]) for place, layer in enumerate(PIPELINE)},
    **{layer: {"model", "base"} for layer in RECORDER},
    "recording": {"fold", "model", "base"},
    "sources": {"tables", "model", "base"},
    "run": {*RECORDER, *PIPELINE},
    "analyze": {"recording", *PIPELINE},
    "cli": {"run", "analyze", *RECORDER, *PIPELINE},
}


def includes():
    """Pairs of paths from the top folder. Files that the build makes are left out."""
    for path in [*SOURCE.glob("src/**/*.[ch]"), *SOURCE.glob("include/**/*.h")]:
        for name in re.findall(r'^#\s*include "(.*)"', path.read_text(), re.M):
            target = (SOURCE / "include" if name.startswith("timem/") else path.parent) / name
            if target.exists():
                yield path.relative_to(SOURCE), target.resolve().relative_to(SOURCE)


def layer(path):
    return path.parts[2 if path.parts[0] == "include" else 1]


def find_circle(pairs):
    needs = defaultdict(set)
    for user, used in pairs:
        needs[user].add(used)
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        return " <- ".join(map(str, error.args[1]))
    return None


def test_a_layer_uses_only_those_below_it():
    pairs = list(includes())
    assert {layer(user) for user, _ in pairs} <= set(MAY_USE)
    assert [f"{user} includes {used}" for user, used in pairs
            if layer(used) not in {layer(user), *MAY_USE[layer(user)]}] == []


def test_a_header_in_src_serves_only_its_own_layer():
    assert [f"{user} includes {used}" for user, used in includes()
            if used.parts[0] == "src" and user.parts[:2] != used.parts[:2]] == []


def test_there_is_no_circle_of_files_or_of_folders():
    assert find_circle(includes()) is None
    assert find_circle((user.parent, used.parent) for user, used in includes()
                       if user.parent != used.parent) is None


def test_no_source_files_of_the_recorder_call_each_other():
    """A shared header hides such a circle from the includes."""
    code = {path.relative_to(SOURCE): re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)
            for folder in ("base", "sources", "run")
            for path in SOURCE.glob(f"src/{folder}/**/*.c")}
    definition = re.compile(r"^(?!static)\w[\w *]*?(\w+)\([^;{]*\)\n\{", re.M)
    homes = {name: path for path, text in code.items() for name in definition.findall(text)
             if "absent" not in path.name}
    calls = [(path, homes[name]) for path, text in code.items()
             for name in set(re.findall(r"(?<![.>\w])(\w+)\(", text)) & set(homes)
             if homes[name] != path and not re.search(rf"^\w.*\b{name}\(", text, re.M)]
    assert len(calls) > 100
    assert find_circle(calls) is None
