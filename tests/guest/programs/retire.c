/* A workload with a known count of instructions. Its arguments are steps, done in order:
 *
 *   N       execute N million
 *   tree    from here on, do each N in two threads of each of two processes
 *   pause   make the file "paused", and wait until there is a file "resume" */
#include "loop.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_LIMIT_S 120
#define POLL_US 50000

static void *loop_in_thread(void *millions)
{
    loop(*(unsigned long *)millions);
    return NULL;
}

static void loop_in_tree(unsigned long millions)
{
    pid_t child = fork();
    pthread_t thread;
    if (child < 0 || pthread_create(&thread, NULL, loop_in_thread, &millions) != 0) {
        abort();
    }
    loop(millions);
    pthread_join(thread, NULL);
    if (child == 0) {
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
    alarm(TIME_LIMIT_S);
    bool tree = false;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "tree") == 0) {
            tree = true;
        } else if (strcmp(argv[i], "pause") == 0) {
            close(creat("paused", 0644));
            while (access("resume", F_OK) != 0) {
                usleep(POLL_US);
            }
        } else {
            (tree ? loop_in_tree : loop)(strtoul(argv[i], NULL, 10));
        }
    }
    return 0;
}
