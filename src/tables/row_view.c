#include "row_view.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* The column at that place, if it is shown. */
static const struct row_field *column_at(const struct row_view *view, unsigned place)
{
    const struct row_field *field = view->type->fields;
    const struct row_field *end = field + view->type->field_count;
    while (field < end && field->place != place) {
        field++;
    }
    bool is_shown = field < end && field->absence != OMIT_IF_UNKNOWN;
    for (size_t i = 0; field < end && !is_shown && i < view->list->count; i++) {
        is_shown = *(uint64_t *)row_member(view->list->entries[i].row, field) != VALUE_UNKNOWN;
    }
    return is_shown ? field : NULL;
}

void row_view_add_columns(const struct row_view *view)
{
    for (unsigned place = 1; place <= TABLE_COLUMNS_MAX; place++) {
        const struct row_field *field = column_at(view, place);
        if (field) {
            table_column(view->table, field->label, field->align);
        }
    }
}

void cell_add_share(struct cell *cell, uint64_t part, double whole)
{
    if (part == VALUE_UNKNOWN) {
        text_add(&cell->text, "-");
    } else {
        text_printf(&cell->text, "%.1f%%", whole > 0 ? 100 * (double)part / whole : 0);
    }
}

static void show_value(struct cell *cell, const struct row_field *field)
{
    const void *member = row_member(cell->row, field);
    if (field->type == MEMBER_TEXT) {
        text_add(&cell->text, *(const char *const *)member ? *(const char *const *)member : "?");
    } else if (field->type == MEMBER_CPUS) {
        text_add(&cell->text, cpu_list_of(member).text);
    } else if (cell->number == VALUE_UNKNOWN || (cell->number == 0 && field->unit == UNIT_BYTES)) {
        text_add(&cell->text, "-");
    } else if (field->unit == UNIT_COUNT) {
        text_printf(&cell->text, "%" PRIu64, cell->number);
    } else {
        text_add(&cell->text,
                 column_human(&(struct column){.unit = field->unit}, (double)cell->number).text);
    }
}

void row_view_add(const struct row_view *view, const void *row, const char *label)
{
    bool is_sum = label != NULL;
    for (unsigned place = 1; place <= TABLE_COLUMNS_MAX; place++) {
        const struct row_field *field = column_at(view, place);
        if (!field) {
            continue;
        }
        struct cell cell = {.row = row, .context = view->context};
        if (field->key && field->type == MEMBER_NUMBER) {
            cell.number = *(uint64_t *)row_member(row, field);
        }
        if (is_sum && field->align != ALIGN_RIGHT) {
            text_add(&cell.text, label);
            label = "";
        } else if (field->show) {
            field->show(&cell);
        } else if (!is_sum || field->merge != MERGE_FIRST) {
            show_value(&cell, field);
        }
        table_cell(view->table, "%s", text_string(&cell.text));
        view->table->failed |= cell.text.failed;
        text_free(&cell.text);
    }
}

static bool is_main(const struct row_view *view, size_t i)
{
    const struct row_type *type = view->type;
    if (!type->sizes[1]) {
        /* One more row is no longer than the line that would stand for it. */
        return i < type->shown_max || view->list->count == type->shown_max + 1;
    }
    return view->list->entries[i].is_top;
}

static bool has_amounts(const struct row_type *type, const void *row)
{
    bool has_any = false;
    for (size_t i = 0; row && i < type->field_count; i++) {
        const struct row_field *field = &type->fields[i];
        has_any |= field->key && row_field_adds_up(field) && *(uint64_t *)row_member(row, field);
    }
    return has_any;
}

void row_view_add_all(const struct row_view *view, bool has_sums)
{
    const struct row_list *list = view->list;
    struct table *table = view->table;
    void *rest = malloc(view->type->size);
    if (!rest) {
        table->failed = true;
        return;
    }
    row_read(view->type, rest, NULL);
    row_view_add_columns(view);
    size_t minor_count = 0;
    for (size_t i = 0; i < list->count; i++) {
        table->row_kind = is_main(view, i) ? ROW_MAIN : ROW_MINOR;
        row_view_add(view, list->entries[i].row, NULL);
        if (table->row_kind == ROW_MINOR) {
            row_add(view->type, rest, list->entries[i].row);
            minor_count++;
        }
    }
    char label[NUMBER_SIZE] = "(others)";
    if (has_sums && has_amounts(view->type, list->others)) {
        table->row_kind = minor_count > 0 ? ROW_MINOR : ROW_MAIN;
        row_view_add(view, list->others, label);
        row_add(view->type, rest, list->others);
    } else {
        snprintf(label, sizeof label, "(%zu more)", minor_count);
    }
    table->row_kind = ROW_REST;
    if (has_sums && minor_count > 0) {
        row_view_add(view, rest, label);
    } else if (minor_count > 0) {
        /* An empty row keeps a renderer from counting the stored rows as if they were all. */
        table_cell(table, "%s", "");
        table_end_row(table);
    }
    table->row_kind = ROW_MAIN;
    free(rest);
}
