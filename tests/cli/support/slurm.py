"""A real Slurm of two nodes. Each claims 4 cores of 2 threads, 4000 MiB and 2 GPUs, but nothing
enforces them. The default partition has only the first node, and the partition `both` has both."""
import os
import socket

from daemons import Daemons
from harness import NOBODY

NODES = ("n1", "n2")


class Slurm(Daemons):
    TOOLS = ("slurmctld", "slurmd", "sbatch", "munged", "hostname")

    def configure(self):
        folder, host = self.folder, socket.gethostname().split(".")[0]
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf")}
        for path in folder / "munge", folder / "state", *(folder / node for node in NODES):
            path.mkdir(exist_ok=True)
            path.chmod(0o755)
        (folder / "munge/key").write_bytes(os.urandom(128))
        (folder / "munge/key").chmod(0o600)
        settings = dict(
            ClusterName="test", SlurmctldHost=f"{host}(127.0.0.1)", SlurmUser="root",
            AuthType="auth/munge", AuthInfo=f"socket={folder}/munge/socket",
            StateSaveLocation=folder / "state", SlurmdSpoolDir=folder / "%n",
            SlurmctldPidFile=folder / "slurmctld.pid", SlurmdPidFile=folder / "%n.pid",
            ProctrackType="proctrack/linuxproc", TaskPlugin="task/none", MpiDefault="none",
            JobAcctGatherType="jobacct_gather/none", MailProg="/bin/true", KillWait=30,
            SelectType="select/cons_tres", SelectTypeParameters="CR_Core_Memory",
            SchedulerParameters="batch_sched_delay=0,sched_min_interval=0,bf_interval=1",
            SlurmdParameters="config_overrides", DefMemPerCPU=100, GresTypes="gpu")
        lines = [f"{key}={value}" for key, value in settings.items()]
        lines += [f"NodeName={node} NodeAddr=127.0.0.1 Port={7001 + i} Sockets=1 CoresPerSocket=4 "
                  "ThreadsPerCore=2 RealMemory=4000 Gres=gpu:2" for i, node in enumerate(NODES)]
        lines += ["PartitionName=p Nodes=n1 Default=YES MaxTime=10 State=UP",
                  "PartitionName=both Nodes=n1,n2 MaxTime=10 State=UP"]
        for name, text in [("slurm.conf", "\n".join(lines)), ("gpu0", ""), ("gpu1", ""),
                           ("gres.conf", f"Name=gpu File={folder}/gpu[0-1]")]:
            (folder / name).write_text(text + "\n")
            (folder / name).chmod(0o644)

    def start(self):
        munge = self.folder / "munge"
        self.start_daemon("munged", "--foreground", f"--socket={munge}/socket",
                          *(f"--{name}-file={munge}/{name}" for name in ("key", "pid", "seed")))
        self.wait_for((munge / "socket").exists)
        self.start_daemon("slurmctld", "-D")
        for node in NODES:
            self.start_daemon("unshare", "--uts", "sh", "-c",
                              f"hostname {node} && exec slurmd -D -N {node}")
        self.wait_for(lambda: self.administer("sinfo", "-h", "-p", "both", "-o", "%T") == "idle")

    def wait_for_empty_queue(self):
        self.wait_for(lambda: not self.administer("squeue", "-h"))

    def cancel_all(self):
        self.administer("scancel", f"--user={NOBODY}")
        self.wait_for_empty_queue()
