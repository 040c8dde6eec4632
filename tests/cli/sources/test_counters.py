"""Under the shim, every hardware event counts nanoseconds of CPU time."""
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, IS_ROOT, SANITIZED, SOURCE, finish, read_line
from pmu import paranoid, require_perf, shim

CONFIG = (BUILD / "config.h").read_text()
HAS_PAPI = "#define HAVE_PAPI 1" in CONFIG
HAS_PFM = "#define HAVE_PFM 1" in CONFIG
needs_pfm = pytest.mark.skipif(not HAS_PFM, reason="built without libpfm4")
needs_papi = pytest.mark.skipif(not (HAS_PAPI and HAS_PFM),
                                reason="built without PAPI or libpfm4")
user_mode_only = pytest.mark.skipif(paranoid != 2, reason="kernel.perf_event_paranoid is not 2")

DEFAULTS = ["PAPI_TOT_CYC", "PAPI_TOT_INS"]
TREE = "work fork 1 [ fork 1 [ threads 2 [ burn 0.05 ] wait ] wait ] burn 0.1 wait".split()


@pytest.fixture(autouse=True)
def perf_events(user):
    require_perf(user)


def zen3(user, **settings):
    """The real PAPI with its real presets for one model of CPU, whatever this one is."""
    if platform.machine() != "x86_64":
        pytest.skip("libpfm4 has x86 events only on x86")
    return {**shim(user, **settings), "LIBPFM_FORCE_PMU": "amd64_fam19h_zen3"}


def assert_is_cpu_time(run, name, times=1):
    """A task clock also runs while the hypervisor has the CPU, so there is more room above."""
    cpu_ns = run.totals["user_ns"] + run.totals["system_ns"]
    assert 0.85 * cpu_ns < run.totals["counters"][name] / times < 1.4 * cpu_ns


def backends(run):
    return {row["name"]: row["backend"] for row in run.header["counters"]}


@needs_pfm
def test_a_native_event_covers_processes_and_threads(user):
    run = user.record("-f", "50", "-e", "perf::TASK-CLOCK", "--",
                      *"work fork 2 [ threads 2 [ burn 0.25 ] wait ] wait".split())
    series = [sample["counters"]["perf::TASK-CLOCK"] for sample in run.samples]
    assert 0.98e9 < series[-1] < 1.4e9
    assert series == sorted(series) and len(set(series)) > 5
    assert series[-1] == run.totals["counters"]["perf::TASK-CLOCK"]
    assert run.header["counters"] == [{"name": "perf::TASK-CLOCK", "backend": "libpfm4",
                                       "domain": "user" if paranoid == 2 else "user+kernel"}]
    assert f"{series[-1]} perf::TASK-CLOCK\n" in run.stderr
    assert "estimates" not in run.quality


@needs_pfm
def test_timem_itself_is_not_counted(user):
    run = user.record("-f", "5000", "-e", "perf::TASK-CLOCK", "--", "work", "sleep", "0.5")
    assert run.totals["counters"]["perf::TASK-CLOCK"] < run.quality["sampler_cpu_ns"] / 3


@needs_pfm
def test_an_orphan_is_counted_and_totals_need_no_sampling(user):
    run = user.record("--disable-sample", "--wait-all", "-e", "perf::TASK-CLOCK", "--",
                      *"work fork 1 [ burn 0.2 ]".split())
    assert_is_cpu_time(run, "perf::TASK-CLOCK")


@needs_pfm
@pytest.mark.skipif(SANITIZED or not shutil.which("strace"),
                    reason="needs strace, and no sanitizer")
def test_fast_sampling_reads_all_counters_at_once(user):
    names = "perf::TASK-CLOCK,perf::PAGE-FAULTS,perf::MINOR-FAULTS"
    user.run("strace", "-y", "-e", "trace=read", "-o", "calls", "timem", "-o", "run.jsonl",
             "-f", 200, "-e", names, "--", "work", "burn", 0.2)
    samples = len(user.recording().samples)
    assert samples > 5
    assert samples <= (user.home / "calls").read_text().count("[perf_event]") < 2 * samples


