"""The conda package."""
import shutil

import conda_forge
import main_job
from harness import BUILD


def test_a_user_installs_it_and_runs_a_job(user, make, pmu_shim):
    make("conda-package", programs=conda_forge.install("rattler-build") / "bin")
    shutil.copytree(BUILD / "channel", user.home / "channel",
                    ignore=shutil.ignore_patterns("bld", "src_cache", "test"))
    prefix = user.prefix
    user.run(shutil.which("micromamba"), "create", "-q", "-y", "-p", prefix,
             "-c", "./channel", "-c", "conda-forge", "timem")

    timem, report = [prefix / "bin/timem"], [prefix / "bin/timem-report"]
    main_job.record_and_report(user, timem, report)
    main_job.use_bundled_libraries(user, timem, pmu_shim)
    main_job.use_system_libraries(user, timem, report)
    maps = user.run(*timem, "-o", "%m", "sh", "-c", "cat /proc/$PPID/maps").stdout
    assert f"{prefix}/lib/libmd.so" in maps
