#include "formula.h"

#include "timem/base/number.h"

#include <ctype.h>
#include <stdio.h>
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

bool formula_calculate(const struct formula *formula, const uint64_t *terms, size_t term_count,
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
    return formula_calculate(formula, NULL, term_count, &(long double){0});
}

bool formula_evaluate(const struct formula *formula, const uint64_t *terms, size_t term_count,
                      uint64_t *result)
{
    long double value = 0;
    if (!formula_calculate(formula, terms, term_count, &value) ||
        !(value >= 0 && value < COUNT_LIMIT)) {
        return false;
    }
    *result = (uint64_t)value;
    return true;
}

static bool emit(struct formula *formula, const char *word, size_t length)
{
    size_t used = strlen(formula->text);
    size_t room = sizeof formula->text - used;
    return (size_t)snprintf(formula->text + used, room, "%.*s|", (int)length, word) < room;
}

static bool emit_name(struct formula *formula, struct formula_names *names, const char *word,
                      size_t length)
{
    if (length == 0 || length >= FORMULA_NAME_SIZE || names->count == FORMULA_NAMES_MAX) {
        return false;
    }
    snprintf(names->each[names->count], FORMULA_NAME_SIZE, "%.*s", (int)length, word);
    char term[NUMBER_SIZE];
    return emit(formula, term, (size_t)snprintf(term, sizeof term, "N%zu", names->count++));
}

static int precedence(char sign)
{
    return sign == '*' || sign == '/' ? 2 : sign == '+' || sign == '-';
}

/* Dijkstra's shunting yard. The end of the text is taken as the last closing bracket. */
bool formula_of_infix(const char *infix, struct formula *formula, struct formula_names *names)
{
    char signs[DEPTH_MAX] = "(";
    size_t depth = 1;
    *formula = (struct formula){0};
    names->count = 0;
    bool ok = true;
    for (const char *at = infix; ok && depth > 0;) {
        at += strspn(at, " ");
        size_t length = strcspn(at, " +-*/()");
        if (length > 0) {
            ok = isdigit((unsigned char)*at) ? emit(formula, at, length)
                                             : emit_name(formula, names, at, length);
            at += length;
            continue;
        }
        while (ok && *at != '(' && signs[depth - 1] != '(' &&
               precedence(signs[depth - 1]) >= precedence(*at)) {
            ok = emit(formula, &signs[--depth], 1);
        }
        if (*at == ')' || !*at) {
            ok = ok && (--depth == 0) == !*at;
        } else if ((ok = ok && depth < DEPTH_MAX)) {
            signs[depth++] = *at;
        }
        at += *at != '\0';
    }
    return ok && formula_is_valid(formula, names->count);
}
