#include "timem/base/cpu_list.h"

#include "timem/base/number.h"

#include <limits.h>
#include <stdio.h>

void cpu_list_format(char *out, size_t out_size, size_t size, const cpu_set_t *set)
{
    size_t length = 0;
    size_t left = (size_t)CPU_COUNT_S(size, set);
    for (size_t cpu = 0; left > 0 && length < out_size; cpu++) {
        size_t first = cpu;
        for (; CPU_ISSET_S(cpu, size, set); cpu++) {
            left--;
        }
        if (cpu > first) {
            length += (size_t)snprintf(out + length, out_size - length,
                                       cpu > first + 1 ? "%s%zu-%zu" : "%s%zu", length ? "," : "",
                                       first, cpu - 1);
        }
    }
    out[length < out_size ? length : 0] = '\0';
}

struct cpu_list cpu_list_of(const cpu_set_t *set)
{
    struct cpu_list list;
    cpu_list_format(list.text, sizeof list.text, sizeof *set, set);
    return list;
}

bool cpu_list_parse(const char *text, size_t size, cpu_set_t *set)
{
    bool fits = true;
    uint64_t first;
    CPU_ZERO_S(size, set);
    for (const char *at = text ? text : ""; number_scan_u64(&at, &first); at += *at == ',') {
        uint64_t last = first;
        if (*at == '-') {
            at++;
            number_scan_u64(&at, &last);
        }
        fits &= last < size * CHAR_BIT;
        for (uint64_t cpu = first; cpu <= last && cpu < size * CHAR_BIT; cpu++) {
            CPU_SET_S(cpu, size, set);
        }
    }
    return fits;
}
