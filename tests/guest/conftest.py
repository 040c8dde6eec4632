import pytest

pytest.register_assert_rewrite("harness", "machine")

from cluster import Slurm  # noqa: E402
from machine import Guest, Machine  # noqa: E402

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


def pytest_collection_modifyitems(items):
    """Slurm restarts for each variant, so the tests of one run together."""
    def variant(item):
        name = item.callspec.params.get("slurm", "") if hasattr(item, "callspec") else ""
        return "" if name == "default" else name

    items.sort(key=variant)
