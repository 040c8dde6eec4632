"""A real Snakemake."""
import re
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def unpacked_snakemake():
    """Debian's is only unpacked, since to install it brings half a gigabyte of cloud clients."""
    def apt_get(*words, **options):
        result = subprocess.run(["apt-get", *words], capture_output=True, text=True, **options)
        if result.returncode:
            pytest.skip(f"cannot fetch Snakemake: {result.stderr[-300:]}")
        return result.stdout

    plan = apt_get("--simulate", "--no-install-recommends", "install", "snakemake")
    missing = re.findall(r"^Inst (?!python3-azure|python3-boto|coinor)(\S+)", plan, re.M)
    with tempfile.TemporaryDirectory(prefix="timem-") as folder:
        root = Path(folder)
        root.chmod(0o755)
        apt_get("download", "snakemake", *missing, cwd=root)
        for package in root.glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, root], check=True)
        yield ["env", f"PYTHONPATH={root}/usr/lib/python3/dist-packages",
               root / "usr/bin/snakemake", "--scheduler", "greedy"]
