/* An MPI program whose ranks add up their numbers. The first prints the sum. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#define TIME_LIMIT_S 200

int main(int argc, char **argv)
{
    alarm(TIME_LIMIT_S);
    MPI_Init(&argc, &argv);
    int rank = 0;
    int sum = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&(int){rank + 1}, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("sum %d\n", sum);
    }
    return MPI_Finalize();
}
