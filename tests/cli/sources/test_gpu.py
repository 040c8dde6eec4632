"""timem --gpu, against a stand-in for NVIDIA's library and against AMD's files."""
import json
import os
import re
import subprocess
import time

import jsonschema
import pytest

from devices import CONTAINER, device_root, job, nvidia
from harness import MIB, SOURCE, await_samples, finish, read_line, state_of, wait_until

HOLD = "put nv/0/processes \"$$ 1024 40\"; polled; "
STRANGER = f"{os.getpid()} 2048 20"


def share(recording, name):
    return recording.totals[name] / recording.totals["t_ns"]


def watts(recording, name):
    return 1000 * share(recording, name)


def about(value):
    """For tests that run alone: load puts time between the job's ends and the readings."""
    return pytest.approx(value, rel=0.1)


@pytest.mark.alone
def test_a_job_alone_on_its_gpu(user):
    env = nvidia(user, 2, {"0/busy": 60, "0/sm": 30, "0/tensor": 10, "0/watts": 300,
                           "0/slowdown": 0x4})
    run = user.record("--gpu", "-f", "20", *job(HOLD + "polled; polled; sleep 0.5"), env=env)
    assert run.header["gpus"] == [
        {"instance": f"gpu{n}", "uuid": f"GPU-{n}a2b3c4d-0000", "name": "Stand-in GPU",
         "vendor": "nvidia", "memory_bytes": 81920 * MIB} for n in range(2)]
    assert run.totals.items() >= {
        "gpu0_memory_bytes": 1024 * MIB, "gpu0_device_memory_bytes": 1024 * MIB,
        "gpu0_job_percent": 60, "gpu0_busy_percent": 60, "gpu0_sm_percent": 30,
        "gpu0_tensor_percent": 10, "gpu1_memory_bytes": 0, "gpu1_job_ns": 0, "gpu1_sm_ns": None,
        "gpu1_throttled_ns": 0}.items()
    assert share(run, "gpu0_busy_ns") == about(0.6) and watts(run, "gpu0_energy_uj") == about(300)
    assert run.totals["gpu0_power_capped_ns"] == run.totals["gpu0_throttled_ns"] > 0
    assert "does not give it" in run.quality["unavailable"]["gpu1_sm_ns"]
    assert len(set(run.series("gpu0_energy_uj"))) > 4, "counters rise between the readings"
    assert run.stdout == "" and "warning" not in run.stderr and "gpu0_" not in run.stderr
    assert re.search(r"gpu0 +\d+% +\d+% +\d+% +1.00 GiB +\d+ W", run.stderr)
    schema = json.loads((SOURCE / "docs/recording.schema.json").read_text())
    for record in run.header, run.samples[-1], run.summary:
        jsonschema.validate(record, schema)


def test_the_poller_is_no_part_of_the_job_and_ends_with_timem(user):
    process = user.start("timem", "--gpu", "-o", "run.jsonl", "--flush-interval", 0.01, "sh",
                         "-c", "echo; read x; :", env=nvidia(user))
    read_line(process.stdout)
    await_samples(user.home / "run.jsonl", 1)
    children = " ".join(open(f"/proc/{process.pid}/task/{task}/children").read()
                        for task in os.listdir(f"/proc/{process.pid}/task")).split()
    poller, = [pid for pid in children if open(f"/proc/{pid}/comm").read() == "gpu-poller\n"]
    finish(process)
    assert state_of(poller) == "" and user.recording().totals["processes"] == 1


def test_the_peak_needs_no_sample(user):
    run = user.record("--gpu", "--disable-sampling", *job(HOLD + ": > nv/0/processes"),
                      env=nvidia(user))
    assert run.totals["gpu0_memory_bytes"] == 1024 * MIB


def test_bursts_count_in_full(user):
    run = user.record("--gpu", *job(HOLD), env=nvidia(user, 1, {"0/busy": 100, "0/bursts": 30}))
    assert run.totals["gpu0_busy_percent"] == 30


