/* PAPI's way of deriving an event from others: postfix, with a bar after each word, as in
 * "N0|N1|4|*|+|". Nk is the count of term k. */
#ifndef TIMEM_COUNTERS_FORMULA_H
#define TIMEM_COUNTERS_FORMULA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A formula's text, and the value for which `#` stands in it: the CPU's top clock rate. */
struct formula {
    char text[256];
    uint64_t clock_hz;
};

bool formula_is_valid(const struct formula *formula, size_t term_count);

/* False unless the formula is valid and gives a count: not a negative one, nor one divided by 0. */
bool formula_evaluate(const struct formula *formula, const uint64_t *terms, size_t term_count,
                      uint64_t *result);

#endif
