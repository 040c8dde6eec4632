# Records every step of a Snakemake workflow, with no change to its rules. Copy this file beside
# your Snakefile, and add one line there:
#
#     include: "timem.smk"
#
# Each command of a `shell:`, `script:` or `run:` goes to timem-output/RULE.WILDCARDS.PID.jsonl, and
# `timem-report summary timem-output` lists them. The Python code of a `run:` is not recorded.
def record_steps(folder):
    import inspect
    import re
    import shutil
    import subprocess

    if not shutil.which("timem"):
        logger.warning("timem is not on the PATH, so the steps are not recorded")
        return

    def running_step():
        frame = inspect.currentframe()
        while frame and "__is_snakemake_rule_func" not in frame.f_code.co_varnames:
            frame = frame.f_back
        if frame:
            name = ".".join([frame.f_locals["rule"], *map(str, frame.f_locals["wildcards"])])
            return re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[:200]

    # Snakemake's own setting, shell.executable, is not told which rule it runs.
    class RecordedPopen(subprocess.Popen):
        def __init__(self, args, *more, **options):
            step = options.get("shell") and isinstance(args, str) and running_step()
            if step:
                output = os.path.join(folder.replace("%", "%%"), step + ".%p.jsonl")
                program = options.pop("executable", None) or "/bin/sh"
                args = ["timem", "--best-effort", "-q", "-o", output, "--", program, "-c", args]
                options["shell"] = False
                # timem passes TERM on to the step, which would outlive a KILL.
                self.kill = self.terminate
            super().__init__(args, *more, **options)

    subprocess.Popen = RecordedPopen


record_steps(os.path.abspath("timem-output"))
