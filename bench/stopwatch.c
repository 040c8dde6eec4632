/* stopwatch COUNT COMMAND...: runs a command COUNT times and prints each wall time in nanoseconds.
 * An interpreter's own cost of starting a process would hide differences of this size. */
#include "timem/base/clock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    int status = argc > 2 ? 0 : 1;
    for (long left = status ? 0 : strtol(argv[1], NULL, 10); left > 0 && status == 0; left--) {
        uint64_t began = clock_boot_ns();
        pid_t child;
        if (posix_spawnp(&child, argv[2], &actions, NULL, argv + 2, environ) != 0 ||
            waitpid(child, &status, 0) < 0) {
            status = 1;
        }
        printf("%" PRIu64 "\n", clock_boot_ns() - began);
    }
    posix_spawn_file_actions_destroy(&actions);
    return status != 0;
}
