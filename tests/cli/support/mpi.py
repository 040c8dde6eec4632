"""How the tests start Open MPI and MPICH, on this machine alone."""
LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--timeout", "100", "--oversubscribe", "--bind-to", "none",
                "--mca", "oob_tcp_if_include", "lo", "--mca", "btl", "self,vader",
                "--mca", "pml", "ob1", "--mca", "mpi_yield_when_idle", "0"],
    "mpich": ["mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1"],
}
ENVIRONMENT = {"UCX_TLS": "self,sm", "MPIEXEC_TIMEOUT": "100"}
