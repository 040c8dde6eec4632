/* The threads of a running process and of its descendants, as /proc lists them at this moment. For
 * attaching: a job's samples come from proctree.h. timem itself is never among them. */
#ifndef TIMEM_THREAD_LIST_H
#define TIMEM_THREAD_LIST_H

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

struct thread_list {
    pid_t *tids; /* rising */
    size_t count;
    size_t capacity;
};

/* Lists the threads of `pid` and its descendants. Returns false if memory runs out; free the list
 * either way. */
bool thread_list_read(struct thread_list *list, pid_t pid);
void thread_list_free(struct thread_list *list);

bool thread_list_contains(const struct thread_list *whole, const struct thread_list *part);

/* The CPUs that any of those threads may use or, for a `pid` of 0, that timem may. */
bool thread_list_find_cpus(pid_t pid, size_t size, cpu_set_t *cpus);

#endif
