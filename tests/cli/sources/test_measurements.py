"""Workloads of known size, and the right answer for each."""
import os
import resource
import shutil

import pytest

from harness import (IS_ROOT, MIB, SANITIZED, await_samples, fault, finish, read_line, state_of,
                     wait_until)

LIVE = ("timem", "-o", "run.jsonl", "-f", "100", "--flush-interval", "0.01")


def cpu(values):
    return (values["user_ns"] + values["system_ns"]) / 1e9


def check_consistent(recording):
    """Counters never fall, and the exit sample's are the totals."""
    assert recording.series("trigger")[-1] == "exit"
    assert recording.series("seq") == list(range(len(recording.samples)))
    for metric in recording.header["metrics"]:
        if metric["kind"] != "gauge":
            known = [value for value in recording.series(metric["name"]) if value is not None]
            assert known == sorted(known), metric
            assert recording.samples[-1][metric["name"]] == recording.totals[metric["name"]]


def record_holding(user, *steps, ready=1, **options):
    """Records a workload that says when it is ready and then holds; also gives a sample of that."""
    process = user.start(*LIVE, "work", *steps, **options)
    for _ in range(ready):
        assert read_line(process.stdout) == "ready"
    await_samples(user.home / "run.jsonl", 10)
    held = user.recording().samples[-1]
    stderr = finish(process).stderr
    recording = user.recording()
    recording.stderr = stderr
    check_consistent(recording)
    return recording, held


def gnu_time(user, *words, **options):
    """Runs GNU time inside timem, so that both see the very same job."""
    if not shutil.which("time"):
        pytest.skip("GNU time is not installed")
    recording = user.record("-f", "200", "time", "-o", "time.txt", "-f", "%e %U %S %M %R %w",
                            *words, **options)
    check_consistent(recording)
    return recording, [float(word) for word in (user.home / "time.txt").read_text().split()]


def test_every_sample_is_kept(user):
    result = user.run("timem", "-o", "timem-history", "-b", "-f", "500", "-q", "--", "sleep", "10")
    assert result.stderr == ""
    document = user.json("timem-history.json")["timemory"]
    quality = document["summary"]["quality"]
    count = int(user.run("grep", "-c", "sample_timestamp", "timem-history.json").stdout)
    assert count == len(document["timem"][0]["history"]) == quality["samples"]
    history = document["timem"][0]["history"]
    ticks = (history[-1]["wall_clock"]["value"] - history[0]["wall_clock"]["value"]) * 500
    assert ticks > 4900 and count + quality["missed"] == pytest.approx(ticks + 1, abs=2)
    assert quality["dropped"] == 0 and count > 2500
    stamps = [entry["sample_timestamp"]["time_since_epoch"] for entry in history]
    assert stamps == sorted(set(stamps))


def test_cpu_climbs_to_what_was_burnt(user):
    user.run("timem", "-o", "run", "-f", "20", "work", "burn", "1")
    totals = user.json("run.json")["timemory"]["timem"][0]
    series = [entry["cpu_clock"]["value"] for entry in totals["history"]]
    assert series == sorted(series) and len(set(series)) >= 15
    assert 1 <= series[-1] == totals["cpu_clock"]["value"] < 1.05


def test_memory_rises_and_falls_and_the_peak_stays(user):
    recording, held = record_holding(user, *"touch 200 sleep 0.3 free say ready hold".split())
    assert 209.7e6 < recording.totals["rss_bytes"] < 216e6
    assert held["rss_bytes"] < 6e6
    assert 209e6 < held["peak_rss_bytes"] <= recording.totals["peak_rss_bytes"] < 216e6


def test_memory_is_summed_and_the_peak_is_one_process(user):
    steps = "fork 3 [ touch 100 say ready hold ] wait".split()
    recording, held = record_holding(user, *steps, ready=3)
    assert 314.5e6 < held["rss_bytes"] < 322e6 and held["processes"] == 4
    assert 104.8e6 < recording.totals["peak_rss_bytes"] < (125e6 if SANITIZED else 109e6)


def test_memory_shared_by_vfork_counts_once(user):
    recording, held = record_holding(user, *"touch 50 vfork [ touch 50 say ready hold ]".split())
    assert held["processes"] == 2
    assert 104e6 < held["rss_bytes"] <= recording.totals["rss_bytes"] < 110e6


def test_an_orphan_is_counted(user):
    # cat ends when the orphan does.
    recording = user.record("-f", "50", "--wait-all", "sh", "-c",
                            "(setsid work touch 60 burn 0.4 &) | cat")
    check_consistent(recording)
    assert 0.4 <= cpu(recording.totals) < 0.7
    assert recording.totals["rss_bytes"] > 60 * MIB < recording.totals["peak_rss_bytes"]
    assert any(0.1 < cpu(sample) < 0.35 for sample in recording.samples)


