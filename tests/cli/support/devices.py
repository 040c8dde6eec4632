"""Stand-ins for GPUs and energy meters: tests/helpers/nvml.c, and folders in place of /sys."""
import os

from harness import IS_ROOT, NOBODY

HOST = "pid:[4026531836]"
CONTAINER = "pid:[4026532999]"


def write_tree(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{content}\n")
    for path in [folder, *folder.rglob("*")] if IS_ROOT else []:
        os.chown(path, NOBODY, NOBODY, follow_symlinks=False)


def device_root(user, files=None, namespace=HOST):
    """The variables that make the folder `root` stand in for /."""
    link = user.home / "root/proc/self/ns/pid"
    link.parent.mkdir(parents=True)
    link.symlink_to(namespace)
    write_tree(user.home / "root", files or {})
    return {"TIMEM_DEVICE_ROOT": str(user.home / "root")}


def nvidia(user, count=1, state=None, library="nvml.so", namespace=HOST):
    """The variables that load the stand-in, whose state is the folder `nv`."""
    folder = user.home / "nv"
    write_tree(folder, {"count": count, **{f"{n}/used": 0 for n in range(count)}, **(state or {})})
    (folder / "libnvidia-ml.so.1").symlink_to(user.prefix / "helpers" / library)
    return {"FAKE_NVML": str(folder), "LD_LIBRARY_PATH": str(folder),
            **device_root(user, namespace=namespace)}


# For the job's shell. `put FILE TEXT` replaces a file at once. `polled` returns once a whole
# reading of NVIDIA's device 0 has been taken since it was called.
TOOLS = """
put() { echo "$2" > "$1.new"; mv "$1.new" "$1"; }
polled() { n=$(wc -c < nv/polls); until [ $(wc -c < nv/polls) -gt $n ]; do sleep 0.02; done
           sleep 0.05; }
"""


def job(script):
    return "timeout", "60", "sh", "-c", TOOLS + script