@needs_pfm
def test_a_group_counts_right_while_tasks_come_and_go(user):
    job = "work fork 2 [ serial 300 [ threads 2 [ churn 4 ] wait ] ] wait".split()
    names = ["perf::TASK-CLOCK", "perf::PAGE-FAULTS", "perf::MINOR-FAULTS"]
    alone, together = (user.record("-f", rate, "-e", ",".join(names), "--", *job)
                       for rate in (5, 2000))
    for name in names:
        series = [sample["counters"][name] for sample in together.samples]
        assert series == sorted(series)
    for name in names[1:]:
        assert together.totals["counters"][name] > 2 * 300 * 2 * 4 * 16
        # The job's faults vary with its memory's layout; those that a counter leaves out do not.
        left_out = [run.totals["minor_faults"] - run.totals["counters"][name]
                    for run in (alone, together)]
        assert left_out[1] == pytest.approx(left_out[0], abs=1000)
    assert "estimates" not in together.quality


def test_without_a_pmu_the_defaults_cost_nothing_and_say_nothing(user):
    run = user.record("sh", "-c", "cat /proc/$PPID/maps", env=shim(user, pmus=(), log="opened"))
    assert run.header["events"] == [] and run.totals["counters"] == {}
    assert "PAPI" not in run.stderr and "warning" not in run.stderr
    assert "libc" in run.stdout and "libpapi" not in run.stdout and "libpfm" not in run.stdout
    assert not (user.home / "opened").exists()


@pytest.mark.parametrize("pmus", [("cpu",), ("armv8_pmuv3_0",), ("cpu_core", "cpu_atom")])
def test_with_a_pmu_the_defaults_need_no_library(user, pmus):
    run = user.record("sh", "-c", "cat /proc/$PPID/maps; " + " ".join(TREE), env=shim(user, pmus))
    assert backends(run) == dict.fromkeys(DEFAULTS, "perf") and run.header["events"] == DEFAULTS
    assert "libpapi" not in run.stdout and "libpfm" not in run.stdout
    assert "estimates" not in run.quality
    for name in DEFAULTS:
        assert_is_cpu_time(run, name)


@pytest.mark.parametrize("settings", [{"refuse": 0}, {"refuse": 1}, {"forbid": 1}])
def test_the_defaults_are_both_there_or_silently_both_absent(user, settings):
    run = user.record("true", env=shim(user, **settings))
    assert run.header["events"] == [] and "counters" not in run.header
    assert "PAPI" not in run.stderr and "warning" not in run.stderr


def test_disable_papi_opens_nothing(user):
    run = user.record("--disable-papi", "true", env=shim(user, log="opened"))
    assert run.header["events"] == [] and not (user.home / "opened").exists()


@needs_papi
def test_real_events_without_a_pmu_are_null_and_not_misspelt(user):
    elsewhere = "INST_RETIRED:ANY_P" if platform.machine() == "x86_64" else "INST_RETIRED"
    absent = ["PAPI_TOT_CYC", "PAPI_L1_DCM", "perf::CYCLES", elsewhere]
    run = user.record("-e", ",".join([*absent, "perf::TASK-CLOCK"]), "true", env=shim(user, ()))
    assert run.header["events"] == [*absent, "perf::TASK-CLOCK"]
    assert run.totals["counters"]["perf::TASK-CLOCK"] > 0
    for name in absent:
        assert run.totals["counters"][name] is None and backends(run)[name] is None
        assert "virtual PMU" in run.quality["unavailable"][name]
    assert run.stderr.count("warning") == 1
    assert "cannot count " + ", ".join(absent) in run.stderr.splitlines()[0]


