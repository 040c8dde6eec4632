"""--profile names Python's own functions, as they were at the moment of each sample."""
import collections
import re
import shutil
import subprocess
from pathlib import Path
from statistics import median

import pytest

from harness import BUILD
from profiling import profile, require_profiling, with_stacks

HERE = Path(__file__).resolve().parent
SOURCE = (HERE / "shares.py").read_text()
DEBIAN = Path("/usr/bin/python3")
VERSIONS = [pytest.param(f"3.{minor}", marks=pytest.mark.deep) for minor in range(9, 15)]


@pytest.fixture(params=["debian", *VERSIONS])
def python(request):
    if request.param != "debian":
        return request.getfixturevalue("conda")(f"python={request.param}") / "bin/python"
    return DEBIAN


def line_of(text):
    return SOURCE[:SOURCE.index(text)].count("\n") + 1


def shares(user, python, *arguments):
    user.write("shares.py", SOURCE.encode())
    return profile(user, python, "shares.py", *arguments)


def scripted(stack):
    return [frame["function"] for frame in stack["path"] if frame["file"]]


def heavy_share(stacks):
    counts = collections.Counter(stack["names"][-1] for stack in stacks)
    return counts["heavy"] / (counts["heavy"] + counts["light"])


def test_the_table_of_layouts_agrees_with_the_headers(user, python):
    include = Path(user.run(python, "-c", "import sysconfig; print(sysconfig.get_path('include'))")
                   .stdout.strip())
    if not (include / "Python.h").exists():
        pytest.skip("needs Python's headers")
    checker = user.home / "checker"
    subprocess.run(["cc", "-w", f"-I{include}", f"-I{include}/internal", "-o", checker,
                    HERE.parents[2] / "helpers/python_layout.c",
                    HERE.parents[3] / "src/sources/profile/python/layout.c"],
                   check=True, cwd=BUILD)
    assert user.run(checker).stdout == ""


def test_functions_files_and_lines_lead_the_table(user, python):
    run = shares(user, python, "plain", 0.5)
    inside = [stack for stack in run.stacks if stack["names"][-1] in ("heavy", "light")]
    assert len(inside) > 0.5 * len(run.stacks)
    calls = line_of("            heavy(loops)")
    for stack in inside:
        assert stack["names"][:-1] == ["<module>", "main", "work"] and not stack["truncated"]
        caller, leaf = stack["path"][-2:]
        first = line_of(f"def {leaf['function']}")
        assert leaf["file"].endswith("shares.py") and leaf["first_line"] == first
        assert leaf["line"] is None or first <= leaf["line"] <= first + 4
        assert caller["line"] - calls in ((0, 1, 2) if leaf["function"] == "heavy" else (3,))
    lines = collections.Counter(stack["path"][-1]["line"] for stack in inside)
    assert lines.most_common(1)[0][0] == line_of("total += step")
    assert re.search(rf"function\n.*%  heavy  \(shares.py:{line_of('def heavy')}\)\n.*%  light ",
                     run.stderr)
    assert run.profile["samples"]["by_runtime"]["python"] > 0.9 * len(run.stacks)
    assert run.profile["python_unavailable"] is None


@pytest.mark.deep
@pytest.mark.parametrize("loops", [20, 5000], ids=["microseconds", "milliseconds"])
def test_shares_are_right_however_short_the_calls(user, python, loops):
    run = shares(user, python, "plain", 4, loops)
    assert heavy_share(run.stacks) == pytest.approx(.75, abs=.05)


def spied_share(user, spy):
    user.run(spy, "record", "-r", 499, "-f", "raw", "-o", "spy.txt", "--", DEBIAN, "shares.py",
             "plain", 4, status=None)
    counts = collections.Counter()
    folded = (user.home / "spy.txt").read_text()
    for name, count in re.findall(r"(\w+) \([^;]*\) (\d+)$", folded, re.M):
        counts[name] += int(count)
    return counts["heavy"] / (counts["heavy"] + counts["light"])


@pytest.mark.deep
def test_shares_agree_with_py_spy(user, conda):
    """py-spy also counts the time that the job waits for a CPU, so one run of it can be far out."""
    spy = conda("py-spy") / "bin/py-spy"
    ours = heavy_share(shares(user, DEBIAN, "plain", 10).stacks)
    assert ours == pytest.approx(median(spied_share(user, spy) for _ in range(5)), abs=0.05)


