#include "form.h"

#include "timem/base/array.h"
#include "timem/base/number.h"
#include "timem/model/sample.h"

#include <stdlib.h>
#include <string.h>

/* cJSON escapes this byte in strings, so in its output it can only be ours. */
#define MARKER '\001'

void form_add_blank(struct text *raw, size_t blank)
{
    text_printf(raw, "%c%zu%c", MARKER, blank, MARKER);
}

cJSON *form_blank(size_t blank)
{
    struct text raw = {0};
    form_add_blank(&raw, blank);
    cJSON *item = cJSON_CreateRaw(raw.data);
    text_free(&raw);
    return item;
}

bool form_create(struct form *form, cJSON *shape, size_t blank_count)
{
    json_print(&form->shape, shape);
    cJSON_Delete(shape);
    /* The last literal is followed by one more blank, which stays empty. */
    form->blanks = calloc(blank_count + 1, sizeof *form->blanks);
    if (form->shape.failed || !form->blanks || !text_reserve(&form->answers, 1024)) {
        return false;
    }
    size_t capacity = 0;
    for (const char *at = form->shape.data; *at;) {
        if (!ARRAY_RESERVE(form->pieces, capacity, form->piece_count + 1)) {
            return false;
        }
        const char *end = strchrnul(at, MARKER);
        struct form_span literal = {(size_t)(at - form->shape.data), (size_t)(end - at)};
        uint64_t blank = blank_count;
        if (*end) {
            end++;
            number_scan_u64(&end, &blank);
            end++;
        }
        form->pieces[form->piece_count++] = (struct form_piece){literal, blank};
        at = end;
    }
    return true;
}

void form_free(struct form *form)
{
    text_free(&form->shape);
    text_free(&form->answers);
    free(form->pieces);
    free(form->blanks);
}

void form_set(struct form *form, size_t blank, const char *text, size_t length)
{
    form->blanks[blank] = (struct form_span){form->answers.length, length};
    text_add_bytes(&form->answers, text, length);
}

void form_set_u64(struct form *form, size_t blank, uint64_t value)
{
    char digits[NUMBER_SIZE] = "null";
    form_set(form, blank, digits, value == VALUE_UNKNOWN ? 4 : number_format_u64(digits, value));
}

void form_set_ratio(struct form *form, size_t blank, uint64_t value, uint64_t divisor)
{
    char digits[NUMBER_SIZE] = "null";
    form_set(form, blank, digits,
             value == VALUE_UNKNOWN ? 4 : number_format_ratio(digits, value, divisor));
}

void form_print(struct form *form, struct text *out)
{
    size_t length = 0;
    for (size_t i = 0; i < form->piece_count; i++) {
        length += form->pieces[i].literal.length + form->blanks[form->pieces[i].blank].length;
    }
    out->failed |= form->answers.failed;
    char *end = text_reserve(out, length);
    if (end) {
        for (size_t i = 0; i < form->piece_count; i++) {
            struct form_span literal = form->pieces[i].literal;
            struct form_span answer = form->blanks[form->pieces[i].blank];
            end = mempcpy(end, form->shape.data + literal.offset, literal.length);
            end = mempcpy(end, form->answers.data + answer.offset, answer.length);
        }
        *end = '\0';
        out->length += length;
    }
    text_truncate(&form->answers, 0);
}
