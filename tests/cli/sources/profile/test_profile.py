"""--profile: what is sampled, how it is named, and what is said when something is missing."""
import collections
import os
import platform
import re
import resource
import shutil
import signal

import pytest

from harness import finish, read_line
from profiling import (PERIOD_NS, RATE, assert_lasts, assert_whole, built_with, ending_in,
                       kernel_is_open_to_users, profile, profile_kernel, require_profiling,
                       with_stacks)

RELAX = "solver::Grid<double>::relax(double)"


def helper(user, name):
    return user.prefix / "helpers" / name


def copy_helper(user, name, as_name):
    return user.write(as_name, helper(user, name).read_bytes(), mode=0o755)


def need(program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")


def address_of(user, path, function):
    need("nm")
    listing = user.run("nm", path).stdout
    return int(re.search(rf"^(\w+) [tT] {function}$", listing, re.M).group(1), 16)


@pytest.mark.parametrize("program", ["spin", "spin-plain"])
def test_optimized_code_unwinds_to_main(user, program):
    run = profile(user, program, "first", 0.3, "second", 0.15)
    first = ending_in(run, "main", "phase_first", "middle", "burn")
    second = ending_in(run, "main", "phase_second", "middle", "burn")
    assert_lasts(first, 0.3)
    assert_lasts(second, 0.15)
    assert_whole(first + second)
    assert max(s["t_ns"] for s in first) < min(s["t_ns"] for s in second) < run.totals["t_ns"]
    pid = run.header["pid"]
    assert {(s["pid"], s["tid"], s["comm"], s["weight_ns"], s["mode"], s["syscall_name"])
            for s in first} == {(pid, pid, program, PERIOD_NS, "user", None)}
    leaf = first[0]["path"][-1]
    assert leaf["shlib_name"] == program
    assert leaf["offset"] == address_of(user, helper(user, program), "burn")


def test_summary_counts_the_stacks_in_the_file(user):
    run = profile(user, "spin", "first", 0.1, "clock", 0.1)
    samples = run.profile["samples"]
    in_user = [stack for stack in run.stacks if stack["mode"] == "user"]
    assert samples["count"] == len(run.stacks)
    assert samples["user"] == {
        "count": len(in_user),
        "by_shlib_name": collections.Counter(s["path"][-1]["shlib_name"] for s in in_user)}
    assert run.profile["sampled_ns"] == run.profile["application_ns"] == len(run.stacks) * PERIOD_NS
    assert run.profile["mpi_ns"] == run.profile["lost_samples"] == 0
    burn = next(row for row in run.profile["functions"] if row["function"] == "burn")
    assert burn["self_ns"] == len(ending_in(run, "burn")) * PERIOD_NS
    assert burn["total_ns"] == sum("burn" in s["names"] for s in run.stacks) * PERIOD_NS


def test_table_is_printed_without_a_recording_and_the_default_is_99_hz(user):
    require_profiling(user)
    result = user.run("timem", "--profile", "spin", "first", 0.3)
    assert re.search(r"^ +\d+\.\d% +\d+\.\d%  burn  \(spin\)$", result.stderr, re.M)
    assert not list(user.home.iterdir())
    assert user.record("--profile", "true").header["profile"]["period_ns"] == 10**9 // 99


def test_threads_and_children(user):
    run = profile(user, "spin", "thread", 0.1, "child", 0.1, "first", 0.1)
    pid = run.header["pid"]
    in_thread = ending_in(run, "in_thread", "burn")
    in_child = ending_in(run, "main", "in_child", "burn")
    after_both = ending_in(run, "phase_first", "middle", "burn")
    for stacks in in_thread, in_child, after_both:
        assert_lasts(stacks, 0.1)
    assert_whole(in_thread, through="in_thread")
    assert all(s["pid"] == pid != s["tid"] for s in in_thread)
    assert all(s["pid"] == s["tid"] != pid for s in in_child)


def test_children_that_are_gone_before_they_are_unwound(user):
    run = profile(user, "sh", "-c", "for i in $(seq 60); do spin first 0.01; done")
    stacks = ending_in(run, "burn")
    assert len({stack["pid"] for stack in stacks}) >= 55
    assert_whole(stacks)


def test_libraries_that_take_each_other_s_place(user):
    for name in "one.so", "two.so":
        copy_helper(user, "libspin.so", name)
    run = profile(user, "spin", "library", "./one.so", 0.1, "library", "./two.so", 0.1)
    stacks = ending_in(run, "call_library", "library_entry", RELAX, "burn")
    assert_whole(stacks)
    names = [stack["path"][-1]["shlib_name"] for stack in stacks]
    assert names == sorted(names) and set(names) == {"one.so", "two.so"}


def test_signal_handlers_realigned_frames_and_the_vdso(user):
    run = profile(user, "spin", "signal", 0.1, "aligned", 0.1, "clock", 0.2)
    assert_whole(ending_in(run, "in_handler", "burn"), through="raise_signal")
    assert_whole(ending_in(run, "with_aligned_frame", "burn"))
    assert_whole([s for s in run.stacks if s["path"][-1]["shlib_name"] == "[vdso]"])


def test_a_stack_too_deep_is_marked(user):
    run = profile(user, "spin", "deep", 0.1)
    stacks = ending_in(run, "burn")
    assert {(tuple(s["names"]), s["truncated"]) for s in stacks} == {
        (("with_deep_frame", "middle", "burn"), True)}
    assert run.profile["truncated_samples"] >= len(stacks)
    assert "lack their outermost callers" in run.stderr


def test_generated_code_is_anonymous(user):
    run = profile(user, "spin", "generated", 0.1)
    stacks = [s for s in run.stacks if s["path"][-1]["shlib_name"] == "[anonymous]"]
    assert_lasts(stacks, 0.1)
    assert {(s["names"][-1], s["path"][-1]["offset"]) for s in stacks} == {(None, None)}


def test_stripped_code_gets_library_and_offset(user):
    need("strip")
    user.run("strip", copy_helper(user, "spin", "bare"))
    run = profile(user, "./bare", "first", 0.1)
    expected = [(None, "bare", address_of(user, helper(user, "spin"), name))
                for name in ("main", "phase_first", "middle", "burn")]
    assert_lasts([s for s in run.stacks if expected == [
        (f["function"], f["shlib_name"], f["offset"]) for f in s["path"][-4:]]], 0.1)
    assert f"bare+{expected[-1][2]:#x}" in run.stderr


def test_a_program_that_deletes_itself(user):
    copy_helper(user, "spin", "gone")
    run = profile(user, "./gone", "delete", "gone", "first", 0.6)
    assert_whole(ending_in(run, "phase_first", "middle", "burn"))


@pytest.mark.parametrize("program", ["spin", "spin-plain"])
def test_a_replaced_program_never_lends_its_names(user, program):
    copy_helper(user, program, "a.out")
    script = f"./a.out first 0.02; mv a.out old; cp {helper(user, 'work')} a.out; ./a.out burn 0.3"
    run = profile(user, "sh", "-c", script)
    stacks = [s for s in run.stacks if s["path"][-1]["shlib_name"] == "a.out"]
    early = [s["names"][-2:] for s in stacks if s["pid"] == stacks[0]["pid"]]
    assert early and all(names[-1] is None or "run_steps" not in names for names in early)
    assert any("run_steps" in s["names"] for s in run.stacks)


@pytest.mark.parametrize("seconds", [0.02, 0.6], ids=["before_it_is_read", "after"])
def test_a_program_overwritten_in_place_is_read_again(user, seconds):
    need("objcopy")
    copy_helper(user, "spin-plain", "a.out")
    user.run("objcopy", "--redefine-sym", "burn=glow", "a.out", "renamed")
    script = f"./a.out first {seconds}; cat renamed > a.out; ./a.out second 0.2"
    run = profile(user, "sh", "-c", script)
    assert not ending_in(run, "phase_first", "middle", "glow")
    assert_lasts(ending_in(run, "phase_second", "middle", "glow"), 0.2)
    assert not ending_in(run, "phase_second", "middle", "burn")


def test_names_of_any_bytes_stay_text(user):
    name = os.fsdecode(b"a;\xff\x1b[1m\n\"b")
    copy_helper(user, "spin", name)
    run = profile(user, os.fsencode(f"./{name}"), "first", 0.1)
    stack = ending_in(run, "burn")[0]
    assert stack["comm"] == stack["path"][-1]["shlib_name"] == "a;\ufffd\x1b[1m\n\"b"
    assert "\x1b" not in run.stderr


def test_time_under_an_mpi_library_is_told_apart(user):
    for name in "libmpi.so.40", "libmpfr.so.6":
        copy_helper(user, "libspin.so", name)
    run = profile(user, "spin", "library", "./libmpi.so.40", 0.2, "library", "./libmpfr.so.6", 0.1)
    in_mpi = [s for s in run.stacks if any(f["shlib_name"] == "libmpi.so.40" for f in s["path"])]
    assert_lasts(in_mpi, 0.2)
    assert run.profile["mpi_ns"] == len(in_mpi) * PERIOD_NS
    assert run.profile["application_ns"] == (len(run.stacks) - len(in_mpi)) * PERIOD_NS
    assert "In MPI" in run.stderr


def test_kernel_samples_are_absent_without_privilege(user):
    if kernel_is_open_to_users():
        pytest.skip("kernel.perf_event_paranoid lets everyone sample the kernel")
    run = profile(user, "spin", "reads", 0.1, "first", 0.05)
    assert "kernel" not in run.profile["samples"] and not run.header["profile"]["kernel"]
    assert {stack["mode"] for stack in run.stacks} == {"user"}
    assert "kernel.perf_event_paranoid" in run.profile["kernel_unavailable"]


def test_kernel_samples_name_their_call_but_not_a_page_fault(user):
    run = profile_kernel(user, "spin", "reads", 0.2, "faults", 0.3)
    in_kernel = [stack for stack in run.stacks if stack["mode"] == "kernel"]
    reading = [s for s in in_kernel if "keep_reading" in s["names"]]
    assert_lasts([s for s in reading if s["syscall_name"] == "read"], 0.2)
    calls = {stack["syscall_name"] for stack in reading}
    assert calls <= {"read", "clock_gettime", "openat", "close", None}
    assert {s["syscall_name"] for s in in_kernel if "touch_pages" in s["names"]} == {None}
    samples = run.profile["samples"]
    assert samples["user"]["count"] + samples["kernel"]["count"] == len(run.stacks)
    assert samples["kernel"]["by_syscall_name"] == collections.Counter(
        stack["syscall_name"] or "[none]" for stack in in_kernel)


def test_samples_that_find_no_room_are_counted_and_names_recover(user):
    require_profiling(user)
    script = "echo ready; read go; spin first 0.8; exec spin say done hold second 0.5"
    timem = user.start("timem", "-o", "run.jsonl", f"--profile={RATE}", "sh", "-c", script)
    assert read_line(timem.stdout) == "ready"
    timem.send_signal(signal.SIGSTOP)
    timem.stdin.write(b"\n")
    assert read_line(timem.stdout) == "done"
    timem.send_signal(signal.SIGCONT)
    result = finish(timem)
    run = with_stacks(user.recording())
    assert run.profile["lost_samples"] > 0 and "Lost: " in result.stderr
    assert run.profile["lost_samples"] + len(run.stacks) >= 0.9 * 1.3 * RATE
    assert_whole(ending_in(run, "phase_second", "middle", "burn"))


def test_work_too_short_to_sample_is_pointed_out(user):
    run = profile(user, "sh", "-c", "spin first 0.15; for i in $(seq 60); do spin first 0.02; done",
                  rate=20)
    assert "less than one period" in run.stderr


@pytest.mark.alone
def test_works_with_no_locked_memory_of_its_own(user):
    def limit():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))

    require_profiling(user)
    result = user.run("timem", "--profile", "--programs", "spin", "first", 0.2, preexec_fn=limit)
    if "perf_event_mlock_kb" in result.stderr:
        pytest.skip("other processes of this user hold the shared locked memory")
    assert "burn" in result.stderr


