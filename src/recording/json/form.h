/* A JSON text with blanks. Every sample has the same shape, so cJSON prints it once, and each
 * sample costs only its numbers and some copying. */
#ifndef TIMEM_JSON_FORM_H
#define TIMEM_JSON_FORM_H

#include "timem/base/json.h"

struct form_span {
    size_t offset;
    size_t length;
};

struct form_piece {
    struct form_span literal;
    size_t blank; /* follows the literal */
};

/* Start from {0}. */
struct form {
    struct text shape;
    struct form_piece *pieces;
    size_t piece_count;
    struct form_span *blanks; /* into `answers` */
    struct text answers;
};

/* A blank, as an item or inside the text of a Raw item. One blank may stand in several places. */
cJSON *form_blank(size_t blank);
void form_add_blank(struct text *raw, size_t blank);

/* Takes over `shape`, whose blanks are numbered below `blank_count`. False without memory. */
bool form_create(struct form *form, cJSON *shape, size_t blank_count);
void form_free(struct form *form);

/* These take JSON text, or numbers that are null if unknown. */
void form_set(struct form *form, size_t blank, const char *text, size_t length);
void form_set_u64(struct form *form, size_t blank, uint64_t value);
void form_set_ratio(struct form *form, size_t blank, uint64_t value, uint64_t divisor);

/* Appends the filled form. Every blank must be set again before the next time. */
void form_print(struct form *form, struct text *out);

#endif
