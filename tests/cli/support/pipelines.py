"""Made-up recordings of a job that runs several programs."""
from synthetic import MIB, Run


def process(run, action, pid, step, *arguments):
    return run.event("process", action=action, pid=pid, parent_pid=1 if pid > 1 else 0,
                     name=step.split()[0], cpu_ns=None, sampled=False, step=step,
                     arguments=[*step.split(), *arguments])


def use(**programs):
    """For each tick: a program's CPUs and MiB, by its name with _ for a blank."""
    def announce(run):
        for name, (cpus, mib) in programs.items():
            run.event("program", name=name.replace("_", " "), from_ns=run.now - run.period,
                      cpu_ns=round(cpus * run.period), rss_bytes=mib * MIB, processes=int(mib > 0),
                      wall_ns=run.period)
    return announce


def pipeline(last="python3 count.py", **options):
    """Under make, two sorts at once for 4 s, and then a script for 6 s."""
    run = process(Run(**options), "start", 1, "make")
    for pid, name in (2, "a.bam"), (3, "b.bam"):
        process(process(run, "start", pid, "make"), "exec", pid, "samtools sort", name)
    run.tick(3.8, each=use(make=(0, 10), samtools_sort=(2, 300)))
    run.tick(4, each=use(samtools_sort=(2, 0)))
    for pid, name in (2, "a.bam"), (3, "b.bam"):
        process(run, "exit", pid, "samtools sort", name)
    process(process(run, "start", 4, "make"), "exec", 4, last)
    return run.tick(10, each=use(**{last: (1, 50)}))