@needs_pfm
def test_forbidden_perf_events_give_the_reason(user):
    run = user.record("-e", "perf::TASK-CLOCK", "true", env=shim(user, forbid=1))
    assert run.totals["counters"] == {"perf::TASK-CLOCK": None}
    assert "perf_event_paranoid" in run.quality["unavailable"]["perf::TASK-CLOCK"]


@needs_papi
@pytest.mark.parametrize("pmus", [(), ("cpu",)])
@pytest.mark.parametrize("typed, advice", [
    ("PAPI_TOT_CYK", "did you mean PAPI_TOT_CYC?"),
    ("PAPI_L1_DMC", "did you mean PAPI_L1_DCM?"),
    ("perf::TASK-CLOK", "did you mean perf::TASK-CLOCK?"),
    ("perf::TASK-CLOCK:zz", "modifier"),
    ("no_such_thing_at_all", "--list-events"),
    ("x" * 20000, "--list-events"),
], ids=lambda value: value[:20])
def test_a_misspelt_name_is_refused(user, pmus, typed, advice):
    result = user.run("timem", "-e", typed, "--", "echo", "ran", status=125, env=shim(user, pmus))
    assert advice in result.stderr and typed[:20] in result.stderr
    assert result.stdout == ""


@needs_pfm
def test_with_best_effort_the_other_events_still_count(user):
    run = user.record("--best-effort", "-e", b"bad\xff\x1b\"%s,perf::TASK-CLOCK", "--", *TREE)
    bad = "bad\ufffd\x1b\"%s"
    assert run.totals["counters"][bad] is None
    assert "no such event" in run.quality["unavailable"][bad]
    assert run.stderr.count("warning") == 1 and "\x1b" not in run.stderr
    assert_is_cpu_time(run, "perf::TASK-CLOCK")


@needs_pfm
@user_mode_only
@pytest.mark.parametrize("name", ["perf::CS", "perf::CPU-MIGRATIONS", "perf::PAGE-FAULTS:k"])
def test_an_event_of_the_kernel_is_not_reported_as_zero(user, name):
    run = user.record("-e", name, "--", "work", "naps", "50")
    assert run.totals["counters"] == {name: None}
    assert "perf_event_paranoid=1" in run.quality["unavailable"][name]


@needs_pfm
@pytest.mark.skipif(not IS_ROOT, reason="needs privilege")
def test_with_privilege_kernel_mode_is_counted(user):
    run = user.record("-e", "perf::CS,perf::PAGE-FAULTS:u", "--", "work", "naps", "50",
                      privileged=True)
    if run.header["counters"][0]["backend"] is None:
        pytest.skip("this root may not count kernel mode")
    assert [row["domain"] for row in run.header["counters"]] == ["user+kernel", "user"]
    assert run.totals["counters"]["perf::CS"] == pytest.approx(
        run.totals["voluntary_switches"] + run.totals["involuntary_switches"], abs=10)


@needs_papi
def test_papi_counts_plain_and_derived_presets_for_the_whole_job(user):
    run = user.record("-f", "100", "-e", "PAPI_BR_INS,PAPI_TOT_CYC,PAPI_TLB_IM", "--", *TREE,
                      env=zen3(user))
    assert backends(run) == {"PAPI_BR_INS": "papi", "PAPI_TOT_CYC": "perf", "PAPI_TLB_IM": "papi"}
    assert_is_cpu_time(run, "PAPI_BR_INS")
    assert_is_cpu_time(run, "PAPI_TOT_CYC")
    assert_is_cpu_time(run, "PAPI_TLB_IM", times=2)  # the sum of two events
    assert len({sample["counters"]["PAPI_BR_INS"] for sample in run.samples}) > 3
    assert "estimates" not in run.quality and "warning" not in run.stderr


