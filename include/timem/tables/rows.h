/* Rows that describe themselves. A row is a plain struct, and its type lists its fields once: the
 * key in JSON, how two values merge, and the column that shows it. Reading, writing, merging,
 * ordering, cutting and showing are done here for all of them.
 * Functions that return bool give false without memory. */
#ifndef TIMEM_ROWS_H
#define TIMEM_ROWS_H

#include "timem/base/cpu_list.h"
#include "timem/base/tally.h"
#include "timem/model/channel.h"
#include "timem/tables/tables.h"

/* A list may be ranked in more than one way, as files are by bytes and by time. */
#define RANKINGS_MAX 2

enum merge_rule {
    MERGE_KEY,  /* the fields with this rule together identify a row */
    MERGE_RANK, /* a key that a merge fills in; rows that have one are never joined across runs */
    MERGE_SUM,  /* also for lists and counts, which merge row by row */
    MERGE_MAX,
    MERGE_SPAN,  /* time that passed: the longest of runs side by side, the sum of runs in turn */
    MERGE_FIRST, /* the first that is known */
    MERGE_SAME,  /* JSON: null unless all agree */
    MERGE_UNION, /* a JSON object: the first value under each name */
    MERGE_NONE   /* holds for one run only, and is unknown in a sum */
};

/* What stands for a missing value, in the struct and in JSON. */
enum absence {
    ZERO_IF_ABSENT,
    NULL_IF_ZERO,    /* also for an empty text or set of CPUs */
    NULL_IF_UNKNOWN, /* VALUE_UNKNOWN, or a NULL pointer */
    OMIT_IF_UNKNOWN  /* the same, but JSON lacks the key */
};

/* Follows from the member's C type. A row owns what it points to. */
enum member_type {
    MEMBER_NUMBER,
    MEMBER_FLAG,
    MEMBER_CHARS,
    MEMBER_TEXT,
    MEMBER_CPUS,
    MEMBER_JSON,
    MEMBER_COUNTS, /* a tally, which is an object of numbers in JSON */
    MEMBER_LIST
};

/* What a field's `show` fills in. */
struct cell {
    struct text text;
    const void *row;
    uint64_t number;     /* the field's value, if it is a number */
    const void *context; /* from the row_view */
};

struct row_field {
    const char *key; /* "a.b" is b in the object a; NULL for a column that is only shown */
    size_t offset;
    size_t size;
    enum member_type type;
    enum merge_rule merge;
    enum absence absence;

    const struct row_type *rows; /* of a list */
    const char *others_key;      /* where JSON has the sums of the list's rows that were cut */
    bool is_map;                 /* JSON has the list as an object, named by each first field */

    unsigned place; /* of its column, from 1; 0 if it is not shown */
    const char *label;
    enum align align;
    enum unit unit;
    void (*show)(struct cell *cell); /* NULL shows the value in its unit */
};

/* clang-format off */
#define FIELD_AT(row, its_key, member, rule)                                                       \
    .key = (its_key), .offset = offsetof(struct row, member), .merge = MERGE_##rule,               \
    .size = sizeof(__typeof__(((struct row *)0)->member)),                                         \
    .type = _Generic(&((struct row *)0)->member, uint64_t *: MEMBER_NUMBER, bool *: MEMBER_FLAG,   \
                     const char **: MEMBER_TEXT, cpu_set_t *: MEMBER_CPUS, cJSON **: MEMBER_JSON,  \
                     struct tally *: MEMBER_COUNTS, struct row_list *: MEMBER_LIST,                \
                     char (*)[]: MEMBER_CHARS)
/* clang-format on */
#define FIELD(row, member, rule) FIELD_AT(row, #member, member, rule)

#define SHOWN(its_place, its_label, its_unit)                                                      \
    .place = (its_place), .label = (its_label), .align = ALIGN_RIGHT, .unit = UNIT_##its_unit
#define SHOWN_BY(its_place, its_label, its_align, function)                                        \
    .place = (its_place), .label = (its_label), .align = ALIGN_##its_align, .show = (function)

