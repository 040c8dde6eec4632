#include "rule.h"

const struct rule rules[] = {
#define RULE(id, severity, subjects, check, ...)                                                   \
    {id, SEVERITY_##severity, subjects, check, {__VA_ARGS__}},
#include "rule_table.h"
    {0}};
