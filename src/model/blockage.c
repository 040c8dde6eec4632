#include "timem/model/blockage.h"

#include "timem/base/wording.h"
#include "timem/model/amount.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define PATH_WIDTH_MAX 100

static const char *const kind_names[BLOCKER_KINDS] = {
    [BLOCKER_CHILD] = "child",   [BLOCKER_OTHER] = "other",       [BLOCKER_FUTEX] = "futex",
    [BLOCKER_TIMER] = "timer",   [BLOCKER_TERMINAL] = "terminal", [BLOCKER_PIPE] = "pipe",
    [BLOCKER_SOCKET] = "socket", [BLOCKER_FILE] = "file",         [BLOCKER_LOCK] = "lock"};

static const char *text_or_null(const char *text)
{
    return *text ? text : NULL;
}

static uint64_t id_or_unknown(uint64_t id)
{
    return id > 0 ? id : VALUE_UNKNOWN;
}

static uint64_t until_ns(const struct blockage *blockage)
{
    return blockage->has_ended ? blockage->seen_ns : VALUE_UNKNOWN;
}

#define FIELD_COUNT 11

/* In the order of the event's fields. */
static void list_values(struct event_value values[FIELD_COUNT], const struct blockage *blockage)
{
    const struct blocker *blocker = &blockage->blocker;
    const struct event_value all[FIELD_COUNT] = {
        {.u64 = blockage->pid},
        {.u64 = blockage->tid},
        {.text = blockage->name},
        {.text = text_or_null(blocker->call)},
        {.text = kind_names[blocker->kind]},
        {.text = text_or_null(blocker->object)},
        {.u64 = id_or_unknown(blocker->holder_pid)},
        {.text = text_or_null(blocker->holder_name)},
        {.u64 = blocker->holders},
        {.u64 = blockage->from_ns},
        {.u64 = until_ns(blockage)},
    };
    memcpy(values, all, sizeof all);
}

void blockage_send(struct channel *channel, const struct blockage *blockage, uint64_t t_ns)
{
    struct event_value values[FIELD_COUNT];
    list_values(values, blockage);
    channel_send_event(channel, &(struct event){&blocked_event, t_ns, values});
}

static void copy_text(char *to, size_t size, const cJSON *record, const char *key)
{
    const char *text = json_get_text(record, key);
    snprintf(to, size, "%s", text ? text : "");
}

void blockage_decode(struct blockage *blockage, const cJSON *record, uint64_t now_ns)
{
    uint64_t end_ns = json_get_u64(record, "until_ns");
    *blockage = (struct blockage){.rank = json_get_u64(record, "rank"),
                                  .pid = amount_get(record, "pid"),
                                  .tid = amount_get(record, "tid"),
                                  .blocker = {.kind = BLOCKER_OTHER,
                                              .holder_pid = amount_get(record, "holder_pid"),
                                              .holders = json_get_u64(record, "holders")},
                                  .from_ns = amount_get(record, "from_ns"),
                                  .seen_ns = end_ns == VALUE_UNKNOWN ? now_ns : end_ns,
                                  .has_ended = end_ns != VALUE_UNKNOWN};
    struct blocker *blocker = &blockage->blocker;
    copy_text(blockage->name, sizeof blockage->name, record, "name");
    copy_text(blocker->call, sizeof blocker->call, record, "call");
    copy_text(blocker->object, sizeof blocker->object, record, "object");
    copy_text(blocker->holder_name, sizeof blocker->holder_name, record, "holder_name");
    const char *name = json_get_text(record, "kind");
    for (enum blocker_kind kind = 0; name && kind < BLOCKER_KINDS; kind++) {
        blocker->kind = strcmp(name, kind_names[kind]) == 0 ? kind : blocker->kind;
    }
}

static void print_named(struct text *out, const char *name, uint64_t id, bool with_id)
{
    text_add_printable(out, *name ? name : "process");
    if (with_id) {
        text_printf(out, " (%" PRIu64 ")", id);
    }
}

void blockage_print_process(struct text *out, const struct blockage *blockage)
{
    print_named(out, blockage->name, blockage->pid, true);
}

static void print_holder(struct text *out, const struct blockage *blockage, const char *lead,
                         bool with_ids)
{
    const struct blocker *blocker = &blockage->blocker;
    if (blocker->holder_pid == 0) {
        text_printf(out, "%s", blocker->holders == 0 ? " held outside the job" : "");
        return;
    }
    text_add(out, lead);
    bool is_thread = blocker->kind == BLOCKER_LOCK && strcmp(blocker->call, "futex") == 0;
    if (blocker->holder_pid == (is_thread ? blockage->tid : blockage->pid)) {
        text_add(out, "itself");
    } else {
        text_add(out, is_thread ? "its thread " : "");
        print_named(out, blocker->holder_name, blocker->holder_pid, with_ids);
    }
    if (blocker->holders == 0) {
        text_add(out, ", outside the job");
    } else if (blocker->holders > 1 && blocker->holders != VALUE_UNKNOWN) {
        text_printf(out, " and %" PRIu64 " more", blocker->holders - 1);
    }
}