def test_each_thread_has_its_own_frames_and_libraries_stay_under_their_caller(user, python):
    run = shares(user, python, "threads", 0.3)
    in_zlib = [s for s in run.stacks if "deflate" in s["names"] and scripted(s)]
    in_heavy = [s for s in run.stacks if "heavy" in s["names"]]
    assert len(in_zlib) > 30 and {scripted(s)[-1] for s in in_zlib} == {"squeeze"}
    assert all(s["names"].index("squeeze") < s["names"].index("deflate") for s in in_zlib)
    assert len(in_heavy) > 30 and all("in_thread" in s["names"] for s in in_heavy)
    assert len({s["tid"] for s in in_zlib + in_heavy} - {run.header["pid"]}) == 2


def test_a_callback_stands_inside_the_library_that_calls_it(user, python):
    run = shares(user, python, "callback", 0.3)
    stacks = [s["names"] for s in run.stacks if "heavy" in s["names"]]
    assert len(stacks) > 30
    for names in stacks:
        assert names.index("main") < names.index("ffi_call") < names.index("work")


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_of_multiprocessing(user, python, method):
    run = shares(user, python, method, 0.3)
    counts = collections.Counter(s["pid"] for s in run.stacks if "work" in s["names"])
    assert len(counts) == 2 and min(counts.values()) > 50 and run.header["pid"] not in counts


def test_a_deep_stack_keeps_its_outer_callers_and_any_name(user, python):
    stacks = [s for s in shares(user, python, "deep", 0.3).stacks if "work" in s["names"]]
    assert len(stacks) > 30
    for stack in stacks:
        assert scripted(stack)[:904] == ["<module>", "main", *["größe_𠀀"] * 901, "work"]
        assert not stack["truncated"]


def test_calls_of_nanoseconds_never_get_each_other_s_callers(user, python):
    script = """if True:
        import time, zlib
        def a(): return 2.0 ** 0.5
        def b(): return zlib.crc32(bytes(200))
        def calls_a(): a()
        def calls_b(): b()
        while time.thread_time() < 0.4:
            for i in range(1000): calls_a(); calls_b()"""
    stacks = [s for s in profile(user, python, "-c", script).stacks
              if {"a", "b", "calls_a", "calls_b"} & set(s["names"])]
    assert len(stacks) > 30
    for stack in stacks:
        names = scripted(stack)[1:]
        assert names in (["calls_a"], ["calls_a", "a"], ["calls_b"], ["calls_b", "b"])
        assert names[-1] == "b" or "crc32_z" not in stack["names"]


def test_frames_read_too_late_are_dropped_and_counted(user):
    """While timem is stopped, the job moves on from `first` to `second`."""
    script = """if True:
        import os, signal, time
        def burn():
            end = time.thread_time() + 0.1
            while time.thread_time() < end: sum(range(2000))
        def first(): burn()
        def second(): burn()
        burn()
        os.kill(os.getppid(), signal.SIGSTOP)
        try:
            first()
            time.sleep(0.1)
        finally:
            os.kill(os.getppid(), signal.SIGCONT)
        second()"""
    run = profile(user, DEBIAN, "-c", script, rate=199)
    assert run.profile["python_dropped_samples"] >= 10 and "read too late" in run.stderr
    assert 5 < sum("second" in s["names"] for s in run.stacks) <= 30
    assert sum("first" in s["names"] for s in run.stacks) <= 1


def assert_native_with_one_note(run, cause):
    assert run.stacks and not any(scripted(stack) for stack in run.stacks)
    assert cause in run.profile["python_unavailable"] and run.stderr.count(cause) == 1
    assert run.profile["python_dropped_samples"] == 0


@pytest.mark.parametrize("package, cause", [("python-freethreading", "free-threaded"),
                                            ("python=3.8", "3.9 to 3.14")])
def test_other_pythons_give_native_stacks(user, conda, package, cause):
    assert_native_with_one_note(shares(user, conda(package) / "bin/python", "plain", 0.2), cause)


def test_memory_that_may_not_be_read_gives_native_stacks(user):
    run = profile(user, DEBIAN, "-c", "import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)\n"
                  "def hidden(): sum(i for i in range(5000000))\nhidden()")
    assert not any("hidden" in stack["names"] for stack in run.stacks)
    assert run.stderr.count("may not read the job's memory") == 1


