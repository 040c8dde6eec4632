#include "timem/tables/rows.h"

#include "timem/base/array.h"
#include "timem/base/utf8.h"
#include "timem/model/amount.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Names past these are counted as "other" or left out, which bounds the memory of any merge. */
#define COUNTED_NAMES_MAX ((size_t)1 << 17)
#define UNITED_NAMES_MAX (2 * LAYOUT_MAX)

#define EACH_FIELD(field, type)                                                                    \
    for (const struct row_field *(field) = (type)->fields;                                         \
         (field) < (type)->fields + (type)->field_count; (field)++)                                \
        if ((field)->key)

#define MEMBER(type, row, field) (*(type *)row_member(row, field))

/* Follows the dots of `*key`, and leaves its last name there. */
static cJSON *find_holder(cJSON *object, const char **key, bool may_create)
{
    for (const char *dot; (dot = strchr(*key, '.')); *key = dot + 1) {
        char name[32];
        snprintf(name, sizeof name, "%.*s", (int)(dot - *key), *key);
        object = may_create ? json_object_at(object, name) : json_get(object, name);
    }
    return object;
}

static const cJSON *find_item(const cJSON *record, const char *key)
{
    const cJSON *holder = find_holder((cJSON *)(uintptr_t)record, &key, false);
    return json_get(holder, key);
}

static void set_item(cJSON *object, const char *key, cJSON *item)
{
    cJSON *holder = find_holder(object, &key, true);
    json_set(holder, key, item);
}

static const char *text_of(const void *row, const struct row_field *field)
{
    if (field->type == MEMBER_TEXT) {
        return MEMBER(const char *, row, field);
    }
    const char *chars = row_member(row, field);
    return *chars || field->absence == ZERO_IF_ABSENT ? chars : NULL;
}

static uint64_t number_of(const void *row, const struct row_field *field)
{
    uint64_t number = MEMBER(uint64_t, row, field);
    return number == 0 && field->absence == NULL_IF_ZERO ? VALUE_UNKNOWN : number;
}

static void merge_number(uint64_t *to, uint64_t value, const struct row_field *field,
                         const struct merging *run)
{
    bool is_in_turn = !run || run->order == ONE_AFTER_OTHER;
    bool is_blank = *to == (field->absence >= NULL_IF_UNKNOWN ? VALUE_UNKNOWN : 0);
    /* Only an id or an address can be this large. */
    if (value == VALUE_UNKNOWN || (value > INT64_MAX && field->merge != MERGE_KEY)) {
        return;
    }
    if (is_blank) {
        *to = value;
    } else if (field->merge == MERGE_SUM || (field->merge == MERGE_SPAN && is_in_turn)) {
        *to = amount_sum(*to, value);
    } else if (field->merge == MERGE_MAX || field->merge == MERGE_SPAN) {
        *to = u64_max(*to, value);
    }
}

static void unite(cJSON *to, const cJSON *from)
{
    for (const cJSON *item = from && cJSON_IsObject(from) ? from->child : NULL; item;
         item = item->next) {
        if (!json_get(to, item->string) && cJSON_GetArraySize(to) < UNITED_NAMES_MAX) {
            json_set(to, item->string, cJSON_Duplicate(item, true));
        }
    }
}

static bool merge_json(cJSON **to, const cJSON *item, enum merge_rule rule)
{
    if (!*to && (item || rule == MERGE_SAME)) {
        *to = item ? cJSON_Duplicate(item, true) : cJSON_CreateNull();
        return *to != NULL;
    }
    if (rule == MERGE_UNION) {
        unite(*to, item);
    } else if (rule == MERGE_SAME && !cJSON_IsNull(*to) && !cJSON_Compare(*to, item, true)) {
        cJSON_Delete(*to);
        *to = cJSON_CreateNull();
    }
    return true;
}