/* What the call is meant to do with its object. */
static void print_aim(struct text *out, const char *call)
{
    static const char *const aims[][2] = {
        {"read", "to read "},      {"recv", "to read "},          {"write", "to write to "},
        {"send", "to write to "},  {"open", "to open "},          {"connect", "to connect "},
        {"sync", "to write out "}, {"accept", "for a client on "}};
    for (size_t i = 0; i < ARRAY_LENGTH(aims); i++) {
        if (strstr(call, aims[i][0])) {
            text_add(out, aims[i][1]);
            return;
        }
    }
    text_add(out, "for ");
}

static void print_object(struct text *out, const struct blocker *blocker, const char *nameless,
                         const char *named)
{
    text_add(out, *blocker->object ? named : nameless);
    wording_add_short(out, blocker->object, PATH_WIDTH_MAX);
}

void blockage_print_blocker(struct text *out, const struct blockage *blockage, bool with_ids)
{
    const struct blocker *blocker = &blockage->blocker;
    switch (blocker->kind) {
    case BLOCKER_CHILD:
        text_add(out, blocker->holder_pid ? "for its child" : "for a child");
        print_holder(out, blockage, " ", with_ids);
        break;
    case BLOCKER_FUTEX:
        text_add(out, "for another thread or process (futex)");
        break;
    case BLOCKER_TIMER:
        text_add(out, "for a sleep to end");
        break;
    case BLOCKER_TERMINAL:
        print_aim(out, blocker->call);
        text_add(out, "the terminal");
        break;
    case BLOCKER_PIPE:
        print_aim(out, blocker->call);
        print_object(out, blocker, "a pipe", "the pipe ");
        print_holder(out, blockage, " held by ", with_ids);
        break;
    case BLOCKER_SOCKET:
        print_aim(out, blocker->call);
        print_object(out, blocker, "a socket",
                     strstr(blocker->call, "accept") ? "" : "a socket to ");
        print_holder(out, blockage, " held by ", with_ids);
        break;
    case BLOCKER_FILE:
        print_aim(out, blocker->call);
        print_object(out, blocker, "a file", "");
        break;
    case BLOCKER_LOCK:
        print_object(out, blocker, strcmp(blocker->call, "futex") ? "for a lock" : "for a mutex",
                     "for a lock on ");
        print_holder(out, blockage, " held by ", with_ids);
        break;
    default:
        text_add(out, *blocker->call ? "in " : "outside any call, as for a page from storage");
        text_add_printable(out, blocker->call);
    }
}

static bool comes_before(const struct blockage *a, const struct blockage *b)
{
    if (a->has_ended != b->has_ended) {
        return b->has_ended;
    }
    if (!a->has_ended && a->blocker.kind != b->blocker.kind) {
        return a->blocker.kind > b->blocker.kind;
    }
    if (!a->has_ended) {
        return a->from_ns != b->from_ns ? a->from_ns < b->from_ns : a->tid < b->tid;
    }
    return u64_excess(a->seen_ns, a->from_ns) > u64_excess(b->seen_ns, b->from_ns);
}

void blockages_add(struct blockages *blockages, const struct blockage *blockage)
{
    struct blockage *items = blockages->items;
    for (size_t i = 0; i < blockages->count; i++) {
        if (items[i].tid == blockage->tid && items[i].from_ns == blockage->from_ns &&
            items[i].rank == blockage->rank) {
            memmove(items + i, items + i + 1, (--blockages->count - i) * sizeof *items);
            break;
        }
    }
    size_t at = blockages->count;
    while (at > 0 && comes_before(blockage, &items[at - 1])) {
        at--;
    }
    if (at < BLOCKAGES_MAX) {
        blockages->count += blockages->count < BLOCKAGES_MAX;
        memmove(items + at + 1, items + at, (blockages->count - at - 1) * sizeof *items);
        items[at] = *blockage;
    }
}

cJSON *blockages_create_json(const struct blockages *blockages)
{
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < blockages->count; i++) {
        struct event_value values[FIELD_COUNT];
        list_values(values, &blockages->items[i]);
        json_append(list, event_create_row(&blocked_event, values, blockages->items[i].rank));
    }
    return list;
}

static bool find_at(struct blockage *found, const cJSON *summary, uint64_t at_ns, uint64_t pid)
{
    bool is_found = false;
    const cJSON *row;
    const cJSON *rows = json_get(summary, "blocked");
    cJSON_ArrayForEach(row, rows)
    {
        struct blockage each;
        blockage_decode(&each, row, at_ns);
        if (each.from_ns <= at_ns && at_ns <= each.seen_ns && (pid == 0 || each.pid == pid) &&
            (!is_found || each.blocker.kind > found->blocker.kind)) {
            *found = each;
            is_found = true;
        }
    }
    return is_found;
}

bool blockages_print_at(struct text *out, const cJSON *summary, uint64_t at_ns)
{
    struct blockage first;
    struct blockage holder;
    if (!find_at(&first, summary, at_ns, 0)) {
        return false;
    }
    blockage_print_process(out, &first);
    text_add(out, " waits ");
    blockage_print_blocker(out, &first, true);
    uint64_t holder_pid = first.blocker.holder_pid;
    if (holder_pid > 0 && holder_pid != first.pid && first.blocker.holders == 1 &&
        find_at(&holder, summary, at_ns, holder_pid)) {
        text_add(out, ", which waits ");
        blockage_print_blocker(out, &holder, true);
    }
    return true;
}