def test_a_subinterpreter_is_named_as_the_cause(user):
    run = profile(user, DEBIAN, "-c", """if True:
        try:
            import _interpreters as interpreters
        except ImportError:
            import _xxsubinterpreters as interpreters
        interpreters.run_string(interpreters.create(), "sum(i for i in range(5000000))")""")
    assert "subinterpreter" in run.profile["python_unavailable"]
    assert run.profile["python_dropped_samples"] < len(run.stacks) / 2


def test_a_deleted_library_is_named_as_the_cause(user):
    run = profile(user, DEBIAN, "-c", """if True:
        import ctypes, os, shutil
        ctypes.CDLL("libz.so.1")
        path = next(line.split()[-1] for line in open("/proc/self/maps") if "/libz.so" in line)
        library = ctypes.CDLL(shutil.copy(path, "./libgone.so"))
        os.remove("libgone.so")
        data = bytes(1 << 20)
        for _ in range(500): library.adler32_z(0, data, len(data))""")
    assert "because libgone.so was deleted" in run.stderr and "--profile-stack" not in run.stderr


def test_a_process_that_was_already_running(user):
    require_profiling(user)
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    if yama.exists() and int(yama.read_text()) > 0:
        pytest.skip("Yama lets only an ancestor read a process")
    user.write("shares.py", SOURCE.encode())
    job = user.start(DEBIAN, "-uc", "import shares; print(); shares.main('plain', 10)")
    job.stdout.readline()
    user.run("timem", "-p", job.pid, "--duration", "1", "--profile=499", "-o", "run.jsonl")
    stacks = with_stacks(user.recording()).stacks
    assert sum("work" in stack["names"] for stack in stacks) > 0.5 * len(stacks) > 0


@pytest.mark.deep
def test_ranks_of_mpi4py(user):
    lacks_module = user.run(DEBIAN, "-c", "import mpi4py", status=None).returncode
    if lacks_module or not shutil.which("mpirun.openmpi"):
        pytest.skip("needs Open MPI and mpi4py")
    require_profiling(user)
    user.write("shares.py", SOURCE.encode())
    script = ("import shares; from mpi4py import MPI; world = MPI.COMM_WORLD\n"
              "def meet(): world.Barrier()\nshares.work(0.2 + world.rank, 5000); meet()")
    user.run("mpirun.openmpi", "--oversubscribe", "-n", 2, "timem", "-q", "--profile=499",
             "-o", "ranks/run", DEBIAN, "-c", script)
    folded = user.run("timem-report", "export", "--format", "folded",
                      *sorted((user.home / "ranks").iterdir())).stdout
    assert re.search(r";meet \(<string>:2\);.*MPI_Barrier", folded)
    assert ";heavy (shares.py:" in folded
    assert "heavy  (shares.py:" in user.run("timem-report", "summary", "ranks").stdout


def test_exports_have_files_lines_and_runtimes(user):
    shares(user, DEBIAN, "plain", 0.2)
    recording, = user.home.glob("*.jsonl")
    line = line_of("total += step")
    folded = user.run("timem-report", "export", "--format", "folded", recording).stdout
    assert re.search(rf";work \(shares.py:\d+\);heavy \(shares.py:{line}\) \d+$", folded, re.M)
    otlp = user.run("timem-report", "export", "--format", "otlp", recording).stdout
    assert re.search(r'samples\.runtime\.count.*"runtime".*"python"', otlp, re.S)
    user.run("timem-report", "plot", "-o", "run.html", recording)
    assert f"heavy (shares.py:{line})" in (user.home / "run.html").read_text()


@pytest.mark.deep
def test_pprof_reads_the_files_and_lines(user):
    if not shutil.which("go"):
        pytest.skip("needs go")
    shares(user, DEBIAN, "plain", 0.2)
    user.run("timem-report", "export", "-o", "run.pb.gz", *user.home.glob("*.jsonl"))
    raw = subprocess.run(["go", "tool", "pprof", "-raw", user.home / "run.pb.gz"], text=True,
                         capture_output=True, check=True).stdout
    line, first = line_of("total += step"), line_of("def heavy")
    assert re.search(rf" heavy \S*shares.py:{line}\b.* s={first}", raw)
