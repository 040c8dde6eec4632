import pytest
from grid_engine import GridEngine
from slurm import Slurm


@pytest.fixture(scope="module")
def cluster():
    with Slurm.running() as slurm:
        yield slurm


@pytest.fixture
def slurm(cluster, user):
    yield cluster
    cluster.cancel_all()


@pytest.fixture
def grid_engine(user):
    with GridEngine.running() as engine:
        yield engine
