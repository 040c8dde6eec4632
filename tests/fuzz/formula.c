#include "../../src/sources/counters/formula.h"

#include "timem/base/number.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t terms[] = {0, 7, UINT64_MAX - 1};
    struct formula formula = {.clock_hz = 1000};
    if (size > 0) {
        memcpy(formula.text, data, u64_min(size, sizeof formula.text - 1));
    }
    if (formula_evaluate(&formula, terms, ARRAY_LENGTH(terms), &(uint64_t){0}) &&
        !formula_is_valid(&formula, ARRAY_LENGTH(terms))) {
        abort();
    }
    struct formula_names names;
    struct formula translated;
    formula_of_infix(formula.text, &translated, &names);
    return 0;
}
