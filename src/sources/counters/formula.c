#include "formula.h"

#include "timem/base/number.h"

#include <string.h>

#define DEPTH_MAX 32
#define COUNT_LIMIT 0x1p63L

static long double apply(char sign, long double left, long double right)
{
    switch (sign) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    default:
        return left / right;
    }
}

/* Reads one operand of a formula. If `terms` is NULL, each term is taken as 1. */
static bool scan_operand(const char **cursor, const struct formula *formula, const uint64_t *terms,
                         size_t term_count, uint64_t *value)
{
    if (**cursor == '#') {
        ++*cursor;
        *value = formula->clock_hz;
        return *value > 0;
    }
    if (**cursor != 'N') {
        return number_scan_u64(cursor, value);
    }
    ++*cursor;
    uint64_t index = 0;
    if (!number_scan_u64(cursor, &index) || index >= term_count) {
        return false;
    }
    *value = terms ? terms[index] : 1;
    return true;
}

/* Evaluates a formula in more than a double's precision, which would round the counts of a long job
 * on many cores. */
static bool calculate(const struct formula *formula, const uint64_t *terms, size_t term_count,
                      long double *result)
{
    long double stack[DEPTH_MAX];
    size_t depth = 0;
    for (const char *at = formula->text; *(at += strspn(at, "| "));) {
        uint64_t operand = 0;
        if (strchr("+-*/", *at) && depth >= 2) {
            depth--;
            stack[depth - 1] = apply(*at++, stack[depth - 1], stack[depth]);
        } else if (depth < DEPTH_MAX && scan_operand(&at, formula, terms, term_count, &operand)) {
            stack[depth++] = (long double)operand;
        } else {
            return false;
        }
    }
    *result = depth == 1 ? stack[0] : 0;
    return depth == 1;
}

bool formula_is_valid(const struct formula *formula, size_t term_count)
{
    return calculate(formula, NULL, term_count, &(long double){0});
}

bool formula_evaluate(const struct formula *formula, const uint64_t *terms, size_t term_count,
                      uint64_t *result)
{
    long double value = 0;
    if (!calculate(formula, terms, term_count, &value) || !(value >= 0 && value < COUNT_LIMIT)) {
        return false;
    }
    *result = (uint64_t)value;
    return true;
}
