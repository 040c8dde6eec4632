"""Environments in which tests/helpers/pmu_shim.c stands in for a machine's PMU."""
from pathlib import Path

import pytest

PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")
paranoid = int(PARANOID.read_text()) if PARANOID.exists() else 99
filtered = "Seccomp:\t2" in Path("/proc/self/status").read_text()


def require_perf(user):
    """Skips where this user really cannot open a perf event."""
    if paranoid > 2:
        pytest.skip("kernel.perf_event_paranoid forbids perf events")
    if filtered and "seccomp" in user.run("timem", "--programs", "true").stderr:
        pytest.skip("a seccomp filter forbids perf events")


def cpuinfo(cpu):
    """`cpu` is as `timem --check` shows it: "GenuineIntel-06-8F" or "Arm-41-D49-r0p3"."""
    vendor, family, model, *revision = cpu.split("-")
    if not revision:
        return f"vendor_id\t: {vendor}\ncpu family\t: {int(family, 16)}\n" \
               f"model\t\t: {int(model, 16)}\nmodel name\t: Scripted\n"
    return f"CPU implementer\t: 0x{family}\nCPU variant\t: 0x{revision[0][1]}\n" \
           f"CPU part\t: 0x{model}\nCPU revision\t: {revision[0][3]}\n"


def shim(user, pmus=("cpu",), **settings):
    """`pmus` are the core PMUs in sysfs; with none, hardware events do not open either."""
    sysfs = user.home / ("sysfs-" + "-".join(pmus))
    for number, name in enumerate(("software", "power", "uncore_imc_0", *pmus)):
        (sysfs / name).mkdir(parents=True, exist_ok=True)
        (sysfs / name / "type").write_text(f"{number + 4}\n")
        if name != "cpu":
            (sysfs / name / ("cpus" if name in pmus else "cpumask")).write_text("0\n")
    for path in sysfs, *sysfs.rglob("*"):
        path.chmod(0o755)
    if not pmus:
        settings["absent"] = 1
    return {"LD_PRELOAD": str(user.prefix / "helpers" / "pmu_shim.so"),
            "PMU_SHIM_SYSFS": str(sysfs),
            **{f"PMU_SHIM_{key.upper()}": str(value) for key, value in settings.items()}}