def test_anothers_work_is_not_the_jobs(user):
    env = nvidia(user, 2, {f"{n}/{name}": value for n in range(2)
                           for name, value in [("busy", 60), ("processes", STRANGER)]})
    run = user.record("--gpu", *job(f"""
        (sh -c 'echo "{STRANGER}\n$$ 1024 40" > nv/new; mv nv/new nv/0/processes
                until [ -e done ]; do sleep 0.02; done' &)
        until grep -q 1024 nv/0/processes; do sleep 0.02; done; polled; touch done"""), env=env)
    assert run.totals.items() >= {
        "gpu0_memory_bytes": 1024 * MIB, "gpu0_device_memory_bytes": 3072 * MIB,
        "gpu0_job_percent": 40, "gpu0_busy_percent": 60,
        "gpu1_memory_bytes": 0, "gpu1_job_ns": 0, "gpu1_busy_percent": 60}.items()
    assert "gpu0_job_ns" in run.quality["estimates"] and "by anyone" in run.stderr


def test_work_through_an_mps_server_is_unknown(user):
    env = nvidia(user, 1, {"0/busy": 60, "0/processes": STRANGER})
    run = user.record("--gpu", *job("put nv/0/mps \"$$ 1024\"; polled"), env=env)
    assert (run.totals["gpu0_memory_bytes"], run.totals["gpu0_job_ns"]) == (1024 * MIB, None)


@pytest.mark.parametrize("script, memory", [
    ("put nv/0/processes '4194300 1024 60'", None),  # the host's pid
    ("put nv/0/processes \"$$ 1024 60\"", None),  # a process with no GPU has the same by chance
    ("put nv/0/used 1024", None),  # it is not listed
    ("exec 3> nvidiactl; put nv/0/processes \"$$ 1024 60\"", 1024 * MIB),
    ("true", 0)])
def test_in_a_container(user, script, memory):
    run = user.record("--gpu", *job(f"{script}; polled; put nv/0/used 0; : > nv/0/processes"),
                      env=nvidia(user, namespace=CONTAINER))
    assert run.totals["gpu0_memory_bytes"] == memory
    if memory is None:
        assert set(run.series("gpu0_memory_bytes") + run.series("gpu0_job_ns")) == {None}
        assert run.totals["gpu0_job_ns"] is None and "could not be matched" in run.stderr


@pytest.mark.parametrize("visible, state, expected", [
    (None, {}, "012"), ("2,0", {}, "20"), ("GPU-1a2b3c4d-0000", {}, "1"), ("GPU-2a, 0", {}, "20"),
    ("1,-1,2", {}, "1"), ("0,7,1", {}, "0"), ("1", {"0/forbidden": 1}, "2"),
    ("1", {"0/name": "Another"}, "012"), ("GPU-ffff", {}, "012"),
    ("", {}, ""), ("-1", {}, ""), ("NoDevFiles", {}, ""), ("3", {}, "")])
def test_only_the_gpus_that_the_job_can_see(user, visible, state, expected):
    env = nvidia(user, 3, state)
    env.update({} if visible is None else {"CUDA_VISIBLE_DEVICES": visible})
    run = user.record("--gpu", "true", env=env)
    assert "".join(gpu["uuid"][4] for gpu in run.header["gpus"]) == expected
    assert ("hides every GPU" in run.stderr) == (not expected)


def test_sixteen_gpus_take_a_line_each_and_more_are_named(user):
    run = user.record("--gpu", "true", env=nvidia(user, 17))
    plain = user.run("timem", "-o", "plain", "true").stderr
    assert len(run.header["gpus"]) == 16 and "only the first 16 of 17" in run.stderr
    assert run.stderr.count("\n") <= plain.count("\n") + 16 + 5


def test_mig_gives_what_it_can(user):
    env = nvidia(user, 2, {"0/slices": 2, "0/sm": 0, "0.1/sm": 25, "0.1/busy": 50, "0.1/used": 0})
    run = user.record("--gpu", *job("put nv/0.1/processes \"$$ 512\"; sleep 0.7"),
                      env=dict(env, CUDA_VISIBLE_DEVICES="MIG-0.1a2b3c4d-0000"))
    assert [gpu["uuid"] for gpu in run.header["gpus"]] == ["MIG-0.1a2b3c4d-0000"]
    assert run.totals.items() >= {"gpu0_memory_bytes": 512 * MIB, "gpu0_sm_percent": 25,
                                  "gpu0_busy_percent": 50, "gpu0_energy_uj": None}.items()


