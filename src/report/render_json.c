/* A document for scripts: its data blocks, as the members of one object. */
#include "timem/report/render.h"

#include "timem/base/json_stream.h"
#include "timem/base/pool.h"

#include <stdlib.h>

static bool has_long_list(const struct document *document)
{
    for (size_t i = 0; i < document->count; i++) {
        if (document->blocks[i].kind == BLOCK_DATA && document->blocks[i].items.create) {
            return true;
        }
    }
    return false;
}

static void print_indented(struct text *out, const struct document *document)
{
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < document->count; i++) {
        const struct block *block = &document->blocks[i];
        if (block->kind == BLOCK_DATA) {
            cJSON_DeleteItemFromObjectCaseSensitive(object, block->label.data);
            cJSON_AddItemReferenceToObject(object, block->label.data, block->data);
        }
    }
    json_print_indented(out, object);
    text_add(out, "\n");
    cJSON_Delete(object);
}

struct long_list {
    struct block_items items;
    struct json_stream *stream;
    bool (*flush)(const void *context, struct text *out);
    const void *context;
    bool ok;
};

static void add_line(void *context, void *line)
{
    struct long_list *list = context;
    list->stream->text.failed |= !line;
    if (list->ok && line) {
        json_stream_raw(list->stream, NULL, "\n");
        text_add(&list->stream->text, line);
        list->ok = !list->flush || list->flush(list->context, &list->stream->text);
    }
    free(line);
}

static void print_item(void *context, size_t index)
{
    const struct long_list *list = context;
    struct text line = {0};
    cJSON *item = list->items.create(list->items.list, index);
    json_print(&line, item);
    cJSON_Delete(item);
    pool_leave_for_turn(add_line, line.data);
}

bool render_json(struct text *out, const struct document *document,
                 bool flush(const void *context, struct text *out), const void *context)
{
    out->failed |= document_has_failed(document);
    if (!has_long_list(document)) {
        print_indented(out, document);
        return true;
    }
    /* Each item of a long list gets a line, and is never held together with the others. */
    struct json_stream stream = {.text = *out};
    struct long_list list = {.stream = &stream, .flush = flush, .context = context, .ok = true};
    json_stream_open(&stream, NULL, '{');
    for (const struct block *block = document->blocks; block < document->blocks + document->count;
         block++) {
        if (block->kind == BLOCK_DATA && !block->items.create) {
            json_stream_tree(&stream, block->label.data, block->data);
        } else if (block->kind == BLOCK_DATA) {
            json_stream_open(&stream, block->label.data, '[');
            list.items = block->items;
            pool_run(list.items.count, "writing row", print_item, &list);
            json_stream_close(&stream, "\n]");
        }
    }
    json_stream_close(&stream, "}\n");
    *out = stream.text;
    return list.ok;
}