@needs_papi
@pytest.mark.parametrize("names", [
    ["PAPI_BR_INS", "PAPI_BR_TKN", "PAPI_BR_MSP", "PAPI_L1_DCA"],
    ["PAPI_BR_INS", "PAPI_BR_TKN", "PAPI_TOT_CYC"],
    ["RETIRED_OPS", "RETIRED_INSTRUCTIONS", "PAPI_TOT_CYC"],
])
def test_more_events_than_counters_are_multiplexed_and_marked(user, names):
    run = user.record("-e", ",".join(names), "--", *TREE, env=zen3(user, counters=2))
    assert list(run.quality["estimates"]) == names
    for name in names:
        assert_is_cpu_time(run, name)
        assert f"{name} (estimate)" in run.stderr


@needs_papi
def test_an_event_that_never_had_a_counter_is_null(user):
    names = ["PAPI_BR_INS", "PAPI_BR_TKN", "PAPI_TOT_CYC"]
    run = user.record("-e", ",".join(names), "true", env=zen3(user, counters=0))
    assert run.totals["counters"] == dict.fromkeys(names)
    assert all("fewer events" in run.quality["unavailable"][name] for name in names)


@needs_papi
def test_a_users_own_derived_event(user):
    user.write("events.csv", "CPU,amd64_fam19h_zen3\n"
                             "EVENT,MY_FIVE,DERIVED_POSTFIX,N0|5|*|,RETIRED_INSTRUCTIONS\n")
    run = user.record("-e", "MY_FIVE,RETIRED_OPS", "--", *TREE,
                      env={**zen3(user), "PAPI_USER_EVENTS_FILE": "events.csv"})
    assert backends(run) == {"MY_FIVE": "papi", "RETIRED_OPS": "libpfm4"}
    assert_is_cpu_time(run, "MY_FIVE", times=5)
    assert_is_cpu_time(run, "RETIRED_OPS")


@needs_papi
def test_a_preset_that_this_cpu_lacks_is_null(user):
    run = user.record("-e", "PAPI_CA_SNP,PAPI_BR_INS", "--", *TREE, env=zen3(user))
    assert run.totals["counters"]["PAPI_CA_SNP"] is None
    assert "no such event for this CPU" in run.quality["unavailable"]["PAPI_CA_SNP"]
    assert_is_cpu_time(run, "PAPI_BR_INS")


@needs_papi
def test_papi_leaves_signals_timers_output_and_the_job_alone(user):
    chatty = {"PAPI_VERBOSE": "1", "LIBPFM_VERBOSE": "1", "LIBPFM_DEBUG_STDOUT": "1"}
    script = "echo $PAPI_VERBOSE$LIBPFM_VERBOSE$LIBPFM_DEBUG_STDOUT $(ls /proc/self/fd); read x"

    def observe(*options):
        process = user.start("timem", "-q", "-o", "run", *options, "--", "sh", "-c", script,
                             env={**zen3(user, counters=2), **chatty})
        seen = [read_line(process.stdout)]
        status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        seen += [line for line in status if line.startswith(("SigIgn", "Cpus_allowed"))]
        caught = next(line for line in status if line.startswith("SigCgt"))
        seen.append(int(caught.split()[1], 16) & ~(3 << 31))  # two are the C library's
        result = finish(process, input="\n")
        return seen, result.stdout, result.stderr

    with_papi = observe("-e", "PAPI_BR_INS,PAPI_BR_TKN,PAPI_BR_MSP")
    assert with_papi == observe("--disable-papi")
    assert with_papi[0][0].startswith("111 ") and with_papi[1:] == ("", "")


@needs_papi
def test_presets_on_a_real_pmu(user):
    if "PAPI_BR_INS" not in user.run("timem", "--list-events", "PAPI_BR_INS").stdout:
        pytest.skip("no PMU that PAPI has presets for")
    run = user.record("-e", "PAPI_BR_INS,PAPI_TOT_INS", "--", *TREE)
    counts = run.totals["counters"]
    assert 1e6 < counts["PAPI_BR_INS"] < counts["PAPI_TOT_INS"]


