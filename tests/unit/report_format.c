#include "timem/report/report_format.h"

#include "timem/base/clock.h"

#include <criterion/criterion.h>

static struct run_view view;
static struct text out;
static struct text doubts;

static void start(void)
{
    sample_clear(&view.totals);
    view.ending.code = -1;
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        view.layout.has[i] = true;
    }
}

static void end(void)
{
    text_free(&out);
    text_free(&doubts);
}

TestSuite(report_format, .init = start, .fini = end);

static const char *printed(const char *format, const struct rusage *usage)
{
    end();
    report_format_print(&out, &doubts, format, &(struct format_input){&view, .usage = usage});
    return out.data;
}

Test(report_format, times_are_cut_off_and_lose_their_fraction_from_an_hour)
{
    static const struct {
        uint64_t ms;
        const char *shown;
    } cases[] = {
        {0, "0.00 0:00.00\n"},          {9999, "9.99 0:09.99\n"},
        {60059, "60.05 1:00.05\n"},     {3599999, "3599.99 59:59.99\n"},
        {3600000, "3600.00 1:00:00\n"}, {360065990, "360065.99 100:01:05\n"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        view.totals.values[METRIC_T_NS] = cases[i].ms * NS_PER_MS;
        cr_assert_str_eq(printed("%e %E", NULL), cases[i].shown);
    }
}

Test(report_format, each_letter_has_its_own_figure)
{
    view.totals.values[METRIC_T_NS] = 2 * NS_PER_S;
    struct rusage usage = {.ru_utime = {7, 19999}, .ru_stime = {0, 500000}};
    usage.ru_maxrss = 1;
    usage.ru_majflt = 2;
    usage.ru_minflt = 3;
    usage.ru_nvcsw = 4;
    usage.ru_nivcsw = 5;
    usage.ru_inblock = 6;
    usage.ru_oublock = 7;
    cr_assert_str_eq(printed("%U %S %P %M %F %R %w %c %I %O", &usage),
                     "7.01 0.50 375% 1 2 3 4 5 6 7\n");
}

Test(report_format, what_is_unknown_is_never_a_number)
{
    view.totals.values[METRIC_USER_NS] = 5;
    cr_assert_str_eq(printed("%e %P %M %x %{rss} %{cpu} %{job} %{other} %{user_ns}", NULL),
                     "? ?% ? ? null null null null 5\n");
}

Test(report_format, only_printed_totals_are_doubted_and_each_reason_once)
{
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        view.totals.values[i] = 1;
        view.quality[i] = (struct quality){CERTAINTY_LOWER_BOUND, .reason = "some left"};
    }
    view.quality[METRIC_THREADS] = (struct quality){CERTAINTY_ESTIMATE, .reason = "guessed"};
    printed("%{threads} %{cpu} %{user_ns} %M", &(struct rusage){0});
    cr_assert_str_eq(doubts.data,
                     "lower bound (user_ns, system_ns): some left\nestimate (threads): guessed\n");
}
