/* An item is a letter for its kind, its key if it has one, and then its text, the address of the
 * members that it refers to, or its own members and a NUL. */
#include "frozen.h"

#include <stdlib.h>
#include <string.h>

static char find_kind(const cJSON *item)
{
    bool refers = item->type & cJSON_IsReference;
    return (char)(cJSON_IsObject(item)   ? (refers ? 'O' : 'o')
                  : cJSON_IsArray(item)  ? (refers ? 'A' : 'a')
                  : cJSON_IsString(item) ? 's'
                  : cJSON_IsBool(item)   ? (cJSON_IsTrue(item) ? 't' : 'f')
                  : cJSON_IsRaw(item)    ? 'r'
                                         : 'n');
}

static void add_string(struct text *out, const char *string)
{
    text_add_bytes(out, string, strlen(string) + 1);
}

/* NOLINTNEXTLINE(misc-no-recursion): the scanner limits a record's depth */
static void add_item(struct text *out, const cJSON *item, bool has_key)
{
    char kind = find_kind(item);
    text_add_bytes(out, &kind, 1);
    if (has_key) {
        add_string(out, item->string);
    }
    if (kind == 'O' || kind == 'A') {
        text_add_bytes(out, (const char *)&item->child, sizeof(cJSON *));
    } else if (kind == 'o' || kind == 'a') {
        for (const cJSON *member = item->child; member; member = member->next) {
            add_item(out, member, kind == 'o');
        }
        add_string(out, "");
    } else if (kind == 's' || kind == 'r') {
        add_string(out, item->valuestring);
    }
}

char *frozen_create(const cJSON *tree)
{
    struct text out = {0};
    add_item(&out, tree, false);
    char *frozen = out.failed ? NULL : malloc(out.length);
    if (frozen) {
        memcpy(frozen, out.data, out.length);
    }
    text_free(&out);
    return frozen;
}

static const char *take_string(const char **at)
{
    const char *string = *at;
    *at += strlen(string) + 1;
    return string;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree was */
static cJSON *take_item(const char **at, char kind)
{
    if (kind == 'O' || kind == 'A') {
        const cJSON *members;
        memcpy(&members, *at, sizeof(cJSON *));
        *at += sizeof(cJSON *);
        return kind == 'O' ? cJSON_CreateObjectReference(members)
                           : cJSON_CreateArrayReference(members);
    }
    if (kind != 'o' && kind != 'a') {
        return kind == 's'   ? cJSON_CreateString(take_string(at))
               : kind == 'r' ? cJSON_CreateRaw(take_string(at))
               : kind == 'n' ? cJSON_CreateNull()
                             : cJSON_CreateBool(kind == 't');
    }
    cJSON *item = kind == 'o' ? cJSON_CreateObject() : cJSON_CreateArray();
    for (char next; (next = *(*at)++);) {
        const char *key = kind == 'o' ? take_string(at) : NULL;
        cJSON *member = take_item(at, next);
        if (!(key ? cJSON_AddItemToObject(item, key, member)
                  : cJSON_AddItemToArray(item, member))) {
            cJSON_Delete(member);
        }
    }
    return item;
}

cJSON *frozen_thaw(const char *frozen)
{
    return frozen ? take_item(&(const char *){frozen + 1}, *frozen) : NULL;
}
