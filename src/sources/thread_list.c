#include "timem/sources/thread_list.h"

#include "timem/base/array.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct search {
    struct thread_list *threads;
    struct thread_list processes; /* in order of discovery */
    pid_t parent;
    bool has_children_files;
    bool failed;
};

static void add(struct search *search, struct thread_list *list, pid_t id)
{
    if (ARRAY_RESERVE(list->tids, list->capacity, list->count + 1)) {
        list->tids[list->count++] = id;
    } else {
        search->failed = true;
    }
}

/* A process that is handed to a subreaper meanwhile can be listed twice. */
static void add_process(struct search *search, pid_t pid)
{
    for (size_t i = 0; i < search->processes.count; i++) {
        if (search->processes.tids[i] == pid) {
            return;
        }
    }
    if (pid != getpid()) {
        add(search, &search->processes, pid);
    }
}

static void add_thread(void *context, int tid)
{
    struct search *search = context;
    add(search, search->threads, tid);
    FILE *children = fopen(procfs_path(search->parent, "task/%d/children", tid).text, "re");
    char *word = NULL;
    size_t size = 0;
    for (uint64_t pid; children && getdelim(&word, &size, ' ', children) > 0 &&
                       number_scan_u64(&(const char *){word}, &pid);) {
        add_process(search, (pid_t)pid);
    }
    free(word);
    if (children) {
        fclose(children);
    }
}

static void add_if_child(void *context, int pid)
{
    struct search *search = context;
    struct procfs_stat stat;
    if (procfs_read_stat(pid, &stat) && stat.parent == search->parent) {
        add_process(search, pid);
    }
}

static int compare_ids(const void *a, const void *b)
{
    return *(const pid_t *)a - *(const pid_t *)b;
}

bool thread_list_read(struct thread_list *list, pid_t pid)
{
    *list = (struct thread_list){0};
    struct search search = {.threads = list,
                            .has_children_files = access("/proc/thread-self/children", F_OK) == 0};
    add_process(&search, pid);
    for (size_t i = 0; i < search.processes.count; i++) {
        search.parent = search.processes.tids[i];
        fd_list_numbers(procfs_path(search.parent, "task").text, add_thread, &search);
        if (!search.has_children_files) {
            fd_list_numbers("/proc", add_if_child, &search);
        }
    }
    thread_list_free(&search.processes);
    ARRAY_SORT(list->tids, list->count, compare_ids);
    return !search.failed;
}

void thread_list_free(struct thread_list *list)
{
    free(list->tids);
    *list = (struct thread_list){0};
}

bool thread_list_contains(const struct thread_list *whole, const struct thread_list *part)
{
    size_t found = 0;
    for (size_t i = 0; i < whole->count && found < part->count; i++) {
        found += whole->tids[i] == part->tids[found];
    }
    return found == part->count;
}

bool thread_list_find_cpus(pid_t pid, size_t size, cpu_set_t *cpus)
{
    if (pid == 0) {
        return sched_getaffinity(0, size, cpus) == 0;
    }
    struct thread_list list;
    cpu_set_t *own = malloc(size);
    memset(cpus, 0, size);
    thread_list_read(&list, pid);
    for (size_t i = 0; own && i < list.count; i++) {
        if (sched_getaffinity(list.tids[i], size, own) == 0) {
            CPU_OR_S(size, cpus, cpus, own);
        }
    }
    thread_list_free(&list);
    free(own);
    return CPU_COUNT_S(size, cpus) > 0;
}
