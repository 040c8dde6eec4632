/* A report as data: a list of blocks, which the renderers turn into text, HTML or JSON. Builders
 * say what there is to tell and how much it matters. Widths, row limits and colours are the
 * renderers'. Start from {0}. Text is made printable on its way in. If memory runs out, `failed` is
 * set. */
#ifndef TIMEM_DOCUMENT_H
#define TIMEM_DOCUMENT_H

#include "timem/base/number.h"
#include "timem/base/table.h"
#include "timem/job/findings.h"

/* What a block is for. A terminal shows blocks in their order; the page gives each part a place. */
enum part {
    PART_HEADING, /* what ran, where, and how it ended */
    PART_FINDINGS,
    PART_FIGURES,
    PART_REQUEST,
    PART_TABLES,
    PART_NOTES
};

enum block_kind {
    BLOCK_TITLE,     /* `text` is what ran; without a label, only the page shows it */
    BLOCK_OUTCOME,   /* `text` is how it ended */
    BLOCK_DETAIL,    /* `text` is a fact such as the host, and `label` names it */
    BLOCK_LINE,      /* `text` and the figures that follow, under `label`; if empty, not shown */
    BLOCK_FIGURE,    /* in a line: `lead`, `mark`, `value` and `text` */
    BLOCK_GAUGE,     /* `value` of what `label` names, which is `fraction` of the grant in `text` */
    BLOCK_FINDING,   /* in a list, `text` is its file and `label` how that run ended */
    BLOCK_REQUEST,   /* `text` is the options to paste; the lines that follow give the reasons */
    BLOCK_TABLE,     /* `table` */
    BLOCK_SPARKLINE, /* `series`, and its scale in `text` */
    BLOCK_BARS,      /* `series`, with a stacked bar for each row; too large for a terminal */
    BLOCK_DATA       /* for JSON alone: `data` under the key `label` */
};

/* Numbers to draw. The block owns `values`. */
struct block_series {
    double *values; /* a sparkline's heights from 0 to 1, or each bar's number and its parts */
    size_t count;   /* of heights or bars */
    double from_ns; /* of a sparkline */
    double to_ns;
    const char *row_name; /* of bars: "rank" */
    const char *const *part_names;
    size_t part_count;
};

/* A list for JSON that is made one item at a time, because it may be too long to hold. */
struct block_items {
    cJSON *(*create)(const void *list, size_t index);
    const void *list;
    size_t count;
};

struct block {
    enum block_kind kind;
    enum part part;
    bool starts_paragraph;
    bool is_amiss;    /* of an outcome */
    bool is_path;     /* of a detail */
    bool is_minor;    /* a terminal leaves it out, unless it shows all */
    bool is_labelled; /* an empty label then continues the line above */
    struct text label;
    struct text text;

    /* Of a detail: the words that join it to the one before (" on "), or NULL to start a line. */
    const char *joint;

    struct text lead;
    const char *mark; /* "", ">=", "<=" or "~" */
    struct human value;
    double fraction; /* NaN if nothing was granted */

    union {
        const struct finding *finding; /* borrowed */
        struct table *table;
        struct block_series series;
        struct {
            cJSON *data; /* NULL if there are `items` */
            struct block_items items;
        };
    };
};

struct document {
    struct block *blocks;
    size_t count;
    size_t capacity;
    enum part part;        /* of the blocks that are added next */
    bool starts_paragraph; /* likewise */
    struct block spare;    /* stands in for a block that there was no memory for */
    bool failed;
};

/* The blocks that follow are of that part, and start a new paragraph. */
void document_start_part(struct document *document, enum part part);

/* Never NULL; valid until the next block is added. `label` may be NULL. */
struct block *document_add(struct document *document, enum block_kind kind, const char *label);

/* Appends to the last block's text. */
void document_say(struct document *document, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds a BLOCK_LINE with that text. Without a label, it is a sentence. */
void document_line(struct document *document, const char *label, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Adds a BLOCK_FIGURE to the last line. */
void document_figure(struct document *document, const char *lead, const char *mark,
                     struct human value);

/* Takes the table, and leaves {0}. One that is empty is not added. */
void document_table(struct document *document, struct table *table);

/* Those that are at least as grave as `least`. The findings must outlive the document. */
void document_findings(struct document *document, const struct findings *findings,
                       enum severity least);

/* Takes `data`, for which NULL stands for null. It replaces an earlier block of that key. */
void document_data(struct document *document, const char *key, cJSON *data);

bool document_has_failed(const struct document *document);
void document_clear(struct document *document);

#endif