def listed(result):
    return [line.split()[0] for line in result.stdout.splitlines()]


@needs_pfm
@user_mode_only
def test_without_a_pmu_the_list_holds_just_what_counts(user):
    result = user.run("timem", "--list-events", env=shim(user, ()))
    names = listed(result)
    assert "perf::TASK-CLOCK" in names and "virtual PMU" in result.stderr
    assert not {"PAPI_TOT_CYC", "perf::CYCLES", "perf::CS"} & set(names)
    run = user.record("-e", ",".join(names), "true")
    assert list(run.totals["counters"]) == names and None not in run.totals["counters"].values()


@needs_papi
def test_the_list_has_presets_and_unit_masks_and_takes_a_pattern(user):
    names = listed(user.run("timem", "--list-events", env=zen3(user)))
    assert {*DEFAULTS, "PAPI_TLB_IM", "amd64_fam19h_zen3::LS_DISPATCH:LD_DISPATCH"} <= set(names)
    assert "PAPI_CA_SNP" not in names and len(set(names)) == len(names)
    assert listed(user.run("timem", "--list-events", "papi_tot", env=zen3(user))) == DEFAULTS
    nothing = user.run("timem", "--list-events", "zzz", env=zen3(user))
    assert nothing.stdout == "" and "'zzz'" in nothing.stderr


@pytest.mark.parametrize("built_with, name, option", [(HAS_PAPI, "PAPI_BR_INS", "--with-papi"),
                                                      (HAS_PFM, "perf::CS", "--with-pfm")])
def test_a_library_that_was_left_out_is_named(user, built_with, name, option):
    if built_with:
        pytest.skip(f"built {option}")
    run = user.record("-e", f"{name},PAPI_TOT_INS", "--", *TREE, env=shim(user))
    assert run.totals["counters"][name] is None and option in run.quality["unavailable"][name]
    assert_is_cpu_time(run, "PAPI_TOT_INS")
    assert option in user.run("timem", "--list-events", "PAPI", env=shim(user)).stderr


@pytest.mark.deep
@needs_papi
@pytest.mark.skipif((SOURCE / "config.status").exists(), reason="the source is configured in place")
@pytest.mark.parametrize("folder", ["lib", "elsewhere"])
def test_a_sites_papi_gets_its_own_libpfm4(user, folder):
    """It is either installed beside PAPI, or named in PAPI's search path. PAPI is a stub here."""
    site, build = user.home / "site", user.home / "build"
    for path in site / "lib", site / folder, site / "include/perfmon", build:
        path.mkdir(parents=True, exist_ok=True)
    system = subprocess.check_output(["cc", "-print-file-name=libpfm.so"], text=True).strip()
    shutil.copy(system, site / folder / "libpfm.so.4")
    (site / folder / "libpfm.so").symlink_to("libpfm.so.4")
    shutil.copytree("/usr/include/perfmon", site / "include/perfmon", dirs_exist_ok=True)
    search_path = [] if folder == "lib" else [f"-Wl,-rpath,{site / folder}"]
    subprocess.run(["cc", "-shared", "-fPIC", "-o", site / "lib/libpapi.so", "-xc", "-",
                    "-Wl,-soname,libpapi.so,--no-as-needed", *search_path, "-lpfm"],
                   input=b"int PAPI_library_init(int version) { return -1; }", check=True)
    for words in ([SOURCE / "configure", f"--with-papi={site}", "CFLAGS=-O0"],
                  ["make", "-j2", "timem"]):
        subprocess.run(words, cwd=build, check=True, stdout=subprocess.DEVNULL, umask=0o022)
    maps = user.run(build / "timem", "-e", "perf::TASK-CLOCK", "--", "sh", "-c",
                    "cat /proc/$PPID/maps").stdout
    assert {word for word in maps.split() if "libpfm.so" in word} == {
        str(site / folder / "libpfm.so.4")}
