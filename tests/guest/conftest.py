import pytest

pytest.register_assert_rewrite("harness", "machine")

from cluster import Slurm  # noqa: E402
from harness import MIB  # noqa: E402
from machine import SLOW, UID, Guest, Machine  # noqa: E402

# qemu counts instructions only with -icount, which allows one thread. That machine's clock follows
# its instructions, 2 ns each, whatever the load on the host.
OPTIONS = {"plain": ["-smp", "2"], "pmu": ["-smp", "1", "-icount", "shift=1"]}


@pytest.fixture(scope="session")
def boot(tmp_path_factory):
    """Gives the machine of a kind, and boots it if it is not running."""
    machines = {}

    def get(kind):
        if kind not in machines or not machines[kind].alive:
            machines[kind] = Machine(tmp_path_factory.mktemp(kind), *OPTIONS[kind])
            machines[kind].slurm = None
        return machines[kind]

    yield get
    for machine in machines.values():
        machine.stop()


def log_in(machine, folder):
    user = Guest(machine, folder)
    yield user
    if machine.alive:
        user.end_started()


@pytest.fixture
def guest(boot, tmp_path):
    """A machine.Guest with two CPUs and cgroup v2."""
    yield from log_in(boot("plain"), tmp_path)


@pytest.fixture
def pmu_guest(boot, tmp_path):
    """A machine.Guest with one CPU, whose PMU has a cycle counter and six for any event."""
    yield from log_in(boot("pmu"), tmp_path)


@pytest.fixture
def slurm(guest, request):
    """Slurm on `guest`. For another of cluster.VARIANTS than the default:
    @pytest.mark.parametrize("slurm", ["linuxproc"], indirect=True)"""
    machine = guest.machine
    machine.slurm = machine.slurm or Slurm(machine)
    machine.slurm.use(getattr(request, "param", "default"))
    yield machine.slurm
    if machine.alive:
        machine.slurm.cancel_all()
        print(machine.slurm.take_log())


@pytest.fixture
def disk(guest):
    """/disk is ext4 on a loop device, which the cgroup SLOW may use at 2 MiB a second."""
    guest.shell(f"""
        [ -d /disk ] && exit
        busybox depmod
        for module in loop nfsd nfsv4 dummy bonding; do busybox modprobe $module; done
        truncate -s 64M /run/disk
        mke2fs -q -t ext4 /run/disk
        busybox losetup /dev/loop0 /run/disk
        mkdir /disk {SLOW}
        busybox mount /dev/loop0 /disk
        chown {UID} /disk
        echo +io >/sys/fs/cgroup/cgroup.subtree_control
        echo 7:0 rbps={2 * MIB} wbps={2 * MIB} >{SLOW}/io.max""")


@pytest.fixture
def nfs(guest, disk):
    """/nfs is /disk, by way of a server that a test may end with `rpc.nfsd 0`."""
    guest.shell("""
        [ -d /nfs ] && exit
        mkdir -p /nfs /var/lib/nfs/rpc_pipefs
        touch /var/lib/nfs/etab /var/lib/nfs/rmtab
        busybox mount -t nfsd nfsd /proc/fs/nfsd
        exportfs -i -o rw,fsid=0,no_subtree_check 127.0.0.1:/disk
        rpc.mountd -N 2 -N 3 -u
        rpc.nfsd -N 3 --grace-time 10 --lease-time 10 2
        echo Y >/proc/fs/nfsd/v4_end_grace || :
        busybox mount -t nfs4 -o vers=4.2,addr=127.0.0.1,clientaddr=127.0.0.1 127.0.0.1:/ /nfs""")
    yield
    if guest.machine.alive:
        guest.shell("rpc.nfsd -N 3 2; echo Y >/proc/fs/nfsd/v4_end_grace || :")


def pytest_collection_modifyitems(items):
    """Slurm restarts for each variant, so the tests of one run together."""
    def variant(item):
        name = item.callspec.params.get("slurm", "") if hasattr(item, "callspec") else ""
        return "" if name == "default" else name

    items.sort(key=variant)
