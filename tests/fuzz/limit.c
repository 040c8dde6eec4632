/* The input is the value of --fail-above. */
#include "../../src/analyze/compare/limit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup(size ? (const char *)data : "", size);
    struct limit limit;
    bool is_limit = limit_parse(text, &limit);
    if (is_limit && (text[limit.name_length] != '=' || !(limit.percent >= -100))) {
        abort();
    }
    for (enum unit unit = 0; is_limit && limit.amount && unit <= UNIT_OTHER; unit++) {
        long double amount;
        if (limit_parse_amount(limit.amount, unit, &amount) && !(amount >= 0 && isfinite(amount))) {
            abort();
        }
    }
    free(text);
    return 0;
}
