"""A real one-node Slurm, on the loopback device of a network namespace of its own."""
import os
import socket
import subprocess

from harness import NOBODY, TIME_LIMIT, read_line, wait_until

TOOLS = ("slurmctld", "slurmd", "sbatch", "munged", "unshare", "nsenter", "ip")
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
LIFETIME = "600"


class Slurm:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {"SLURM_CONF": str(folder / "slurm.conf"), "PATH": PATH}
        self.processes = []
        self.enter = None
        self.ready = False

    def configure(self):
        folder, host = self.folder, socket.gethostname().split(".")[0]
        for path in folder, folder / "munge", folder / "state", folder / "spool":
            path.mkdir(exist_ok=True)
            path.chmod(0o755)
        (folder / "munge/key").write_bytes(os.urandom(128))
        (folder / "munge/key").chmod(0o600)
        settings = dict(
            ClusterName="test", SlurmctldHost=f"{host}(127.0.0.1)", SlurmUser="root",
            AuthType="auth/munge", AuthInfo=f"socket={folder}/munge/socket",
            StateSaveLocation=folder / "state", SlurmdSpoolDir=folder / "spool",
            SlurmctldPidFile=folder / "slurmctld.pid", SlurmdPidFile=folder / "slurmd.pid",
            ProctrackType="proctrack/linuxproc", TaskPlugin="task/none", MpiDefault="none",
            JobAcctGatherType="jobacct_gather/none", MailProg="/bin/true", KillWait=30,
            SelectType="select/cons_tres", SelectTypeParameters="CR_CPU",
            SchedulerParameters="batch_sched_delay=0,sched_min_interval=0",
            SlurmdParameters="config_overrides",
            NodeName=f"n1 NodeHostname={host} NodeAddr=127.0.0.1 CPUs=4",
            PartitionName="p Nodes=n1 Default=YES MaxTime=10 State=UP")
        (folder / "slurm.conf").write_text(
            "".join(f"{key}={value}\n" for key, value in settings.items()))
        (folder / "slurm.conf").chmod(0o644)

    def make_network(self):
        """False where namespaces are forbidden. The daemons need a second loopback address."""
        script = "ip link set lo up && ip addr add 127.0.0.2/8 dev lo && echo ready && exec cat"
        holder = subprocess.Popen(["unshare", "--net", "sh", "-c", script], env=self.environment,
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.processes.append(holder)
        self.enter = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
        return read_line(holder.stdout) == "ready"

    def start_daemon(self, *words):
        with open(self.folder / "log", "a") as log:
            self.processes.append(subprocess.Popen(
                [*self.enter, "timeout", "--foreground", "-k", "5", LIFETIME, *words],
                env=self.environment, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log,
                stderr=log))

    def wait_for(self, condition):
        def holds():
            assert all(process.poll() is None for process in self.processes), \
                (self.folder / "log").read_text()
            return condition()
        wait_until(holds)

    def start(self):
        munge = self.folder / "munge"
        self.start_daemon("munged", "--foreground", f"--socket={munge}/socket",
                          *(f"--{name}-file={munge}/{name}" for name in ("key", "pid", "seed")))
        self.wait_for((munge / "socket").exists)
        self.start_daemon("slurmctld", "-D")
        self.start_daemon("slurmd", "-D", "-N", "n1")
        self.wait_for(lambda: self.administer("sinfo", "-h", "-o", "%T") == "idle")
        self.ready = True

    def administer(self, *words):
        return subprocess.run([*self.enter, *words], env=self.environment, capture_output=True,
                              text=True, timeout=TIME_LIMIT).stdout.strip()

    def run(self, user, *words, **options):
        """A Slurm command, as the unprivileged user."""
        return user.run(*self.enter, f"--setuid={NOBODY}", f"--setgid={NOBODY}", *words,
                        env={"SLURM_CONF": self.environment["SLURM_CONF"]}, privileged=True,
                        **options)

    def wait_for_empty_queue(self):
        self.wait_for(lambda: not self.administer("squeue", "-h"))

    def cancel_all(self):
        self.administer("scancel", "--partition=p")
        self.wait_for_empty_queue()

    def stop(self):
        try:
            if self.ready:
                self.cancel_all()
        finally:
            for process in reversed(self.processes):
                process.terminate()
                process.communicate()
