"""A one-node Slurm in the guest."""
from machine import wait_until

# Beyond these, everything is as Slurm comes. The long timeouts are for the slow machine.
SETTINGS = dict(
    ClusterName="test", SlurmctldHost="node", SlurmUser="root", MailProg="/bin/true",
    SlurmctldLogFile="/run/slurm.log", SlurmdLogFile="/run/slurm.log",
    StateSaveLocation="/var/spool/slurmctld", ProctrackType="proctrack/cgroup",
    TaskPlugin="task/cgroup", SelectTypeParameters="CR_Core_Memory", DefMemPerCPU=400,
    MessageTimeout=60, TCPTimeout=30, BatchStartTimeout=60,
    SchedulerParameters="batch_sched_delay=0,sched_min_interval=0",
    NodeName="node CPUs=2 RealMemory=1400", PartitionName="p Nodes=node Default=YES MaxTime=10")
CGROUP_SETTINGS = dict(CgroupPlugin="cgroup/v2", IgnoreSystemd="yes", EnableControllers="yes",
                       ConstrainRAMSpace="yes")
# What a test may ask for: its changes to slurm.conf and to cgroup.conf.
VARIANTS = {
    "default": ({}, {}),
    "signal-children": ({}, {"SignalChildrenProcesses": "yes"}),
    "linuxproc": ({"ProctrackType": "proctrack/linuxproc"}, {}),
    "soft-memory": ({}, {"AllowedRAMSpace": 150}),
}


def as_file(settings):
    return "".join(f"{key}={value}\n" for key, value in settings.items())


class Slurm:
    def __init__(self, machine):
        self.machine = machine
        self.variant = None
        machine.shell("""
            mkdir -p /etc/slurm /etc/munge /run/munge /var/lib/munge /var/log/munge \\
                /var/spool/slurmctld /var/spool/slurmd /sys/fs/cgroup/system.slice
            mungekey --create
            munged --force""")

    def use(self, variant):
        """Restarts the daemons if they have another configuration."""
        if variant == self.variant:
            return
        if self.variant:
            self.machine.ask("kill -KILL $slurm_daemons; wait $slurm_daemons")
        self.variant = variant
        changes, cgroup_changes = VARIANTS[variant]
        self.machine.shell(f"""
            printf '{as_file(SETTINGS | changes)}' >/etc/slurm/slurm.conf
            printf '{as_file(CGROUP_SETTINGS | cgroup_changes)}' >/etc/slurm/cgroup.conf""")
        self.machine.ask("""
            slurmctld -D -c -i >/dev/null 2>&1 & slurm_daemons=$!
            until sinfo || ! kill -0 $!; do sleep 0.1; done
            slurmd -D -c >/dev/null 2>&1 & slurm_daemons="$slurm_daemons $!" """)
        wait_until(lambda: self.machine.shell("sinfo -h -o %T") == "idle\n")

    def submit(self, guest, *words):
        """sbatch, as the user. Returns the job's id."""
        return guest.run("sbatch", "--parsable", *words).stdout.strip()

    def only_job(self):
        """The id of the one job in the queue."""
        job, = self.machine.shell("squeue -h -o %i").split()
        return job

    def wait_for_empty_queue(self):
        wait_until(lambda: not self.machine.shell("squeue -h"))

    def cancel_all(self):
        if self.machine.shell("squeue -h"):
            self.machine.ask("scancel --partition=p --full --signal=KILL")
            self.wait_for_empty_queue()

    def take_log(self):
        return self.machine.shell("cat /run/slurm.log; : >/run/slurm.log")
