/* Sets of CPUs as the kernel writes them: "0-3,8". `size` is that of the set, as for CPU_SET_S. */
#ifndef TIMEM_CPU_LIST_H
#define TIMEM_CPU_LIST_H

#include <sched.h>
#include <stdbool.h>

/* A set as text. The text is empty if the set is empty, or too scattered to fit. */
struct cpu_list {
    char text[768];
};

struct cpu_list cpu_list_of(const cpu_set_t *set);

/* Writes a set as a list. If the whole list does not fit, `out` is left empty. */
void cpu_list_format(char *out, size_t out_size, size_t size, const cpu_set_t *set);

/* Parses as much of `text`, which may be NULL, as is a list. Returns false if a CPU lies beyond the
 * set. */
bool cpu_list_parse(const char *text, size_t size, cpu_set_t *set);

#endif