bool counts_add(struct tally *counts, const cJSON *object, uint64_t factor)
{
    for (const cJSON *item = cJSON_IsObject(object) ? object->child : NULL; item;
         item = item->next) {
        bool fits = counts->count < COUNTED_NAMES_MAX || tally_find(counts, item->string);
        struct tally_entry *entry = tally_add(counts, fits ? item->string : "other", 0);
        uint64_t amount;
        if (!entry) {
            return false;
        }
        if (!__builtin_mul_overflow(amount_as(item), factor, &amount)) {
            entry->sum = amount_sum(entry->sum, amount);
        }
    }
    return true;
}

static void *merge_row(struct row_list *list, const struct row_type *type, const cJSON *record,
                       const char *name, const struct merging *run);

static bool merge_list(struct row_list *list, const struct row_field *field, const cJSON *record,
                       const struct merging *run)
{
    const cJSON *items = find_item(record, field->key);
    const cJSON *others = field->others_key ? find_item(record, field->others_key) : NULL;
    bool is_well_formed = field->is_map ? cJSON_IsObject(items) : cJSON_IsArray(items);
    bool merged = true;
    for (const cJSON *item = is_well_formed ? items->child : NULL; item; item = item->next) {
        merged &= !cJSON_IsObject(item) ||
                  merge_row(list, field->rows, item, field->is_map ? item->string : NULL, run);
    }
    return merged && (!others || (row_list_others(list, field->rows) &&
                                  row_merge(field->rows, list->others, others, run)));
}

static bool merge_field(void *row, const struct row_field *field, const cJSON *record,
                        const struct merging *run)
{
    void *member = row_member(row, field);
    const cJSON *item = find_item(record, field->key);
    const char *text = cJSON_GetStringValue(item);
    switch (field->type) {
    case MEMBER_NUMBER:
        merge_number(member, json_as_u64(item), field, run);
        return true;
    case MEMBER_FLAG:
        *(bool *)member |= cJSON_IsTrue(item);
        return true;
    case MEMBER_CHARS:
        if (text && !*(char *)member) {
            snprintf(member, field->size, "%s", text);
        }
        return true;
    case MEMBER_TEXT:
        return !text || *(const char **)member || (*(const char **)member = strdup(text));
    case MEMBER_CPUS:
        if (CPU_COUNT((cpu_set_t *)member) == 0 && !cpu_list_parse(text, field->size, member)) {
            CPU_ZERO((cpu_set_t *)member);
        }
        return true;
    case MEMBER_JSON:
        return merge_json(member, item, field->merge);
    case MEMBER_COUNTS:
        return counts_add(member, item, 1);
    default:
        return merge_list(member, field, record, run);
    }
}

bool row_merge(const struct row_type *type, void *row, const cJSON *record,
               const struct merging *run)
{
    bool merged = true;
    EACH_FIELD(field, type)
    {
        merged &= (run && field->merge == MERGE_NONE) || merge_field(row, field, record, run);
    }
    return merged;
}

bool row_read(const struct row_type *type, void *row, const cJSON *record)
{
    memset(row, 0, type->size);
    EACH_FIELD(field, type)
    {
        if (field->type == MEMBER_NUMBER && field->absence >= NULL_IF_UNKNOWN) {
            MEMBER(uint64_t, row, field) = VALUE_UNKNOWN;
        }
    }
    return !record || row_merge(type, row, record, NULL);
}

void row_add(const struct row_type *type, void *sum, const void *row)
{
    EACH_FIELD(field, type)
    {
        if (row_field_adds_up(field)) {
            merge_number(row_member(sum, field), MEMBER(uint64_t, row, field), field, NULL);
        }
    }
}

static cJSON *create_counts(struct tally *counts)
{
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < counts->count; i++) {
        /* json_set would search the object each time, and a build can run 100,000 programs. */
        char *name = utf8_repair(counts->entries[i]->key);
        cJSON *count = json_u64(counts->entries[i]->sum);
        if (!cJSON_AddItemToObject(object, name, count)) {
            cJSON_Delete(count);
        }
        free(name);
    }
    return object;
}

