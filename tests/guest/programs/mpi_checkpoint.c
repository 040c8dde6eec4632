/* An MPI program that computes until it is sent TERM. The ranks agree on each USR1 and TERM and
 * then write a checkpoint: a line with the signal's name, added to the file checkpointRANK. Each
 * rank makes the file readyRANK once it listens, and ends with "rank R: N USR1, N TERM". */
#include <mpi.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define TIME_LIMIT_S 200
#define STEP_US 50000
/* How long a second copy of TERM is waited for. */
#define LAST_STEPS 20

enum {
    USR1,
    TERM,
    KINDS
};

static const char *const names[KINDS] = {"USR1", "TERM"};
static atomic_int received[KINDS];

static void count(int number)
{
    received[number == SIGUSR1 ? USR1 : TERM]++;
}

static void append(const char *stem, int rank, const char *line)
{
    char name[32];
    snprintf(name, sizeof name, "%s%d", stem, rank);
    FILE *file = fopen(name, "a");
    if (!file || fprintf(file, "%s\n", line) < 0 || fclose(file) != 0) {
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

int main(int argc, char **argv)
{
    alarm(TIME_LIMIT_S);
    MPI_Init(&argc, &argv);
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    struct sigaction action = {.sa_handler = count, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    char line[32];
    snprintf(line, sizeof line, "%d of %d", rank, size);
    append("ready", rank, line);

    int served[KINDS] = {0};
    for (int steps_left = LAST_STEPS; steps_left > 0; steps_left -= served[TERM] > 0) {
        usleep(STEP_US);
        int mine[KINDS] = {received[USR1], received[TERM]};
        int most[KINDS];
        MPI_Allreduce(mine, most, KINDS, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        for (int kind = 0; kind < KINDS; kind++) {
            for (; served[kind] < most[kind]; served[kind]++) {
                append("checkpoint", rank, names[kind]);
            }
        }
    }
    printf("rank %d: %d USR1, %d TERM\n", rank, (int)received[USR1], (int)received[TERM]);
    MPI_Finalize();
    return 0;
}
