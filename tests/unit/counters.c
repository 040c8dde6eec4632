#include "../../src/sources/counters/direct.h"
#include "../../src/sources/counters/formula.h"
#include "../../src/sources/counters/suggest.h"

#include "timem/base/number.h"
#include "timem/model/sample.h"

#include <criterion/criterion.h>
#include <unistd.h>

static struct suggestion suggest(const char *typed)
{
    static const char *const known[] = {"PAPI_TOT_CYC",     "PAPI_TOT_INS",
                                        "PAPI_L1_DCM",      "perf::CPU-CLOCK",
                                        "perf::TASK-CLOCK", "zen::LS_DISPATCH:LOADS"};
    struct suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < ARRAY_LENGTH(known); i++) {
        suggestion_consider(&suggestion, known[i], NULL);
    }
    return suggestion;
}

Test(counters, suggestions_forgive_slips_case_and_prefixes)
{
    static const char *const cases[][2] = {
        {"PAPI_TOT_CYK", "PAPI_TOT_CYC"},
        {"PAPI_TOT_ISN", "PAPI_TOT_INS"},
        {"papi_l1_dcm", "PAPI_L1_DCM"},
        {"TOT_INS", "PAPI_TOT_INS"},
        {"task_clock", "perf::TASK-CLOCK"},
        {"perf:TASK-CLOCK", "perf::TASK-CLOCK"},
        {"pref::CPU-CLOCK", "perf::CPU-CLOCK"},
        {"PAPI_NOTHING_LIKE_IT", ""},
        {"x", ""},
        {"LS_DISPATCH", "zen::LS_DISPATCH:LOADS"},
        {"", ""},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct suggestion suggestion = suggest(cases[i][0]);
        cr_expect_str_eq(suggestion.best, cases[i][1], "for %s", cases[i][0]);
    }
}

/* Pipes stand for the events: each gives one reading of count, enabled time and running time. */
static enum coverage read_fake(const uint64_t readings[][3], size_t count, bool one_kind,
                               uint64_t *value)
{
    struct direct direct = {.count = count, .one_kind_of_core = one_kind};
    for (size_t i = 0; i < count; i++) {
        int ends[2];
        cr_assert_eq(pipe(ends), 0);
        cr_assert_eq(write(ends[1], readings[i], sizeof readings[i]), (ssize_t)sizeof readings[i]);
        close(ends[1]);
        direct.events[i] = (struct perf_job){malloc(sizeof(int)), 1};
        direct.events[i].fds[0] = ends[0];
    }
    struct event_total total = direct_read(&direct);
    struct event_total after_the_end = direct_read(&direct);
    cr_assert_eq(after_the_end.coverage, COVERAGE_UNREADABLE);
    cr_assert_eq(after_the_end.value, VALUE_UNKNOWN);
    direct_close(&direct);
    *value = total.value;
    return total.coverage;
}

Test(counters, readings_are_scaled_only_when_a_counter_was_shared)
{
    static const struct {
        uint64_t readings[2][3];
        size_t count;
        bool one_kind;
        enum coverage coverage;
        uint64_t value;
    } cases[] = {
        {{{(UINT64_C(1) << 60) + 1, 9000, 9000}}, 1, false, COVERAGE_FULL, (UINT64_C(1) << 60) + 1},
        {{{0, 9000, 9000}}, 1, false, COVERAGE_FULL, 0},
        {{{100, 8000, 2000}}, 1, false, COVERAGE_SCALED, 400},
        {{{0, 8000, 0}}, 1, false, COVERAGE_NONE, VALUE_UNKNOWN},
        {{{100, 8000, 2000}}, 1, true, COVERAGE_SOME_CORES, 100},
        {{{100, 8000, 2000}, {50, 8010, 6010}}, 2, false, COVERAGE_FULL, 150},
        {{{100, 8000, 2000}, {50, 8000, 2000}}, 2, false, COVERAGE_SCALED, 300},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        uint64_t value;
        cr_expect_eq(read_fake(cases[i].readings, cases[i].count, cases[i].one_kind, &value),
                     cases[i].coverage, "case %zu", i);
        cr_expect_eq(value, cases[i].value, "case %zu", i);
    }
}

Test(counters, formulas_give_a_count_or_nothing)
{
    static const uint64_t terms[] = {1000, 30, 0, (UINT64_C(1) << 60) + 1};
    static const struct {
        struct formula formula;
        bool valid;
        uint64_t value;
    } cases[] = {
        {{"N3|", 0}, true, (UINT64_C(1) << 60) + 1},
        {{"N0|N1|-|", 0}, true, 970},
        {{"N0|N1|4|*|+|", 0}, true, 1120},
        {{"N1|512|128|/|*|N0|+", 0}, true, 1120},
        {{"N0|3|/|3|*|", 0}, true, 1000},
        {{"N1|#|*|N0|/|", 2000000}, true, 60000},
        {{"N1|N0|-|", 0}, true, VALUE_UNKNOWN},
        {{"N0|N2|/|", 0}, true, VALUE_UNKNOWN},
        {{"N2|N2|/|", 0}, true, VALUE_UNKNOWN},
        {{"N3|16|*|", 0}, true, VALUE_UNKNOWN},
        {{"N1|#|*|", 0}, false, VALUE_UNKNOWN},
        {{"N4|", 0}, false, VALUE_UNKNOWN},
        {{"N0|N1|", 0}, false, VALUE_UNKNOWN},
        {{"N0|+|", 0}, false, VALUE_UNKNOWN},
        {{"N0|0.5|*|", 0}, false, VALUE_UNKNOWN},
        {{"", 0}, false, VALUE_UNKNOWN},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        const struct formula *formula = &cases[i].formula;
        uint64_t value = VALUE_UNKNOWN;
        cr_expect_eq(formula_is_valid(formula, ARRAY_LENGTH(terms)), cases[i].valid, "%zu", i);
        cr_expect_eq(formula_evaluate(formula, terms, ARRAY_LENGTH(terms), &value),
                     cases[i].value != VALUE_UNKNOWN, "%zu", i);
        cr_expect_eq(value, cases[i].value, "%zu", i);
    }
}