def test_ranks_that_share_a_node_take_smaller_buffers(user):
    require_profiling(user)
    maps = user.run("timem", "--profile", "sh", "-c", "cat /proc/$PPID/maps",
                    env={"MPI_LOCALNRANKS": "1024"}).stdout
    sizes = [int(end, 16) - int(start, 16)
             for start, end in re.findall(r"^(\w+)-(\w+) .*perf_event", maps, re.M)]
    page = resource.getpagesize()
    assert sizes and max(sizes) <= 2 * max(32 * 1024, page) + page


def test_a_system_that_forbids_it_is_named(user):
    if not built_with("LIBDW") or platform.machine() not in ("x86_64", "aarch64"):
        pytest.skip("built without libdw")
    result = user.run("noperf", "timem", "--profile", "echo", "ran", status=125)
    assert result.stdout == "" and "cannot profile" in result.stderr and "seccomp" in result.stderr
    result = user.run("noperf", "timem", "--best-effort", "--profile", "echo", "ran")
    assert result.stdout == "ran\n" and "cannot profile" in result.stderr


def test_a_build_without_libdw_says_so(user):
    if built_with("LIBDW"):
        pytest.skip("built with libdw")
    assert "libdw" in user.run("timem", "--profile", "true", status=125).stderr


def test_off_loads_nothing(user):
    run = user.record("sh", "-c", "cat /proc/$PPID/maps")
    assert "libc" in run.stdout and "libdw" not in run.stdout and "libelf" not in run.stdout
    assert "profile" not in run.header and "profile" not in run.summary
