#include "timem/base/table.h"
#include "timem/base/wording.h"

#include <criterion/criterion.h>

static void expect_printed(struct table *table, const char *expected)
{
    struct text out = {0};
    table_print(&out, table);
    cr_expect_str_eq(text_string(&out), expected);
    text_free(&out);
}

Test(table, wide_and_combining_characters_line_up)
{
    struct table table = {0};
    table_title(&table, "Programs:");
    table_column(&table, "name", ALIGN_LEFT);
    table_column(&table, "runs", ALIGN_RIGHT);
    const char *const names[] = {"計算機", "e\xcc\x81t\xc3\xa9", "a\tb"};
    for (int i = 0; i < 3; i++) {
        table_cell(&table, "%s", names[i]);
        table_cell(&table, "%d", i);
    }
    table_note(&table, "%s", "\033[2J");
    expect_printed(&table, "Programs:\n"
                           "    name    runs\n"
                           "    計算機     0\n"
                           "    e\xcc\x81t\xc3\xa9        1\n"
                           "    a\\x09b     2\n"
                           "    \\x1b[2J\n");
}

Test(table, what_is_empty_takes_no_room)
{
    struct table table = {0};
    for (int i = 0; i < 3; i++) {
        table_column(&table, "", ALIGN_LEFT);
    }
    table_cell(&table, "long");
    table_end_row(&table);
    table_cell(&table, "a");
    table_cell(&table, "%s", "");
    table_cell(&table, "b");
    expect_printed(&table, "long\na     b\n");
    expect_printed(&table, "");
}

Test(table, shortening_counts_columns_and_splits_no_character)
{
    const char *const cases[][2] = {
        {"12345678", "12345678"}, {"123456789", "12345..."}, {"計算機計算", "計算..."}};
    for (int i = 0; i < 3; i++) {
        struct text out = {0};
        wording_add_short(&out, cases[i][0], 8);
        cr_expect_str_eq(text_string(&out), cases[i][1]);
        text_free(&out);
    }
}

Test(wording, lines_break_at_blanks_and_long_words_stay_whole)
{
    static const char *const cases[][2] = {{"one two three\n", "one two\n    three\n"},
                                           {"ten letter\nfits", "ten letter\nfits"},
                                           {"see unbreakable x\n", "see unbreakable\n    x\n"},
                                           {"計算機 計算機\n", "計算機\n    計算機\n"}};
    for (int i = 0; i < 4; i++) {
        struct text out = {0};
        text_add(&out, cases[i][0]);
        wording_wrap(&out, 0, 10, 4);
        cr_expect_str_eq(text_string(&out), cases[i][1]);
        text_free(&out);
    }
}

static void expect_rendered(const struct table *table, struct table_style style,
                            const char *expected)
{
    struct text out = {0};
    table_render(&out, table, style);
    cr_expect_str_eq(text_string(&out), expected);
    text_free(&out);
}

Test(table, minor_rows_are_counted_or_summed_up_unless_all_are_shown)
{
    struct table table = {0};
    table_column(&table, "name", ALIGN_LEFT);
    table_cell(&table, "a");
    table.row_kind = ROW_MINOR;
    table_cell(&table, "b");
    table_cell(&table, "c");
    expect_rendered(&table, (struct table_style){0}, "name\na\n... and 2 more\n");
    expect_rendered(&table, (struct table_style){.option_name = "--all"},
                    "name\na\n... and 2 more, which --all shows\n");
    table.row_kind = ROW_REST;
    table_cell(&table, "(others)");
    expect_rendered(&table, (struct table_style){.option_name = "--all"}, "name\na\n(others)\n");
    expect_rendered(&table, (struct table_style){.all = true}, "name\na\nb\nc\n");
    table_free(&table);
}

Test(table, a_path_loses_its_outer_folders_to_fit_the_screen)
{
    struct table table = {0};
    table_column(&table, "", ALIGN_RIGHT);
    table_column(&table, "", ALIGN_PATH);
    table_cell(&table, "%040d", 0);
    table_cell(&table, "/a-folder-with-a-rather-long-name/run/out.dat");
    expect_printed(&table, "0000000000000000000000000000000000000000  .../run/out.dat\n");
}