def test_short_children_never_make_cpu_fall(user):
    steps = "serial 150 [ burn 0.01 ]".split()
    recording, (_, user_s, system_s, *_) = gnu_time(user, "work", *steps)
    assert 1.5 <= user_s + system_s + 0.02
    assert 0 <= cpu(recording.totals) - user_s - system_s < 0.04


def test_totals_agree_with_gnu_time(user):
    steps = "touch 80 fork 2 [ threads 2 [ burn 0.1 naps 200 ] wait ] wait".split()
    recording, (wall, user_s, system_s, peak_kib, faults, waits) = gnu_time(user, "work", *steps)
    totals = recording.totals
    assert wall <= totals["t_ns"] / 1e9
    assert totals["user_ns"] / 1e9 == pytest.approx(user_s, abs=0.04)
    assert totals["system_ns"] / 1e9 == pytest.approx(system_s, abs=0.04)
    assert totals["peak_rss_bytes"] == pytest.approx(peak_kib * 1024, abs=MIB)
    assert 0 <= totals["minor_faults"] - faults < 600
    assert waits > 400 and 0 <= totals["voluntary_switches"] - waits < 50


def test_a_fork_storm_leaves_the_totals_exact(user):
    steps = "fork 4 [ serial 250 [ write 0.25 serial 1 [ write 0.25 ] ] ] wait".split()
    recording, (_, user_s, system_s, _, faults, _) = gnu_time(user, "work", *steps)
    assert 0 <= recording.totals["written_chars"] - 500 * MIB < 100
    assert 0 <= recording.totals["minor_faults"] - faults < 600
    assert 0 <= cpu(recording.totals) - user_s - system_s < 0.04


def test_an_orphan_storm_leaves_the_totals_exact(user):
    steps = "fork 2 [ serial 200 [ fork 2 [ write 0.25 ] ] ] wait".split()
    recording = user.record("-f", "1000", "--wait-all", "work", *steps)
    check_consistent(recording)
    assert recording.totals["written_chars"] == 200 * MIB


@pytest.mark.parametrize("trouble", ["none", "zombieio"])
def test_io_before_the_second_tick_is_exact(user, trouble):
    user.run("timem", "-o", "run", "-d", "50", "work", "write", "100", env=fault(user, trouble))
    totals = user.json("run.json")["timemory"]["timem"][0]
    assert totals["written_char"]["value"]["value0"] == 104.8576
    rate = 104.8576 / totals["wall_clock"]["value"]
    assert totals["written_char"]["value"]["value1"] == pytest.approx(rate)
    assert 0 < totals["read_char"]["value"]["first"] < 0.02


def test_the_wall_clock_holds_at_a_high_rate(user):
    before = os.times().elapsed
    recording = user.record("-f", "1000", "sleep", "1")
    assert 1 <= recording.totals["t_ns"] / 1e9 <= os.times().elapsed - before + 0.01


def test_switches_of_all_threads_count_while_running(user):
    _, held = record_holding(user, *"threads 4 [ naps 100 say ready hold ] wait".split(), ready=4)
    assert held["threads"] == 5 and 200 <= held["voluntary_switches"] < 500


def test_a_process_outlives_its_main_thread(user):
    _, held = record_holding(user, *"touch 50 threads 1 [ say ready hold ] leave".split())
    assert (held["processes"], held["threads"]) == (1, 1) and held["rss_bytes"] > 50 * MIB


@pytest.mark.parametrize("how", ["autoreap", "nocldwait"])
def test_children_that_are_never_reaped_keep_their_last_values(user, how):
    steps = f"{how} fork 1 [ burn 0.2 write 5 sleep 0.3 ] wait say ready hold".split()
    recording, _ = record_holding(user, *steps)
    assert 0.2 <= cpu(recording.totals) < 0.3 and recording.totals["written_chars"] >= 5 * MIB
    assert "SIGCHLD" in recording.quality["lower_bounds"]["user_ns"]


def test_what_is_left_running_is_counted_reported_and_left_alone(user):
    script = "mkfifo pipe; work fork 1 [ burn 0.2 say ready hold ] >pipe | read x <pipe"
    process = user.start("timem", "-o", "run.jsonl", "sh", "-c", script)
    assert process.wait(60) == 0
    recording = user.recording()
    assert recording.quality["left_running"] == 1 and cpu(recording.totals) >= 0.19
    assert "left running" in recording.quality["lower_bounds"]["user_ns"]
    assert recording.samples[-1]["processes"] == recording.quality["left_running"]
    assert "left running" in finish(process).stderr


@pytest.mark.parametrize("how, metric", [("fork", "processes"), ("threads", "threads")])
def test_more_tasks_than_descriptors(user, how, metric):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    count = 2000
    steps = f"{how} {count} [ say ready hold ] wait".split()
    recording, held = record_holding(user, *steps, ready=count, preexec_fn=few_files)
    assert held[metric] == count + 1
    assert held["written_chars"] == recording.totals["written_chars"] == count * len("ready\n")
    assert recording.quality["unavailable"] == {}