struct row_type {
    size_t size;
    const struct row_field *fields;
    size_t field_count;

    /* The rest is for lists. The largest row comes first, and ties go by key. */
    uint64_t (*sizes[RANKINGS_MAX])(const void *row);
    size_t held_max;   /* a longer list is cut to a quarter of this in each ranking */
    size_t stored_max; /* in JSON, in each ranking, and none of size 0; 0 stores all */
    size_t shown_max;  /* in a brief report, in each ranking */
    bool (*is_open)(const void *row); /* more is to come for it, so it is held; may be NULL */
};

#define ROW_TYPE(row, its_fields)                                                                  \
    .size = sizeof(struct row), .fields = (its_fields), .field_count = ARRAY_LENGTH(its_fields)

/* Start from {0}. A row stays at its address until it is cut. */
struct row_list {
    struct row_entry {
        void *row;
        const struct row_type *type;
        uint64_t sizes[RANKINGS_MAX]; /* as of the last sorting */
        bool is_top;
    } * entries;
    size_t count;
    size_t allocated; /* entries past `count` have rows that wait to be used again */
    size_t capacity;
    size_t count_after_cut;
    struct idmap by_key;
    void *others;                   /* a row with the sums of those that were cut, or NULL */
    uint64_t slack[RANKINGS_MAX];   /* the most that one row can have lost to `others` */
    uint64_t largest[RANKINGS_MAX]; /* of the rows that JSON leaves out */
};

/* Another run's record that is added to a sum. */
struct merging {
    enum merge_order order;
    uint64_t rank; /* may be VALUE_UNKNOWN */
};

/* Fills a row that holds nothing yet. A NULL record gives a blank row. */
bool row_read(const struct row_type *type, void *row, const cJSON *record);

/* Joins a record to a row by the fields' rules. `run` is NULL for a record of the row's own run. */
bool row_merge(const struct row_type *type, void *row, const cJSON *record,
               const struct merging *run);

/* Adds the numbers that have a sum or a maximum. */
void row_add(const struct row_type *type, void *sum, const void *row);

/* Sets the row's keys in `object`, which it returns. Lists are put in order, and lose nothing. */
cJSON *row_write(const struct row_type *type, void *row, cJSON *object);

/* Sends the fields that the event has, of which at most two are sets of CPUs. Never allocates. */
void row_send(const struct row_type *type, const void *row, struct channel *channel,
              const struct event_type *event, uint64_t t_ns);

void row_free(const struct row_type *type, void *row);

/* The list's row with the keys of `row`, or NULL. */
void *row_list_find(const struct row_list *list, const struct row_type *type, const void *row);

/* Adds a copy of `row`, and gives it. NULL without memory. */
void *row_list_append(struct row_list *list, const struct row_type *type, const void *row);

/* Finds the row, or else appends it. */
void *row_list_get(struct row_list *list, const struct row_type *type, const void *row);

/* Joins a record, such as an event, to the row with its keys. Gives that row, or NULL. */
void *row_list_merge(struct row_list *list, const struct row_type *type, const cJSON *record,
                     const struct merging *run);

/* The row of sums, which is made if need be. NULL without memory. */
void *row_list_others(struct row_list *list, const struct row_type *type);

/* Puts the rows in order, and marks the first `count` of each ranking with `is_top`. */
void row_list_rank(struct row_list *list, const struct row_type *type, size_t count);

/* Keeps only those, and the open ones. */
void row_list_cut(struct row_list *list, const struct row_type *type, size_t count);
void row_list_free(struct row_list *list, const struct row_type *type);

/* Adds an object of numbers, each times `factor`. */
bool counts_add(struct tally *counts, const cJSON *object, uint64_t factor);

static inline void *row_member(const void *row, const struct row_field *field)
{
    return (char *)(uintptr_t)row + field->offset;
}

static inline bool row_field_adds_up(const struct row_field *field)
{
    return field->type == MEMBER_NUMBER && (field->merge == MERGE_SUM || field->merge == MERGE_MAX);
}

#endif
