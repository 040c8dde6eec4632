#include "../../src/analyze/plot/axis.h"
#include "../../src/analyze/plot/label.h"
#include "random.h"

#include <criterion/criterion.h>
#include <math.h>

Test(plot, axes_hold_their_values_with_a_few_distinct_ticks)
{
    uint64_t state = 1;
    for (int i = 0; i < 20000; i++) {
        double size = pow(10, (double)random_below(&state, 24000) / 1000 - 4);
        struct axis values =
            axis_for_values((struct measure){i % (SCALE_BINARY + 1), ""}, i < 6 ? 0 : size, 3);
        cr_assert_geq(values.high * (1 + 1e-9), i < 6 ? 1 : size);
        cr_assert(values.tick_count >= 2 && values.tick_count <= 5, "%g", size);
        cr_assert_str_neq(axis_tick_label(&values, 0).text, axis_tick_label(&values, 1).text);

        double start = (double)random_below(&state, 100000);
        struct axis time = axis_for_time(start, start + fmin(size, 1e10), 10, false);
        cr_assert(time.tick_count >= 3 && time.tick_count <= 11);
        cr_assert_str_neq(axis_tick_label(&time, 0).text, axis_tick_label(&time, 1).text);
    }
}

Test(plot, labels_are_cut_between_characters)
{
    cr_assert_str_eq(label_fit("checkpoint", 10).text, "checkpoint");
    cr_assert_str_eq(label_fit("checkpoint", 8).text, "check...");
    cr_assert_str_eq(label_fit("求解求解求解", 8).text, "求解...");
    cr_assert_str_eq(label_fit("求解", 1).text, "");
    cr_assert_str_eq(label_of("a\033\xff").text, "a\\x1b\\xff");
    cr_assert_str_eq(label_in_ascii("é求z").text, "??z");
}
