#include "timem/model/layout.h"

#include <string.h>

size_t layout_add(struct layout *layout, const struct column *column)
{
    size_t index = column->is_event ? METRIC_COUNT : metric_find(column->name);
    if (index == METRIC_COUNT) {
        if (layout->added_count == LAYOUT_ADDED_MAX) {
            return LAYOUT_NONE;
        }
        index = layout_count(layout);
        struct column *added = &layout->added[layout->added_count++];
        *added = *column;
        added->help = column->help ? column->help : column->name;
    }
    layout->has[index] = true;
    return index;
}

void layout_copy(struct layout *to, const struct layout *from)
{
    memcpy(to, from, offsetof(struct layout, added) + from->added_count * sizeof *from->added);
}

size_t layout_find(const struct layout *layout, const char *name)
{
    for (size_t i = 0; i < layout_count(layout); i++) {
        const char *own = layout_column(layout, i)->name;
        if (layout->has[i] && *own == *name && strcmp(own, name) == 0) {
            return i;
        }
    }
    return LAYOUT_NONE;
}

size_t layout_event_count(const struct layout *layout)
{
    size_t count = 0;
    while (count < layout->added_count && layout->added[count].is_event) {
        count++;
    }
    return count;
}

static bool keep_string(struct layout_union *all, const char **string)
{
    const struct tally_entry *entry = *string ? tally_add(&all->strings, *string, 0) : NULL;
    bool kept = entry || !*string;
    *string = entry ? entry->key : NULL;
    return kept;
}

/* Ranks mostly have the same columns, so the search starts after the last match. */
static size_t find_added(const struct layout *layout, const struct column *column, size_t *guess)
{
    for (size_t i = 0; i < layout->added_count; i++) {
        size_t at = (*guess + i) % layout->added_count;
        const struct column *other = &layout->added[at];
        if (other->is_event == column->is_event && strcmp(other->name, column->name) == 0) {
            *guess = at + 1;
            return METRIC_COUNT + at;
        }
    }
    return LAYOUT_NONE;
}

bool layout_union_add(struct layout_union *all, const struct layout *layout, size_t *places)
{
    size_t guess = 0;
    for (size_t i = 0; i < layout_count(layout); i++) {
        struct column column = *layout_column(layout, i);
        size_t place = i < METRIC_COUNT ? i : find_added(&all->layout, &column, &guess);
        if (place == LAYOUT_NONE) {
            if (!keep_string(all, &column.name) || !keep_string(all, &column.help) ||
                !keep_string(all, &column.metric) || !keep_string(all, &column.instance) ||
                !keep_string(all, &column.other_unit)) {
                return false;
            }
            place = layout_add(&all->layout, &column);
            all->is_overfull |= place == LAYOUT_NONE;
        } else if (!column_is_alike(layout_column(&all->layout, place), &column)) {
            all->unlike = layout_column(&all->layout, place)->name;
            place = LAYOUT_NONE;
        } else {
            all->layout.has[place] |= layout->has[i];
        }
        if (places) {
            places[i] = place;
        }
    }
    return true;
}

void layout_union_free(struct layout_union *all)
{
    tally_free(&all->strings);
}
