/* Sets of CPUs as the kernel writes them: "0-3,8". `size` is that of the set, as for CPU_SET_S. */
#ifndef TIMEM_CPU_LIST_H
#define TIMEM_CPU_LIST_H

#include <sched.h>
#include <stdbool.h>

/* Empty for an empty set, or one so scattered that it does not fit. */
struct cpu_list {
    char text[768];
};

struct cpu_list cpu_list_of(const cpu_set_t *set);

/* Like snprintf, but leaves nothing if it does not all fit. */
void cpu_list_format(char *out, size_t out_size, size_t size, const cpu_set_t *set);

/* Takes any text, or NULL, as far as it is a list. False if a CPU lies beyond the set. */
bool cpu_list_parse(const char *text, size_t size, cpu_set_t *set);

#endif
