#include "timem/report/document.h"

#include "timem/base/array.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void block_free(struct block *block)
{
    text_free(&block->label);
    text_free(&block->text);
    text_free(&block->lead);
    if (block->kind == BLOCK_TABLE && block->table) {
        table_free(block->table);
        free(block->table);
    } else if (block->kind == BLOCK_SPARKLINE || block->kind == BLOCK_BARS) {
        free(block->series.values);
    } else if (block->kind == BLOCK_DATA) {
        cJSON_Delete(block->data);
    }
}

void document_start_part(struct document *document, enum part part)
{
    document->part = part;
    document->starts_paragraph = true;
}

struct block *document_add(struct document *document, enum block_kind kind, const char *label)
{
    struct block *block = &document->spare;
    document->failed |= !ARRAY_RESERVE(document->blocks, document->capacity, document->count + 1);
    if (document->failed) {
        block_free(block);
    } else {
        block = &document->blocks[document->count++];
    }
    *block = (struct block){.kind = kind,
                            .part = document->part,
                            .starts_paragraph = document->starts_paragraph,
                            .is_labelled = label != NULL,
                            .mark = "",
                            .data = NULL,
                            .items = {0}};
    document->starts_paragraph = false;
    text_add_printable(&block->label, label ? label : "");
    return block;
}

PRINTF_LIKE(2, 0)
static void say(struct document *document, const char *format, va_list values)
{
    char *raw;
    if (document->failed || vasprintf(&raw, format, values) < 0) {
        document->failed = true;
        return;
    }
    text_add_printable(&document->blocks[document->count - 1].text, raw);
    free(raw);
}

void document_say(struct document *document, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    say(document, format, values);
    va_end(values);
}

void document_line(struct document *document, const char *label, const char *format, ...)
{
    document_add(document, BLOCK_LINE, label);
    va_list values;
    va_start(values, format);
    say(document, format, values);
    va_end(values);
}

void document_figure(struct document *document, const char *lead, const char *mark,
                     struct human value)
{
    struct block *figure = document_add(document, BLOCK_FIGURE, NULL);
    text_add_printable(&figure->lead, lead);
    figure->mark = mark;
    figure->value = value;
}

void document_table(struct document *document, struct table *table)
{
    table_end_row(table);
    document->failed |= table_has_failed(table);
    bool is_empty = table->title.length == 0 && table->notes.length == 0 &&
                    table->row_kinds.length == 0 && table->omitted == 0;
    struct table *kept = is_empty ? NULL : malloc(sizeof *kept);
    if (kept) {
        *kept = *table;
        *table = (struct table){0};
        document->starts_paragraph = true;
        struct block *block = document_add(document, BLOCK_TABLE, NULL);
        block->table = kept;
        block->is_minor = kept->is_minor;
    }
    document->failed |= !kept && !is_empty;
    table_free(table);
}

void document_findings(struct document *document, const struct findings *findings,
                       enum severity least)
{
    document->failed |= findings->failed;
    for (size_t i = 0; i < findings->count && findings->items[i].severity <= least; i++) {
        document_add(document, BLOCK_FINDING, NULL)->finding = &findings->items[i];
    }
}

void document_data(struct document *document, const char *key, cJSON *data)
{
    document_add(document, BLOCK_DATA, key)->data = data ? data : cJSON_CreateNull();
}

bool document_has_failed(const struct document *document)
{
    bool failed = document->failed;
    for (size_t i = 0; i < document->count; i++) {
        const struct block *block = &document->blocks[i];
        failed |= block->label.failed || block->text.failed || block->lead.failed;
    }
    return failed;
}

void document_clear(struct document *document)
{
    for (size_t i = 0; i < document->count; i++) {
        block_free(&document->blocks[i]);
    }
    block_free(&document->spare);
    free(document->blocks);
    *document = (struct document){0};
}
