#include "event_forms.h"

#include "timem/base/number.h"

#include <stdlib.h>
#include <string.h>

#define BLANK_T_NS EVENT_FIELDS_MAX

static void destroy_form(void *form)
{
    form_free(form);
    free(form);
}

static struct form *form_for(struct event_forms *forms, const struct event_type *type)
{
    struct form *form = idmap_get(&forms->by_type, (uintptr_t)type);
    if (form || !(form = calloc(1, sizeof *form))) {
        return form;
    }
    cJSON *shape = cJSON_CreateObject();
    json_set(shape, "type", json_text(type->name));
    json_set(shape, "t_ns", form_blank(BLANK_T_NS));
    for (size_t i = 0; i < type->field_count; i++) {
        json_set(shape, type->fields[i].name, form_blank(i));
    }
    if (!form_create(form, shape, BLANK_T_NS + 1) ||
        !idmap_put(&forms->by_type, (uintptr_t)type, form)) {
        destroy_form(form);
        return NULL;
    }
    return form;
}

static bool needs_no_escapes(const char *text)
{
    while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\') {
        text++;
    }
    return !*text;
}

static void set_text(struct form *form, size_t blank, const char *text, struct text *quoted)
{
    text_truncate(quoted, 0);
    if (text && needs_no_escapes(text)) {
        text_add(quoted, "\"");
        text_add(quoted, text);
        text_add(quoted, "\"");
    } else {
        json_print_text(quoted, text);
    }
    form->answers.failed |= quoted->failed;
    form_set(form, blank, quoted->data, quoted->length);
}

static void set_i64(struct form *form, size_t blank, int64_t value)
{
    char digits[NUMBER_SIZE] = "null";
    form_set(form, blank, digits, value == I64_UNKNOWN ? 4 : number_format_i64(digits, value));
}

void event_forms_print(struct event_forms *forms, const struct event *event, struct text *out)
{
    struct form *form = form_for(forms, event->type);
    if (!form) {
        out->failed = true;
        return;
    }
    form_set_u64(form, BLANK_T_NS, event->t_ns);
    for (size_t i = 0; i < event->type->field_count; i++) {
        const struct event_value *value = &event->values[i];
        enum field_kind kind = event->type->fields[i].kind;
        if (kind == FIELD_U64) {
            form_set_u64(form, i, value->u64);
        } else if (kind == FIELD_I64) {
            set_i64(form, i, value->i64);
        } else if (kind == FIELD_BOOL) {
            const char *word = value->boolean ? "true" : "false";
            form_set(form, i, word, strlen(word));
        } else {
            set_text(form, i, value->text, &forms->quoted);
        }
    }
    form_print(form, out);
}

void event_forms_free(struct event_forms *forms)
{
    idmap_free(&forms->by_type, destroy_form);
    text_free(&forms->quoted);
}