static void leave_out(const struct row_entry *entry, void *others, uint64_t largest[RANKINGS_MAX])
{
    if (others) {
        row_add(entry->type, others, entry->row);
    }
    for (size_t way = 0; way < RANKINGS_MAX; way++) {
        largest[way] = u64_max(largest[way], entry->sizes[way]);
    }
}

static void write_list(struct row_list *list, const struct row_field *field, cJSON *object)
{
    const struct row_type *type = field->rows;
    cJSON *items = field->is_map ? cJSON_CreateObject() : cJSON_CreateArray();
    void *others = field->others_key ? calloc(1, type->size) : NULL;
    if (others && list->others) {
        row_add(type, others, list->others);
    }
    row_list_rank(list, type, type->stored_max);
    memset(list->largest, 0, sizeof list->largest);
    for (struct row_entry *entry = list->entries; entry && entry < list->entries + list->count;
         entry++) {
        if (type->stored_max > 0 && !entry->is_top) {
            leave_out(entry, others, list->largest);
        } else if (field->is_map) {
            cJSON *item = json_object_at(items, text_of(entry->row, type->fields));
            cJSON_DeleteItemFromObjectCaseSensitive(row_write(type, entry->row, item),
                                                    type->fields->key);
        } else {
            json_append(items, row_write(type, entry->row, cJSON_CreateObject()));
        }
    }
    set_item(object, field->key, items);
    cJSON *sums = others ? cJSON_CreateObject() : NULL;
    EACH_FIELD(summed, type)
    {
        if (sums && row_field_adds_up(summed)) {
            json_set(sums, summed->key, json_u64(MEMBER(uint64_t, others, summed)));
        }
    }
    if (sums) {
        set_item(object, field->others_key, sums);
    }
    free(others);
}

static cJSON *create_item(void *row, const struct row_field *field)
{
    void *member = row_member(row, field);
    struct cpu_list cpus;
    switch (field->type) {
    case MEMBER_NUMBER:
        return json_u64(number_of(row, field));
    case MEMBER_FLAG:
        return *(bool *)member || field->absence == ZERO_IF_ABSENT
                   ? cJSON_CreateBool(*(bool *)member)
                   : cJSON_CreateNull();
    case MEMBER_CPUS:
        cpus = cpu_list_of(member);
        return json_text(*cpus.text ? cpus.text : NULL);
    case MEMBER_JSON:
        return *(cJSON **)member ? cJSON_Duplicate(*(cJSON **)member, true) : cJSON_CreateNull();
    case MEMBER_COUNTS:
        return create_counts(member);
    default:
        return json_text(text_of(row, field));
    }
}

cJSON *row_write(const struct row_type *type, void *row, cJSON *object)
{
    EACH_FIELD(field, type)
    {
        if (field->type == MEMBER_LIST) {
            write_list(row_member(row, field), field, object);
            continue;
        }
        cJSON *item = create_item(row, field);
        if (field->merge == MERGE_UNION) {
            unite(item, find_item(object, field->key));
        }
        if (cJSON_IsNull(item) && field->absence == OMIT_IF_UNKNOWN) {
            cJSON_Delete(item);
        } else {
            set_item(object, field->key, item);
        }
    }
    return object;
}

void row_send(const struct row_type *type, const void *row, struct channel *channel,
              const struct event_type *event, uint64_t t_ns)
{
    struct event_value values[EVENT_FIELDS_MAX] = {0};
    struct cpu_list lists[2];
    struct cpu_list *cpus = lists;
    for (size_t i = 0; i < event->field_count; i++) {
        const struct row_field *field = type->fields;
        while (!field->key || strcmp(field->key, event->fields[i].name) != 0) {
            field++;
        }
        if (field->type == MEMBER_NUMBER) {
            values[i].u64 = number_of(row, field);
        } else if (field->type == MEMBER_FLAG) {
            values[i].boolean = MEMBER(bool, row, field);
        } else if (field->type == MEMBER_CPUS) {
            *cpus = cpu_list_of(row_member(row, field));
            values[i].text = *cpus->text ? cpus->text : NULL;
            cpus++;
        } else {
            values[i].text = text_of(row, field);
        }
    }
    channel_send_event(channel, &(struct event){event, t_ns, values});
}

