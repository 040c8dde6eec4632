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

/* The same for any result, in more than a double's precision, which would round the counts of a
 * long job on many cores. */
bool formula_calculate(const struct formula *formula, const uint64_t *terms, size_t term_count,
                       long double *result);

#define FORMULA_NAMES_MAX 8
#define FORMULA_NAME_SIZE 64

/* The name of each term. A name that is written twice is two terms. */
struct formula_names {
    size_t count;
    char each[FORMULA_NAMES_MAX][FORMULA_NAME_SIZE];
};

/* Translates ordinary arithmetic on names, such as "4 * cycles - (a + b)". False if it is faulty.
 */
bool formula_of_infix(const char *infix, struct formula *formula, struct formula_names *names);

#endif
