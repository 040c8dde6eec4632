#include "terms.h"

#include <errno.h>
#include <stdlib.h>

static bool is_same(const struct event_code *a, const struct event_code *b)
{
    return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
           a->config2 == b->config2 && a->user == b->user && a->kernel == b->kernel;
}

int terms_add(struct terms *terms, const struct event_code *code)
{
    for (size_t i = 0; i < terms->count; i++) {
        if (is_same(&terms->each[i].code, code)) {
            return (int)i;
        }
    }
    struct term *grown = realloc(terms->each, (terms->count + 1) * sizeof *grown);
    if (!grown) {
        return -ENOMEM;
    }
    terms->each = grown;
    grown[terms->count] = (struct term){.code = *code};
    int error = direct_open(&grown[terms->count].direct, code, &terms->pmus, terms->pid);
    return error ? error : (int)terms->count++;
}

void terms_truncate(struct terms *terms, size_t count)
{
    while (terms->count > count) {
        direct_close(&terms->each[--terms->count].direct);
    }
}

static bool is_software(const struct event_code *code)
{
    return code->type == PERF_TYPE_SOFTWARE;
}

/* Groups all events of one kind, or none: events that do not fit on the counters together share
 * them better one by one. */
static void make_group(struct terms *terms, struct group *group,
                       bool (*belongs)(const struct event_code *))
{
    struct term *chosen[GROUP_MAX];
    struct event_code codes[GROUP_MAX];
    size_t count = 0;
    for (size_t i = 0; i < terms->count; i++) {
        if (belongs(&terms->each[i].code)) {
            if (count == GROUP_MAX) {
                return;
            }
            chosen[count] = &terms->each[i];
            codes[count++] = terms->each[i].code;
        }
    }
    if (count > 1 && group_open(group, codes, count, terms->pid)) {
        for (size_t i = 0; i < count; i++) {
            direct_close(&chosen[i]->direct);
            chosen[i]->member = &group->members[i];
        }
    }
}

void terms_group(struct terms *terms)
{
    make_group(terms, &terms->software, is_software);
    if (terms->pmus.count == 1) {
        make_group(terms, &terms->hardware, direct_needs_pmu);
    }
}

void terms_read(struct terms *terms)
{
    group_read(&terms->software);
    group_read(&terms->hardware);
    for (size_t i = 0; i < terms->count; i++) {
        struct term *term = &terms->each[i];
        term->total = term->member ? term->member->total : direct_read(&term->direct);
    }
}

void terms_free(struct terms *terms)
{
    group_close(&terms->software);
    group_close(&terms->hardware);
    terms_truncate(terms, 0);
    free(terms->each);
}
