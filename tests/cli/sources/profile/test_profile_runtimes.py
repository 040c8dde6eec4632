"""--profile names generated code from perf maps, and follows deep stacks when it is asked to."""
import os
import shutil
from pathlib import Path

import pytest

from harness import IS_ROOT
from profiling import profile

JAVA_FLAGS = "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer"
NODE_FLAGS = "--perf-basic-prof --interpreted-frames-native-stack"


@pytest.fixture
def mapped(user):
    """Like profile, for a job that may leave a map behind."""
    pids = []

    def run_one(*command, **settings):
        if not shutil.which(command[0]):
            pytest.skip(f"needs {command[0]}")
        run = profile(user, *command, **settings)
        pids.append(run.header["pid"])
        return run

    yield run_one
    for pid in pids:
        for suffix in "", ".other":
            Path(f"/tmp/perf-{pid}.map{suffix}").unlink(missing_ok=True)


def share(run, word):
    return sum(any(word in (name or "") for name in stack["names"])
               for stack in run.stacks) / len(run.stacks)


# Runs a loop in memory of its own, and then, as it exits, names it.
GENERATOR = """if True:
    import ctypes, mmap, os, platform, sys
    loop = {"x86_64": "48ffcf75fbc3", "aarch64": "000400f1e1ffff54c0035fd6"}[platform.machine()]
    code = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, 7)
    code.write(bytes.fromhex(loop))
    start = ctypes.addressof(ctypes.c_char.from_buffer(code))
    ctypes.CFUNCTYPE(None, ctypes.c_long)(start)(400_000_000)
    path = f"/tmp/perf-{os.getpid()}.map"
    def write(name):
        with open(name, "x") as file:
            file.write(f"nonsense\\n{start:x} 20 earlier\\n0x{start:x} 0x10 my; loop\\n")
    exec(sys.argv[1])"""


@pytest.mark.parametrize("writing, is_used", [
    ("write(path)", True),
    ("write(path + '.other'); os.symlink(path + '.other', path)", False),
    ("write(path + '.other'); os.link(path + '.other', path)", False),
    ("os.mkfifo(path)", False),
    ("write(path); os.utime(path, (1e9, 1e9))", False),
], ids=["at_exit", "symlink", "hard_link", "fifo", "stale"])
def test_only_a_plain_and_fresh_map_is_used(mapped, writing, is_used):
    run = mapped("/usr/bin/python3", "-c", GENERATOR, writing)
    leaves = [(s["names"][-1], s["path"][-1]["shlib_name"]) for s in run.stacks
              if s["path"][-1]["shlib_name"] in ("[anonymous]", "[generated]")]
    assert len(leaves) > 10 and len(run.stacks) == run.profile["samples"]["count"]
    assert set(leaves) == {("my; loop", "[generated]") if is_used else (None, "[anonymous]")}


@pytest.mark.skipif(not IS_ROOT, reason="needs root, to give a file away")
def test_another_user_s_map_is_not_used(mapped):
    run = mapped("/usr/bin/python3", "-c", GENERATOR,
                 f"write(path); os.chown(path, {os.geteuid() + 4321}, -1)", privileged=True)
    assert share(run, "my; loop") == 0 and "[anonymous]" in run.stderr


def test_node(mapped):
    script = ("function crunch() { let s = 0; for (let i = 0; i < 1e5; i++) s += i % 7; return s }"
              "const until = process.cpuUsage().user + 6e5;"
              "while (process.cpuUsage().user < until) crunch()")
    assert f"node {NODE_FLAGS}" in mapped("node", "-e", script).stderr
    run = mapped("node", *NODE_FLAGS.split(), "-e", script)
    assert share(run, "crunch") > 0.4 and NODE_FLAGS not in run.stderr
    assert run.profile["samples"]["by_runtime"]["node"] > 0.9 * len(run.stacks)


@pytest.mark.deep
def test_java(user, mapped):
    if not shutil.which("javac"):
        pytest.skip("needs a JDK")
    user.write("Job.java", b"""class Job {
        static long crunch(long s) {
            for (int i = 0; i < 100000; i++) s = s * 31 + i % 7; return s; }
        public static void main(String[] a) {
            long s = 0; for (int i = 0; i < 5000; i++) s = crunch(s); System.out.println(s); } }""")
    user.run("javac", "Job.java")
    assert f"java {JAVA_FLAGS}" in mapped("java", "Job").stderr
    run = mapped("java", *JAVA_FLAGS.split(), "Job")
    assert share(run, "Job.") > 0.5 and JAVA_FLAGS not in run.stderr
    assert run.profile["samples"]["by_runtime"]["java"] > 0.9 * len(run.stacks)


@pytest.mark.alone
def test_a_deep_stack_is_whole_once_the_depth_is_raised(user):
    """timem must get a CPU at once to copy a deep stack, before the thread runs on. Even on an
    idle machine, the kernel denies it that for up to a quarter of the samples."""
    assert "--profile-stack" in profile(user, "spin", "deep", 0.1).stderr
    run = profile(user, "spin", "deep", 0.3, options=["--profile-stack", "1M"])
    whole = [s for s in run.stacks if s["names"][-1] == "burn" and not s["truncated"]]
    assert len(whole) > 0.5 * len(run.stacks) and run.header["profile"]["stack_bytes"] == 1 << 20
    assert all(s["names"][-4:] == ["main", "with_deep_frame", "middle", "burn"] for s in whole)


@pytest.mark.parametrize("size", ["1", "15K", "9M", "1G", "big"])
def test_a_depth_out_of_range_is_refused(user, size):
    assert "16K to 8M" in user.run("timem", f"--profile-stack={size}", "true", status=125).stderr


@pytest.mark.deep
@pytest.mark.alone
def test_r_keeps_its_outer_callers(mapped):
    script = "d <- data.frame(x = 1:2e4, g = 1:100); for (i in 1:400) aggregate(x ~ g, d, mean)"
    usual = mapped("Rscript", "-e", script, rate=99)
    assert usual.profile["truncated_samples"] > 0.85 * len(usual.stacks)
    run = mapped("Rscript", "-e", script, rate=99, options=["--profile-stack=2M"])
    assert run.profile["truncated_samples"] < 0.2 * len(run.stacks)
    assert run.profile["samples"]["by_runtime"]["r"] > 0.8 * len(run.stacks)
