/* allreduce MS: an MPI job in which every rank waits for the slowest, many times in each
 * millisecond. Rank 0 prints the wall clock's millisecond at the start, and then how many steps the
 * job took in that one and in each that follows. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define MS_MAX 60000

/* The grid fits a core's own cache, so the job also pays for what a sampler pushes out of that. */
enum {
    ROWS = 8,
    COLUMNS = 4096
};
static double grid[ROWS][COLUMNS];
static unsigned steps[MS_MAX];

static long long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static double relax(double *row)
{
    for (int i = 0; i < COLUMNS; i++) {
        row[i] = row[i] / 2 + 1;
    }
    return row[0];
}

int main(int argc, char **argv)
{
    long long length_ms = argc == 2 ? strtoll(argv[1], NULL, 10) : 0;
    if (length_ms <= 0 || length_ms > MS_MAX) {
        fprintf(stderr, "usage: allreduce MS, up to %d\n", MS_MAX);
        return 2;
    }
    alarm(2 * MS_MAX / 1000);
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);

    long long first_ms = now_ms() + 100; /* after a warm-up */
    double sums[2] = {0};
    for (unsigned step = 0; sums[1] == 0; step++) {
        long long at = now_ms() - first_ms;
        if (at >= 0 && at < length_ms) {
            steps[at]++;
        }
        double own[2] = {relax(grid[step % ROWS]), rank == 0 && at >= length_ms};
        MPI_Allreduce(own, sums, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    for (long long at = -1; rank == 0 && at < length_ms; at++) {
        printf("%lld\n", at < 0 ? first_ms : steps[at]);
    }
    MPI_Finalize();
    return 0;
}
