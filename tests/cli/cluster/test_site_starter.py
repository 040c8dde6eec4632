"""examples/site-wrapper.sh as the starter of a real Grid Engine."""
from harness import SOURCE, wait_until


def test_grid_engine_jobs_are_recorded_and_run_as_they_do_bare(grid_engine, user):
    text = (SOURCE / "examples/site-wrapper.sh").read_text()
    starter = user.write("starter", text.replace(":-timem-job}", f":-{user.prefix}/bin/timem-job}}")
                         .replace("/var/spool/timem}", f"{user.home}/spool}}"), 0o755)
    grid_engine.show("-mattr", "queue", "starter_method", starter, "q")
    user.write("script", '#!/usr/bin/awk -f\nBEGIN { print ARGV[1]; exit 3 }\n')
    user.write("plain", 'echo "${BASH_VERSION:+bash}"\n')
    # Grid Engine signals the group and then each process, so even a bare job can get two copies.
    user.write("waits", "#!/bin/sh\ntrap 'trap \"\" USR2; echo warned; exit 5' USR2\n"
                        ": >ready; sleep 60 & wait\n")
    qsub = grid_engine.bin / "qsub", "-cwd", "-N", "job"

    grid_engine.run(user, *qsub, "script", "a  b")
    grid_engine.run(user, *qsub, "-b", "y", "echo one; echo two")
    grid_engine.run(user, *qsub, "-notify", "waits")
    wait_until((user.home / "ready").exists)
    grid_engine.run(user, grid_engine.bin / "qdel", 3)
    wait_until(lambda: not grid_engine.administer(grid_engine.bin / "qstat", "-u", "*"))
    grid_engine.show("-mattr", "queue", "shell_start_mode", "posix_compliant", "q")
    grid_engine.run(user, *qsub, "-sync", "y", "-S", "/bin/bash", "plain")

    for job, (output, status) in enumerate(
            [("a  b\n", 3), ("one\ntwo\n", 0), ("warned\n", 5), ("bash\n", 0)], 1):
        assert (user.home / f"job.o{job}").read_text() == output
        assert (user.home / f"job.e{job}").read_text().count("\nRecordings, for") == 1
        run = user.recording(*user.home.glob(f"spool/*/{job}/*"))
        assert run.summary["exit"]["code"] == status