def test_a_tree_too_large_for_the_rate_skips_ticks_and_says_so(user):
    recording = user.record("-f", "10000", "work", *"fork 1000 [ sleep 1.5 ] wait".split())
    assert recording.quality["missed"] == sum(recording.series("missed")) > 1000
    share = recording.quality["sampler_cpu_ns"] / recording.totals["t_ns"]
    if recording.quality["throttled"] == 0 and share < 0.6:
        pytest.skip("the machine is so busy that timem never got its half of a CPU")
    assert recording.quality["throttled"] > 0 and "limit timem's CPU" in recording.stderr


def test_a_kernel_without_children_files(user):
    steps = "fork 2 [ fork 1 [ touch 20 say ready hold ] wait ] wait".split()
    _, held = record_holding(user, *steps, ready=2, env=fault(user, "nochildren"))
    assert held["processes"] == 5 and held["rss_bytes"] > 40 * MIB


def test_a_process_that_denies_its_io_is_reported(user):
    recording, held = record_holding(user, *"private write 3 touch 20 say ready hold".split())
    assert held["written_chars"] is None and held["rss_bytes"] > 20 * MIB
    assert "not dumpable" in recording.quality["unavailable"]["written_chars"]
    assert "not dumpable" in recording.stderr
    assert recording.totals["written_chars"] == 3 * MIB + len("ready\n")


def test_a_process_hidden_by_hidepid_is_reported(user):
    if not IS_ROOT or user.run("unshare", "-m", "true", privileged=True, status=None).returncode:
        pytest.skip("mounting a private /proc needs root")
    script = ("mount -t proc -o hidepid=2 proc /proc && exec setpriv --reuid 65534 --regid 65534 "
              '--clear-groups "$@"')
    process = user.start("unshare", "-m", "sh", "-c", script, "sh", *LIVE, "work",
                         *"private fork 1 [ burn 0.1 say ready hold ] wait".split(),
                         privileged=True)
    assert read_line(process.stdout) == "ready"
    await_samples(user.home / "run.jsonl", 5)
    assert user.recording().samples[-1]["rss_bytes"] is None
    finish(process)
    assert "hides" in user.recording().quality["unavailable"]["rss_bytes"]
    assert cpu(user.recording().totals) >= 0.1


def test_children_from_before_and_their_orphans_are_not_the_job(user):
    script = ("mkfifo go over; (read x <go; work fork 1 [ burn 0.3 touch 90 ] >over) & "
              "exec timem -o run.jsonl -f 100 sh -c 'echo >go; cat over; exit 3'")
    user.run("sh", "-c", script, status=3)
    totals = user.recording().totals
    assert cpu(totals) < 0.1 and totals["peak_rss_bytes"] < 50 * MIB


def test_ticks_are_accounted_for_across_a_stop(user):
    process = user.start(*LIVE, "work", "say", "ready", "hold")
    read_line(process.stdout)
    await_samples(user.home / "run.jsonl", 3)
    user.run("kill", "-STOP", process.pid)
    wait_until(lambda: state_of(process.pid) == "T")
    user.run("sh", "-c", f"sleep 0.3; kill -CONT {process.pid}")
    await_samples(user.home / "run.jsonl", 3)
    assert "Missed" in finish(process).stderr
    recording = user.recording()
    times = recording.series("t_ns")
    assert recording.quality["missed"] == sum(recording.series("missed")) >= 29
    assert len(times) + recording.quality["missed"] == pytest.approx(
        (times[-1] - times[0]) / 1e7 + 1, abs=2)


def test_network_counters_see_loopback_traffic(user):
    script = ("import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.bind(('127.0.0.1', 0))\n"
              "for _ in range(100): s.sendto(bytes(10000), s.getsockname()); s.recv(1)")
    recording = user.record("--network-stats", "python3", "-c", script,
                            env={"TIMEM_NETWORK_INTERFACE": "lo"})
    assert recording.totals["network_transmit_bytes"] >= 1000000
    assert recording.totals["network_receive_packets"] >= 100
    assert "node's, not the job's" in recording.stderr
    result = user.run("timem", "--network-stats", "ls", env={"TIMEM_NETWORK_INTERFACE": "nil0"},
                      status=125)
    assert "no device 'nil0'" in result.stderr


@pytest.mark.skipif(SANITIZED, reason="a sanitizer has its own allocator")
def test_steady_sampling_allocates_nothing(user):
    steps = "fork 2 [ threads 2 [ naps 1000000 ] say ready hold ] wait".split()
    process = user.start(*LIVE, "--network-stats", "work", *steps,
                         env={"LD_PRELOAD": str(user.prefix / "helpers" / "allocations.so")})
    assert [read_line(process.stdout) for _ in range(2)] == ["ready"] * 2
    await_samples(user.home / "run.jsonl", 30)
    before = (user.home / "allocations").stat().st_size
    await_samples(user.home / "run.jsonl", 100)
    assert (user.home / "allocations").stat().st_size == before > 0
    finish(process)