@pytest.mark.alone
def test_an_old_driver(user):
    env = nvidia(user, 1, {"0/busy": 60, "0/watts": 200, "0/slowdown": 0x40}, "nvml_old.so")
    run = user.record("--gpu", *job("put nv/0/processes \"$PPID 24\n$$ 1000\"; polled; polled"),
                      env=env)
    assert run.totals.items() >= {"gpu0_memory_bytes": 1024 * MIB, "gpu0_job_percent": 60,
                                  "gpu0_sm_percent": None, "gpu0_power_capped_ns": 0}.items()
    assert watts(run, "gpu0_energy_uj") == about(200) and run.totals["gpu0_throttled_ns"] > 0
    assert "gpu0_energy_uj" in run.quality["estimates"]


@pytest.mark.parametrize("state, words", [
    ({"count": 0}, "found none"), ({"init": 9}, "driver is not loaded"),
    ({"init": 18}, "did not start"), ({"fault": "crash"}, "crashed"),
    ({"fault": "hang"}, "did not answer")])
def test_without_a_gpu_it_warns_and_runs(user, state, words):
    began = time.time_ns()
    run = user.record("--gpu", "sh", "-c", "echo ran; exit 3", env=nvidia(user, 1, state), status=3)
    assert run.stdout == "ran\n" and run.header["gpus"] == []
    assert run.stderr.count("warning") == 1 and words in run.stderr
    assert run.header["started_unix_ns"] - began < 6e9 and not list(user.home.glob("core*"))


@pytest.mark.parametrize("fault, words", [
    ("fault crash", "crashed"), ("fault hang", "did not answer"), ("0/lost 1", "lost gpu0")])
def test_a_fault_during_the_run_costs_nulls_and_one_warning(user, fault, words):
    run = user.record("--gpu", *job(f"{HOLD} put nv/{fault}"), env=nvidia(user, 1, {"0/busy": 50}))
    assert run.stderr.count("warning") == 1 and words in run.stderr
    assert run.samples[-1]["gpu0_busy_ns"] is run.samples[-1]["gpu0_memory_bytes"] is None
    assert run.totals["gpu0_memory_bytes"] == 1024 * MIB and run.totals["gpu0_busy_ns"] > 0
    assert {"gpu0_memory_bytes", "gpu0_busy_ns"} <= set(run.quality["lower_bounds"])


def test_ticks_go_on_through_a_hang_and_readings_resume_after_it(user):
    process = user.start("timem", "--gpu", "-o", "run.jsonl", "-f", "10", "--flush-interval", "0.1",
                         *job("put nv/fault hang; read x; rm nv/fault; polled"), env=nvidia(user))
    path = user.home / "run.jsonl"
    wait_until(lambda: path.exists() and path.read_text().count('"gpu0_busy_ns":null') >= 5)
    result = finish(process)
    run = user.recording()
    assert result.stderr.count("warning") == 1 and "for a while" in result.stderr
    assert run.samples[-1]["gpu0_busy_ns"] == 0


def amd(user, **more):
    files = {"sys/class/kfd/kfd/topology/nodes/0/properties": "cpu_cores_count 64\nsimd_count 0",
             "sys/class/kfd/kfd/proc/1/vram_101": 0, "sys/class/kfd/kfd/proc/1/vram_102": 7 * MIB}
    for n, power in (1, "power1_average"), (2, "power1_input"):
        node = f"sys/class/kfd/kfd/topology/nodes/{n}"
        card = f"sys/class/drm/renderD{127 + n}/device"
        files.update({
            f"{node}/properties":
                f"simd_count 440\ndrm_render_minor {127 + n}\nunique_id {254 + n}",
            f"{node}/gpu_id": 100 + n, f"{card}/product_name": "Instinct MI250X",
            f"{card}/mem_info_vram_total": 65536 * MIB, f"{card}/mem_info_vram_used": 600 * MIB,
            f"{card}/gpu_busy_percent": 70, f"{card}/hwmon/hwmon{n}/{power}": n * 100_000_000})
    return dict(device_root(user, files), **more)