void row_free(const struct row_type *type, void *row)
{
    EACH_FIELD(field, type)
    {
        void *member = row_member(row, field);
        if (field->type == MEMBER_TEXT) {
            free(*(char **)member);
        } else if (field->type == MEMBER_JSON) {
            cJSON_Delete(*(cJSON **)member);
        } else if (field->type == MEMBER_COUNTS) {
            tally_free(member);
        } else if (field->type == MEMBER_LIST) {
            row_list_free(member, field->rows);
        }
    }
    memset(row, 0, type->size);
}

static bool copy_row(const struct row_type *type, void *to, const void *from)
{
    bool copied = true;
    memcpy(to, from, type->size);
    EACH_FIELD(field, type)
    {
        void *member = row_member(to, field);
        if (field->type == MEMBER_TEXT && *(char **)member) {
            copied &= (*(char **)member = strdup(*(char **)member)) != NULL;
        } else if (field->type == MEMBER_JSON && *(cJSON **)member) {
            copied &= (*(cJSON **)member = cJSON_Duplicate(*(cJSON **)member, true)) != NULL;
        }
    }
    return copied;
}

static int compare_keys(const struct row_type *type, const void *a, const void *b)
{
    int order = 0;
    EACH_FIELD(field, type)
    {
        if (order == 0 && field->merge <= MERGE_RANK && field->type == MEMBER_NUMBER) {
            uint64_t x = MEMBER(uint64_t, a, field);
            uint64_t y = MEMBER(uint64_t, b, field);
            order = (x > y) - (x < y);
        } else if (order == 0 && field->merge == MERGE_KEY) {
            const char *x = text_of(a, field);
            const char *y = text_of(b, field);
            order = x && y ? strcmp(x, y) : !x - !y;
        }
    }
    return order;
}

/* The id in `by_key` that has the row with these keys, or else the one that is free for it. */
static uint64_t find_id(const struct row_list *list, const struct row_type *type, const void *row)
{
    uint64_t id = 0;
    EACH_FIELD(field, type)
    {
        if (field->merge <= MERGE_RANK && field->type == MEMBER_NUMBER) {
            id = 31 * id + tally_hash(row_member(row, field), sizeof(uint64_t));
        } else if (field->merge == MERGE_KEY && text_of(row, field)) {
            id = 31 * id + tally_hash(text_of(row, field), strlen(text_of(row, field)));
        }
    }
    for (const void *known; (known = idmap_get(&list->by_key, id)); id++) {
        if (compare_keys(type, known, row) == 0) {
            break;
        }
    }
    return id;
}

void *row_list_find(const struct row_list *list, const struct row_type *type, const void *row)
{
    return idmap_get(&list->by_key, find_id(list, type, row));
}

void *row_list_append(struct row_list *list, const struct row_type *type, const void *row)
{
    if (list->count >= u64_max(type->held_max, 2 * list->count_after_cut)) {
        row_list_cut(list, type, type->held_max / 4);
    }
    if (list->count == list->allocated) {
        void *room = malloc(type->size);
        if (!room || !ARRAY_RESERVE(list->entries, list->capacity, list->count + 1)) {
            free(room);
            return NULL;
        }
        list->entries[list->allocated++] = (struct row_entry){.row = room, .type = type};
    }
    void *copy = list->entries[list->count].row;
    if (!copy_row(type, copy, row) || !idmap_put(&list->by_key, find_id(list, type, row), copy)) {
        row_free(type, copy);
        return NULL;
    }
    list->count++;
    return copy;
}

void *row_list_get(struct row_list *list, const struct row_type *type, const void *row)
{
    void *known = row_list_find(list, type, row);
    return known ? known : row_list_append(list, type, row);
}

