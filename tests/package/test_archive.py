"""The binary archive, which is also the strict build under gcc 8 and Linux 4.18's headers."""
import shutil
import subprocess

import pytest

import main_job
from harness import BUILD, SOURCE

WORK = BUILD / "package-build"
GLIBC = "ld-linux-x86-64.so.2 libc.so.6 libdl.so.2 libm.so.6 libpthread.so.0 librt.so.1"


@pytest.fixture
def on_old_glibc(user, unpacked):
    """The words that start a program with glibc 2.28, where it finds no other library."""
    glibc = user.home / "glibc"
    glibc.mkdir()
    for name in GLIBC.split():
        shutil.copy(WORK / "tools/x86_64-conda-linux-gnu/sysroot/lib64" / name, glibc)
    loader = [glibc / "ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", glibc]
    assert "version 2.28" in user.run(*loader, glibc / "libc.so.6").stdout
    return lambda program: [*loader, unpacked / "bin" / program]


def test_it_works_where_it_is_put(user, unpacked, pmu_shim):
    user.run("ln", "-s", unpacked / "bin/timem", "link")
    timem, report = ["./link"], [unpacked / "bin/timem-report"]
    main_job.record_and_report(user, timem, report)
    main_job.use_bundled_libraries(user, timem, pmu_shim)
    main_job.use_system_libraries(user, timem, report)


def test_it_needs_only_glibc_2_28(user, on_old_glibc, pmu_shim):
    timem = on_old_glibc("timem")
    maps = user.run(*timem, "sh", "-c", "cat /proc/$PPID/maps").stdout
    assert f"{user.home}/glibc/libc.so.6" in maps and "/usr/lib" not in maps
    main_job.record_and_report(user, timem, on_old_glibc("timem-report"))
    main_job.use_bundled_libraries(user, timem, pmu_shim)
    assert "Usage" in user.run(*on_old_glibc("timem-ctl"), "--help").stdout


@pytest.mark.parametrize("words, library", [
    ("-o run.jsonl --profile", "libdw.so.1"), ("-o run.jsonl.gz", "libz.so.1"),
    ("-o %m", "libmd.so.0"), ("-e RETIRED_OPS", "libpfm.so.4")])
def test_a_missing_library_costs_only_its_feature(user, unpacked, on_old_glibc, words, library):
    user.run("rm", "-r", unpacked / "lib")
    timem = on_old_glibc("timem")
    result = user.run(*timem, "--best-effort", *words.split(), "--", "echo", "ran")
    assert library in result.stderr and result.stdout == "ran\n"


def fetch(folder, *packages):
    """Unpacks Debian's packages in a new folder."""
    folder.mkdir()
    if subprocess.run(["apt-get", "-qq", "download", *packages], cwd=folder).returncode:
        pytest.skip(f"cannot download {', '.join(packages)}")
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, folder], check=True)
    return folder


def run_in_root(user, root, *words):
    """As a container does: nothing but the image, /proc, /dev and the working folder."""
    return user.run("bwrap", "--bind", root, "/", "--proc", "/proc", "--dev", "/dev", "--bind",
                    user.home, "/home", "--chdir", "/home", *words, privileged=True, umask=0o022)


def test_the_static_timem_runs_in_an_empty_root(user, unpacked, tmp_path):
    shutil.copy(unpacked / "static/timem", tmp_path)
    result = run_in_root(user, tmp_path, "/timem", "-o", "run.jsonl", "--gpu", "/timem", "--help")
    assert "Usage" in result.stdout and user.recording().summary["exit"]["code"] == 0
    result = run_in_root(user, tmp_path, "/timem", "--best-effort", "-o", "run.jsonl.gz", "/timem",
                         "--help")
    assert "Usage" in result.stdout and "the static timem loads no libraries" in result.stderr


def test_the_static_programs_measure_a_program_on_musl(user, unpacked, tmp_path):
    root = fetch(tmp_path / "root", "musl", "musl-dev")
    libraries = root / "usr/lib/x86_64-linux-musl"
    subprocess.run(
        ["gcc", "-o", root / "fill", "-nostdlib", "-fno-builtin", "-w", libraries / "Scrt1.o",
         f"-L{root}/lib/x86_64-linux-musl", "-lc", "-Wl,-dynamic-linker,/lib/ld-musl-x86_64.so.1",
         "-x", "c", "-"], input=b"char all[64 << 20]; int main() { memset(all, 1, sizeof all); }",
        check=True)
    shutil.copytree(unpacked / "static", root / "static")
    run_in_root(user, root, "/static/timem", "-o", "run.jsonl", "/fill")
    run_in_root(user, root, "/static/timem-job", "spool=spool", "--", "/fill")
    for name in "run.jsonl", *user.home.glob("spool/*/*/*.jsonl"):
        assert 64 << 20 <= user.recording(name).totals["peak_rss_bytes"] < 68 << 20
    assert name != "run.jsonl"


def test_it_names_system_calls_that_are_newer_than_its_headers(user, unpacked):
    user.run(unpacked / "bin/timem", "-o", "run.jsonl", "--trace-syscalls=pidfd_open", "--",
             "/usr/bin/python3", "-c", "import os; os.pidfd_open(os.getpid())")
    assert [call["syscall"] for call in user.recording().of_type("syscall")] == ["pidfd_open"]


def test_it_holds_the_manuals_and_licences(unpacked):
    def names(folder):
        return {path.name for path in folder.rglob("*") if path.is_file() and path.stat().st_size}

    share = unpacked / "share"
    for here, there in [("man", "man"), ("completions", "bash-completion"),
                        ("docs", "doc/timem/docs"), ("examples", "doc/timem/examples")]:
        assert names(share / there) == {name for name in names(SOURCE / here) if ".pyc" not in name}
    assert names(share / "doc/timem/licences") == {
        "cJSON", "dygraphs", "glibc", "libmd", "libpfm4", "PAPI", "protobuf-c", "zlib"}


def test_its_check_refuses_an_ordinary_build(tmp_path):
    (tmp_path / "bin").mkdir()
    subprocess.run(
        ["gcc", "-o", tmp_path / "bin/x", "-x", "c", "-", "-lz", "-Wl,-rpath,/built/here"],
        input=b"const char *zlibVersion(void); int main(void) { return !zlibVersion(); }",
        check=True)
    result = subprocess.run([SOURCE / "packaging/check-archive", tmp_path, "/built"],
                            capture_output=True, text=True)
    assert result.returncode == 1
    for fault in "needs glibc 2.3", "needs libz.so.1", "libraries in /built/here", "build folder":
        assert fault in result.stderr