@pytest.mark.alone
def test_amd(user):
    run = user.record("--gpu", *job(f"""
        mkdir new; echo {512 * MIB} | tee new/vram_101 > new/vram_102
        mv new root/sys/class/kfd/kfd/proc/$$; sleep 1.2"""), env=amd(user))
    assert run.header["gpus"][0] == {
        "instance": "gpu0", "uuid": "GPU-00000000000000ff", "name": "Instinct MI250X",
        "vendor": "amd", "memory_bytes": 65536 * MIB}
    assert run.totals.items() >= {
        "gpu0_memory_bytes": 512 * MIB, "gpu0_device_memory_bytes": 600 * MIB,
        "gpu0_job_percent": 70, "gpu0_throttled_ns": None,
        "gpu1_memory_bytes": 512 * MIB, "gpu1_busy_percent": 70, "gpu1_job_ns": None}.items()
    assert [watts(run, f"gpu{n}_energy_uj") for n in range(2)] == [about(100), about(200)]


def test_partitions_of_one_card_are_different_gpus(user):
    variables = amd(user)
    node = user.home / "root/sys/class/kfd/kfd/topology/nodes/3"
    node.mkdir(mode=0o755)
    user.write(node / "properties", "simd_count 152\ndrm_render_minor 130\nunique_id 256\n")
    run = user.record("--gpu", "true", env=variables)
    assert len({gpu["uuid"] for gpu in run.header["gpus"]}) == 3


@pytest.mark.parametrize("variables", [
    dict(ROCR_VISIBLE_DEVICES="1"), dict(HIP_VISIBLE_DEVICES="1", CUDA_VISIBLE_DEVICES="0"),
    dict(ROCR_VISIBLE_DEVICES="1", CUDA_VISIBLE_DEVICES="1"),
    dict(ROCR_VISIBLE_DEVICES="1,0", HIP_VISIBLE_DEVICES="0"),
    dict(ROCR_VISIBLE_DEVICES="GPU-0000000000000100")])
def test_amds_variables(user, variables):
    run = user.record("--gpu", "true", env=amd(user, **variables))
    assert [gpu["uuid"] for gpu in run.header["gpus"]] == ["GPU-0000000000000100"]


SAME_STRUCTS = {
    "nv_memory_v1": ("nvmlMemory_t", "total free used"),
    "nv_memory": ("nvmlMemory_v2_t", "version total reserved free used"),
    "nv_utilization": ("nvmlUtilization_t", "gpu memory"),
    "nv_sample": ("nvmlSample_t", "time_us=timeStamp value.percent=sampleValue.uiVal"),
    "nv_process_v1": ("nvmlProcessInfo_v1_t", "pid memory_bytes=usedGpuMemory"),
    "nv_process": ("nvmlProcessInfo_t", "pid memory_bytes=usedGpuMemory"),
    "nv_process_sample": ("nvmlProcessUtilizationSample_t", "pid time_us=timeStamp sm=smUtil"),
    "nv_gpm_support": ("nvmlGpmSupport_t", "version is_supported=isSupportedDevice"),
    "nv_gpm_metric": ("nvmlGpmMetric_t", "id=metricId status=nvmlReturn percent=value"),
    "nv_gpm_metrics": ("nvmlGpmMetricsGet_t",
                       "version count=numMetrics before=sample1 after=sample2 metrics[0]")}