static void *merge_row(struct row_list *list, const struct row_type *type, const cJSON *record,
                       const char *name, const struct merging *run)
{
    void *row = malloc(type->size);
    if (!row) {
        return NULL;
    }
    row_read(type, row, NULL);
    bool is_read = (!name || (MEMBER(char *, row, type->fields) = strdup(name))) &&
                   row_merge(type, row, record, run);
    bool has_rank = false;
    EACH_FIELD(field, type)
    {
        has_rank |= field->merge == MERGE_RANK;
        if (field->merge == MERGE_RANK && run) {
            merge_number(row_member(row, field), run->rank, field, run);
        }
    }
    void *known = has_rank ? NULL : row_list_find(list, type, row);
    void *merged = !is_read                              ? NULL
                   : !known                              ? row_list_append(list, type, row)
                   : row_merge(type, known, record, run) ? known
                                                         : NULL;
    row_free(type, row);
    free(row);
    return merged;
}

void *row_list_merge(struct row_list *list, const struct row_type *type, const cJSON *record,
                     const struct merging *run)
{
    return merge_row(list, type, record, NULL, run);
}

void *row_list_others(struct row_list *list, const struct row_type *type)
{
    if (!list->others && (list->others = malloc(type->size))) {
        row_read(type, list->others, NULL);
    }
    return list->others;
}

static int by_falling_size(const void *left, const void *right)
{
    const struct row_entry *a = left;
    const struct row_entry *b = right;
    for (size_t way = 0; way < RANKINGS_MAX; way++) {
        if (a->sizes[way] != b->sizes[way]) {
            return a->sizes[way] > b->sizes[way] ? -1 : 1;
        }
    }
    return compare_keys(a->type, a->row, b->row);
}

void row_list_rank(struct row_list *list, const struct row_type *type, size_t count)
{
    size_t ways = type->sizes[1] ? 2 : 1;
    /* The first ranking is sorted last, and its order stays. */
    for (size_t way = ways; list->count > 0 && way-- > 0;) {
        for (struct row_entry *entry = list->entries; entry < list->entries + list->count;
             entry++) {
            entry->is_top &= way < ways - 1;
            for (size_t i = 0; i < ways; i++) {
                entry->sizes[i] = type->sizes[(way + i) % ways](entry->row);
            }
        }
        qsort(list->entries, list->count, sizeof *list->entries, by_falling_size);
        for (size_t i = 0; i < list->count && i < count; i++) {
            list->entries[i].is_top |= list->entries[i].sizes[0] > 0;
        }
    }
}

void row_list_cut(struct row_list *list, const struct row_type *type, size_t count)
{
    uint64_t largest[RANKINGS_MAX] = {0};
    size_t kept = 0;
    row_list_rank(list, type, count);
    idmap_clear(&list->by_key);
    for (size_t i = 0; i < list->count; i++) {
        struct row_entry entry = list->entries[i];
        if (entry.is_top || (type->is_open && type->is_open(entry.row))) {
            list->entries[i] = list->entries[kept];
            list->entries[kept++] = entry;
            idmap_put(&list->by_key, find_id(list, type, entry.row), entry.row);
        } else {
            leave_out(&entry, row_list_others(list, type), largest);
            row_free(type, entry.row);
        }
    }
    list->count = list->count_after_cut = kept;
    for (size_t way = 0; way < RANKINGS_MAX; way++) {
        list->slack[way] = amount_sum(list->slack[way], largest[way]);
    }
}

void row_list_free(struct row_list *list, const struct row_type *type)
{
    for (size_t i = 0; i < list->allocated; i++) {
        row_free(type, list->entries[i].row);
        free(list->entries[i].row);
    }
    if (list->others) {
        row_free(type, list->others);
    }
    free(list->others);
    free(list->entries);
    idmap_free(&list->by_key, NULL);
    *list = (struct row_list){0};
}
