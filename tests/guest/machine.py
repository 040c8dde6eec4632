"""An emulated arm64 machine, and an unprivileged user on it."""
import base64
import itertools
import os
import shlex
import socket
import subprocess
import time

from harness import TIME_LIMIT, Recording, User

LIFETIME = "900"
UID = 1000
UIDS = {"user": UID, "other": 1001}
SLOW = "/sys/fs/cgroup/slow"  # see the fixture `disk`
END = b"\n--- end of reply, status "
REPLY = f"printf '%s%d\\n' '{END.decode()}' $?"
serials = itertools.count()


class Machine:
    """Root's shell on it reads from a virtio port. It has no network and no disk."""

    def __init__(self, folder, *options):
        self.console = folder / "console"
        self.channel, port = socket.socketpair()
        with port, open(self.console, "w") as console:
            self.qemu = subprocess.Popen([
                "timeout", "--foreground", LIFETIME, "qemu-system-aarch64", "-nodefaults",
                "-M", "virt,gic-version=3", "-cpu", "cortex-a57", "-m", "2G", "-no-reboot",
                "-display", "none", "-serial", "stdio",
                "-chardev", f"socket,id=port,fd={port.fileno()}", "-device", "virtio-serial-pci",
                "-device", "virtserialport,chardev=port", "-device", "virtio-rng-pci",
                "-kernel", os.environ["GUEST_KERNEL"], "-initrd", os.environ["GUEST_INITRD"],
                # Code at a new address has to be translated again.
                "-append", "console=ttyAMA0 quiet panic=-1 norandmaps nokaslr mitigations=off "
                           "cryptomgr.notests",
                *options], stdin=subprocess.DEVNULL, stdout=console, stderr=console,
                pass_fds=[port.fileno()])
        self.alive = True
        self.ask(":")

    def receive(self):
        """A machine that fails to answer is ended, for its answers would be out of step."""
        reply, deadline = bytearray(), time.monotonic() + TIME_LIMIT
        try:
            while not (END in reply[-64:] and reply.endswith(b"\n")):
                self.channel.settimeout(max(deadline - time.monotonic(), 1e-3))
                part = self.channel.recv(1 << 16)
                assert part, "the guest has stopped"
                reply += part
        except BaseException:
            self.stop()
            print(self.console.read_text(errors="replace"), reply.decode(errors="replace"))
            raise
        output, _, status = bytes(reply).rpartition(END)
        return int(status), output

    def ask(self, script):
        """Runs a script as root. Returns its status, and its two streams together as bytes."""
        self.channel.sendall(f"{{ {script}\n}} </dev/null 2>&1; {REPLY}\n".encode())
        return self.receive()

    def shell(self, script):
        """Runs a script as root, which must succeed. Returns its output as text."""
        status, output = self.ask(f"(set -e\n{script}\n)")
        text = output.decode(errors="surrogateescape")
        assert status == 0, f"status {status}: {text}"
        return text

    def stop(self):
        self.alive = False
        self.channel.close()
        self.qemu.terminate()
        self.qemu.wait()


class Process:
    """A command that runs in the guest, in a session of its own."""

    def __init__(self, guest, words, stem, pid):
        self.guest, self.words, self.stem, self.pid = guest, words, stem, pid

    def stdout(self):
        """What it has printed so far."""
        return self.guest.read(f"{self.stem}.out")

    def finish(self, status=0):
        """Waits for its end and checks its status, unless that is None. A signal gives 128 + N."""
        found, _ = self.guest.machine.ask(f"wait {self.pid}")
        self.guest.started.remove(self)
        out, err = self.stdout(), self.guest.read(f"{self.stem}.err")
        assert status is None or found == status, f"status {found}: {err}"
        return subprocess.CompletedProcess(self.words, found, out, err)


class Guest:
    """Like harness.User, in the guest: relative names are in a new home folder there, and PATH has
    timem, `work`, `signals` and what is in programs/."""

    def __init__(self, machine, host_folder, name="user"):
        self.name, self.uid = name, UIDS[name]
        self.machine = machine
        self.shell = machine.shell
        self.host_folder = host_folder
        self.home = f"/home/{next(serials)}"
        self.started = []
        self.shell(f"install -d -o {self.uid} -g {self.uid} {self.home}")

    def path(self, name):
        return shlex.quote(os.path.join(self.home, name))

    def start(self, *words, env=None, privileged=False):
        environment = {"PATH": "/usr/local/bin:/usr/bin:/usr/sbin", "HOME": self.home,
                       "USER": self.name, **(env or {})}
        become = [f"--reuid={self.uid}", f"--regid={self.uid}", "--clear-groups"] * (not privileged)
        command = shlex.join([
            "setsid", "setpriv", *become, "env", "-i", "--default-signal", "-C", self.home,
            *(f"{name}={value}" for name, value in environment.items()), *map(str, words)])
        stem = f"/run/command{next(serials)}"
        _, pid = self.machine.ask(
            f": >{stem}.out; {command} >{stem}.out 2>{stem}.err & echo $!")
        self.started.append(Process(self, words, stem, int(pid)))
        return self.started[-1]

    def run(self, *words, status=0, **options):
        return self.start(*words, **options).finish(status)

    record = User.record

    def recording(self, name="run.jsonl"):
        copy = self.host_folder / f"{next(serials)}.jsonl"
        copy.write_text(self.read(name), errors="surrogateescape")
        return Recording(copy)

    def read(self, name):
        return self.shell(f"busybox cat {self.path(name)}")

    def write(self, name, text, mode=0o644):
        path, coded = self.path(name), base64.b64encode(text.encode()).decode()
        self.shell(f"echo {coded} | base64 -d >{path}; chmod {mode:o} {path}; "
                   f"chown {self.uid} {path}")
        return os.path.join(self.home, name)

    def exists(self, *names):
        return self.machine.ask(" && ".join(f"[ -e {self.path(name)} ]" for name in names))[0] == 0

    def end_started(self):
        for process in self.started:
            self.machine.ask(f"kill -KILL -{process.pid}; wait {process.pid}")


def wait_until(condition):
    """Like harness.wait_until, but it asks seldom, since each question takes the guest's time."""
    deadline = time.monotonic() + TIME_LIMIT
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.2)
    return result