SAME_VALUES = """
    NV_OK=NVML_SUCCESS NV_DRIVER_NOT_LOADED=NVML_ERROR_DRIVER_NOT_LOADED
    NV_GPU_IS_LOST=NVML_ERROR_GPU_IS_LOST NV_BUSY_SAMPLES=NVML_GPU_UTILIZATION_SAMPLES
    NV_MEMORY_VERSION=nvmlMemory_v2 NV_GPM_VERSION=NVML_GPM_METRICS_GET_VERSION
    NV_GPM_VERSION=NVML_GPM_SUPPORT_VERSION NV_GPM_BUSY=NVML_GPM_METRIC_GRAPHICS_UTIL
    NV_GPM_SM=NVML_GPM_METRIC_SM_UTIL NV_GPM_TENSOR=NVML_GPM_METRIC_ANY_TENSOR_UTIL
    NV_SLOWED_BY_POWER_LIMIT=nvmlClocksEventReasonSwPowerCap
    NV_SLOWED_BY_HARDWARE=nvmlClocksThrottleReasonHwSlowdown
    NV_SLOWED_BY_WARMTH=nvmlClocksEventReasonSwThermalSlowdown
    NV_SLOWED_BY_HEAT=nvmlClocksThrottleReasonHwThermalSlowdown
    NV_SLOWED_BY_POWER_BRAKE=nvmlClocksThrottleReasonHwPowerBrakeSlowdown
    sizeof(nvmlProcessInfo_v2_t)=sizeof(nvmlProcessInfo_t)""".split()


def test_our_declarations_are_nvidias(user, conda):
    prefix = conda("cuda-nvml-dev")
    ours = (SOURCE / "src/sources/devices/nvml.h").read_text()
    checks = ["(long)" + pair.replace("=", " == (long)") for pair in SAME_VALUES]
    rows = ours[ours.index("#define NV_FUNCTIONS"):].replace(
        "(nv_device, int, unsigned long long, int *",
        "(nv_device, nvmlSamplingType_t, unsigned long long, nvmlValueType_t *")
    for name, (theirs, members) in SAME_STRUCTS.items():
        checks.append(f"sizeof(struct {name}) {'>=' if '[' in members else '=='} sizeof({theirs})")
        for member in members.split():
            own, other = member.split("=")[0], member.split("=")[-1]
            checks += [f"offsetof(struct {name}, {own}) == offsetof({theirs}, {other})",
                       f"sizeof ((struct {name} *)0)->{own} == sizeof (({theirs} *)0)->{other}"]
        rows = rows.replace(f"struct {name} *", f"{theirs} *")
    rows = re.sub(r"\bnv_gpm_sample\b", "nvmlGpmSample_t", rows)
    rows = rows.replace("nv_device", "nvmlDevice_t")
    functions = re.findall(r"ROW\(\w+, (\w+),[\s\\]+(\([^)]*\))", rows)
    assert len(functions) == rows.count("ROW(") > 20
    checks += [f"__builtin_types_compatible_p(__typeof__({name}), nvmlReturn_t {parameters})"
               for name, parameters in functions]
    assert set(re.findall(r"\b(NV_\w+) =", ours)) - {"NV_GPM_METRICS_ROOM"} == {
        pair.split("=")[0] for pair in SAME_VALUES[:-1]}
    program = f'#include "{next(prefix.rglob("nvml.h"))}"\n#include <stddef.h>\n{ours}' + "".join(
        f'_Static_assert({check}, "");\n' for check in checks)
    result = subprocess.run(["cc", "-fsyntax-only", "-w", "-xc", "-"], input=program, text=True,
                            capture_output=True)
    assert result.returncode == 0, result.stderr

    stub = next(prefix.rglob("libnvidia-ml.so"))
    exported = subprocess.check_output(["nm", "-D", stub], text=True).split()
    lists = [f"nvmlDeviceGet{kind}RunningProcesses{form}"
             for kind in ("Compute", "Graphics", "MPSCompute") for form in ("", "_v2", "_v3")]
    assert {name for name, _ in functions} | set(lists) <= set(exported)
    (user.home / "libnvidia-ml.so.1").symlink_to(stub)
    run = user.record("--gpu", "true", env={"LD_LIBRARY_PATH": ".", **device_root(user)})
    assert run.stdout == "" and "driver is not loaded" in run.stderr


def test_the_pollers_own_end_is_no_crash(user):
    """On one CPU, it has often ended before timem reads its last answer."""
    cpu = min(os.sched_getaffinity(0))
    result = user.run("taskset", "-c", cpu, "sh", "-c",
                      "for i in $(seq 30); do timem --gpu true; done", env=nvidia(user))
    assert result.stderr.count("Stand-in GPU") == 30 and "warning" not in result.stderr
