#include "timem/job/site.h"

#include "rules/rule.h"
#include "timem/base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FILE_BYTES_MAX (1 << 20)

static const struct threshold_row {
    const char *id;
    const char *name;
    size_t offset;
    enum {
        THRESHOLD_SHARE,
        THRESHOLD_NUMBER
    } kind;
} threshold_rows[] = {
#define THRESHOLD_ROW(id, name, kind, value)                                                       \
    {#id, #name, offsetof(struct thresholds, id##_##name), THRESHOLD_##kind},
#include "timem/job/threshold_table.h"
#undef THRESHOLD_ROW
    {0}};

static const struct thresholds defaults = {
#define THRESHOLD_ROW(id, name, kind, value) .id##_##name = (value),
#include "timem/job/threshold_table.h"
#undef THRESHOLD_ROW
};

static bool is_finding(const char *id)
{
    const struct rule *rule = rules;
    while (rule->id && strcmp(rule->id, id) != 0) {
        rule++;
    }
    return rule->id != NULL;
}

/* Takes one member of a finding's object. If it is wrong, `why` says what it should be. */
static void take_setting(struct site *site, const char *id, const cJSON *item, struct text *why)
{
    cJSON *kept = json_object_at(site->findings, id);
    if (strcmp(item->string, "off") == 0) {
        json_set(kept, "off", cJSON_CreateBool(cJSON_IsTrue(item)));
        text_add(why, cJSON_IsBool(item) ? "" : "must be true or false, without quotes");
        return;
    }
    if (strcmp(item->string, "note") == 0) {
        struct text note = {0};
        text_add_printable(&note, cJSON_IsString(item) ? item->valuestring : "");
        json_set(kept, "note", json_text(note.length > 0 ? note.data : NULL));
        text_add(why, cJSON_IsString(item) ? "" : "must be text in quotes");
        text_free(&note);
        return;
    }
    text_add(why, "is no setting of this finding, which has: off, note");
    for (const struct threshold_row *row = threshold_rows; row->id; row++) {
        if (strcmp(row->id, id) != 0) {
            continue;
        }
        text_printf(why, ", %s", row->name);
        if (strcmp(row->name, item->string) == 0) {
            double value = json_as_real(item);
            bool is_share = row->kind == THRESHOLD_SHARE;
            text_truncate(why, 0);
            if (isfinite(value) && value >= 0 && (value <= 1 || !is_share)) {
                memcpy((char *)&site->thresholds + row->offset, &value, sizeof value);
            } else {
                text_printf(why, "must be a number from 0 %s", is_share ? "to 1" : "up");
            }
            return;
        }
    }
}

static void take_finding(struct site *site, const cJSON *finding, struct text *fault)
{
    const char *id = finding->string;
    if (!is_finding(id) || !cJSON_IsObject(finding)) {
        if (fault->length == 0) {
            text_printf(fault, "findings.%.60s %s", id,
                        is_finding(id) ? "must be an object, such as {\"off\": true}"
                                       : "is no finding: 'man timem-advice' lists them");
        }
        return;
    }
    for (const cJSON *item = finding->child; item; item = item->next) {
        struct text why = {0};
        take_setting(site, id, item, &why);
        if (why.length > 0 && fault->length == 0) {
            text_printf(fault, "findings.%s.%.60s %s", id, item->string, why.data);
        }
        text_free(&why);
    }
}

static void print_syntax_fault(struct text *fault, const char *text, const char *place)
{
    size_t line = 1;
    const char *start = text;
    for (const char *at = text; at < place; at++) {
        line += *at == '\n';
        start = *at == '\n' ? at + 1 : start;
    }
    text_printf(fault, "it stops being JSON near line %zu, column %td", line, place - start + 1);
}

struct site site_parse(const char *text, size_t length, struct text *fault)
{
    struct site site = {.thresholds = defaults};
    const char *end = text;
    cJSON *root = cJSON_ParseWithLengthOpts(text, length, &end, false);
    while (root && end < text + length && (unsigned char)*end <= ' ') {
        end++;
    }
    if (!root || end < text + length) {
        print_syntax_fault(fault, text, end);
        cJSON_Delete(root);
        return site;
    }
    const cJSON *findings = json_get(root, "findings");
    if (!cJSON_IsObject(root) || (root->child && !cJSON_IsObject(findings))) {
        text_add(fault, "it must have the form {\"findings\": {\"ID\": {...}}}");
    } else if (findings) {
        site.findings = cJSON_CreateObject();
        for (const cJSON *finding = findings->child; finding; finding = finding->next) {
            take_finding(&site, finding, fault);
        }
        for (const cJSON *other = root->child; other && fault->length == 0; other = other->next) {
            if (other != findings) {
                text_printf(fault, "%.60s belongs inside the one \"findings\"", other->string);
            }
        }
    }
    cJSON_Delete(root);
    return site;
}

/* Gives an errno value. With O_NONBLOCK, a FIFO in the file's place cannot hold up a job's end. */
static int read_file(const char *path, struct text *out)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        return errno;
    }
    char piece[BUFSIZ];
    ssize_t size = 0;
    while (out->length <= FILE_BYTES_MAX && !out->failed &&
           (size = read(fd, piece, sizeof piece)) > 0) {
        text_add_bytes(out, piece, (size_t)size);
    }
    int error = size < 0 ? errno : out->failed ? ENOMEM : size > 0 ? EFBIG : 0;
    fd_close(&fd);
    return error;
}

static struct site own_site;

static void load(void)
{
    const char *named = getenv("TIMEM_SITE");
    const char *path = named && *named ? named : SYSCONFDIR "/timem/site.json";
    struct text content = {0};
    struct text fault = {0};
    int error = read_file(path, &content);
    own_site.thresholds = defaults;
    if (!error && content.length > 0) {
        own_site = site_parse(content.data, content.length, &fault);
    } else if (error && (path == named || access(path, F_OK) == 0)) {
        text_add(&fault, strerror(error));
    }
    if (fault.length > 0) {
        log_warning("%s: %s; %s", path, fault.data,
                    own_site.findings ? "that setting is ignored"
                                      : "the site's settings are ignored");
    }
    text_free(&content);
    text_free(&fault);
}

const struct site *site_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return &own_site;
}

void site_apply(struct findings *findings)
{
    for (size_t i = findings->count; i > 0; i--) {
        struct finding *finding = &findings->items[i - 1];
        const cJSON *settings = json_get(site_get()->findings, finding->id);
        finding->site_note = json_get_text(settings, "note");
        if (cJSON_IsTrue(json_get(settings, "off"))) {
            findings_drop(findings, finding->id);
        }
    }
}
