# Records every step of a Snakemake workflow, with no change to its rules. Copy this file beside
# your Snakefile, and add one line there:
#
#     include: "timem.smk"
#
# Each command of a `shell:`, `script:` or `run:` goes to timem-output/RULE.WILDCARDS.TIME.jsonl,
# with the rule's name and the size of its input. In a `run:`, the Python code is not recorded, and
# each shell() counts as a run of its own. Then:
#
#     timem-report summary --by name timem-output       # what each rule used
#     timem-report advise --for snakemake timem-output  # what to request for each
def record_steps(folder):
    import contextlib
    import inspect
    import re
    import shutil
    import subprocess

    if not shutil.which("timem"):
        logger.warning("timem is not on the PATH, so the steps are not recorded")
        return

    def size_of(path):
        if os.path.isdir(path):
            return sum(size_of(os.path.join(parent, name))
                       for parent, _, names in os.walk(path) for name in names)
        return os.path.getsize(path) if os.path.isfile(path) else 0

    def options_for_running_step():
        frame = inspect.currentframe()
        while frame and "__is_snakemake_rule_func" not in frame.f_code.co_varnames:
            frame = frame.f_back
        if frame:
            step = frame.f_locals
            name = ".".join([step["rule"], *map(str, step["wildcards"])])
            name = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[:200]
            options = ["--name", step["rule"], "-o",
                       os.path.join(folder.replace("%", "%%"), name + ".%{time}.jsonl")]
            with contextlib.suppress(OSError):
                size = sum(size_of(path) for path in set(map(str, step["input"])))
                options += ["--input-size", str(size)] if size else []
            return options

    # Snakemake's own settings, shell.executable and shell.prefix, are not told which rule they run,
    # and a job script serves only on a cluster.
    class RecordedPopen(subprocess.Popen):
        def __init__(self, args, *more, **options):
            step = options.get("shell") and isinstance(args, str) and options_for_running_step()
            if step:
                program = options.pop("executable", None) or "/bin/sh"
                args = ["timem", "--best-effort", "-q", *step, "--", program, "-c", args]
                options["shell"] = False
                # timem passes TERM on to the step, which would outlive a KILL.
                self.kill = self.terminate
            super().__init__(args, *more, **options)

    subprocess.Popen = RecordedPopen


record_steps(os.path.abspath("timem-output"))
