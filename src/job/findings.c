#include "timem/job/findings.h"

#include "rules/rule.h"
#include "timem/base/array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void finding_free(struct finding *finding)
{
    if (!finding->is_stored) {
        text_free(&finding->text);
        text_free(&finding->remedy);
    }
    cJSON_Delete(finding->evidence);
}

static bool goes_before(const struct finding *finding, const struct finding *other)
{
    return finding->severity != other->severity
               ? finding->severity < other->severity
               : (other->cost_ns > 0 || other->severity == SEVERITY_NOTE) &&
                     finding->cost_ns > other->cost_ns;
}

/* Takes the finding. */
static void insert(struct findings *findings, struct finding *finding)
{
    if (finding->text.failed || finding->remedy.failed ||
        !(finding->evidence || finding->is_stored) ||
        !ARRAY_RESERVE(findings->items, findings->capacity, findings->count + 1)) {
        findings->failed = true;
        finding_free(finding);
        return;
    }
    size_t at = 0;
    while (at < findings->count && !goes_before(finding, &findings->items[at])) {
        at++;
    }
    memmove(findings->items + at + 1, findings->items + at,
            (findings->count++ - at) * sizeof *finding);
    findings->items[at] = *finding;
}

struct finding *findings_find(const struct findings *findings, const char *id)
{
    for (size_t i = 0; i < findings->count; i++) {
        if (strcmp(findings->items[i].id, id) == 0) {
            return &findings->items[i];
        }
    }
    return NULL;
}

static void erase(struct findings *findings, struct finding *finding)
{
    finding_free(finding);
    findings->count--;
    memmove(finding, finding + 1,
            (size_t)(findings->items + findings->count - finding) * sizeof *finding);
}

void findings_drop(struct findings *findings, const char *id)
{
    struct finding *finding = findings_find(findings, id);
    if (finding) {
        erase(findings, finding);
    }
}

static bool is_explained(const struct findings *findings, const struct rule *rule)
{
    for (size_t i = 0; i < ARRAY_LENGTH(rule->unless) && rule->unless[i]; i++) {
        if (findings_find(findings, rule->unless[i])) {
            return true;
        }
    }
    return false;
}

static void try_rule(struct findings *findings, const struct facts *facts, const struct rule *rule)
{
    struct finding *of_ranks = findings_find(findings, rule->id);
    struct finding finding = {
        .id = rule->id, .severity = rule->severity, .evidence = cJSON_CreateObject()};
    bool is_found = rule->check(facts, &finding);
    if (of_ranks && (is_found || rule->subjects != FOR_JOB)) {
        erase(findings, of_ranks);
    }
    if (is_found) {
        insert(findings, &finding);
    } else {
        finding_free(&finding);
    }
}

void findings_add(struct findings *findings, const struct facts *facts)
{
    unsigned subject = facts->change             ? FOR_CHANGE
                       : facts->launch_count > 1 ? FOR_STEPS
                       : facts->ranks            ? FOR_JOB
                       : facts->is_rank          ? FOR_RANK
                                                 : FOR_LONE_RUN;
    size_t count = 0;
    for (; rules[count].id; count++) {
        if (rules[count].subjects & subject) {
            try_rule(findings, facts, &rules[count]);
        }
    }
    /* From the last, so that a finding silences its followers before it is silenced itself. What
     * went wrong in one step explains nothing in another. */
    while (count-- > 0) {
        struct finding *finding = findings_find(findings, rules[count].id);
        if (finding && !finding->launch && is_explained(findings, &rules[count])) {
            erase(findings, finding);
        }
    }
}

/* Puts a copy of `finding` in the list, unless it has one that is as grave. Either way, the one in
 * the list stands for one more rank or launch. */
static void count_in(struct findings *job, struct finding finding)
{
    struct finding *known = findings_find(job, finding.id);
    size_t *count = finding.launch ? &finding.launch_count : &finding.rank_count;
    if (known) {
        size_t *known_count = finding.launch ? &known->launch_count : &known->rank_count;
        *count = ++*known_count;
        if (known->severity <= finding.severity) {
            return;
        }
        erase(job, known);
    }
    if (!finding.is_stored) {
        const char *text = text_string(&finding.text);
        const char *remedy = text_string(&finding.remedy);
        finding.text = finding.remedy = (struct text){0};
        text_add(&finding.text, text);
        text_add(&finding.remedy, remedy);
    }
    finding.evidence = cJSON_Duplicate(finding.evidence, true);
    insert(job, &finding);
}

void findings_add_rank(struct findings *job, const struct findings *own, uint64_t rank,
                       const char *host)
{
    job->failed |= own->failed;
    for (size_t i = 0; i < own->count; i++) {
        struct finding finding = own->items[i];
        finding.rank_count = 1;
        finding.rank = rank;
        finding.host = host;
        count_in(job, finding);
    }
}

static bool is_judged_over_steps(const char *id)
{
    const struct rule *rule = rules;
    while (strcmp(rule->id, id) != 0) {
        rule++;
    }
    return rule->subjects & FOR_STEPS;
}

void findings_add_launch(struct findings *job, const struct findings *own, const char *name)
{
    job->failed |= own->failed || !ARRAY_RESERVE(job->items, job->capacity, own->count);
    for (size_t i = 0; i < own->count; i++) {
        struct finding finding = own->items[i];
        finding.launch = name;
        finding.launch_count = name != NULL;
        if (!name || !is_judged_over_steps(finding.id)) {
            count_in(job, finding);
        }
    }
}

static bool store_text(struct text *text, struct tally *store)
{
    struct tally_entry *entry = text->data ? tally_add(store, text->data, 0) : NULL;
    bool ok = entry || !text->data;
    free(text->data);
    *text = entry ? (struct text){.data = entry->key, .length = entry->key_size} : (struct text){0};
    return ok;
}

void findings_store(struct findings *findings, struct tally *store, bool keeps_evidence)
{
    for (size_t i = 0; i < findings->count; i++) {
        struct finding *finding = &findings->items[i];
        findings->failed |= !store_text(&finding->text, store);
        findings->failed |= !store_text(&finding->remedy, store);
        finding->is_stored = true;
        if (!keeps_evidence) {
            cJSON_Delete(finding->evidence);
            finding->evidence = NULL;
        }
    }
}

void finding_print_sentences(struct text *out, const struct finding *finding)
{
    for (const char *at = text_string(&finding->text); *at; at++) {
        text_add_bytes(out, *at == '\n' ? ". " : at, *at == '\n' ? 2 : 1);
    }
}

const char *severity_name(enum severity severity)
{
    static const char *const names[] = {
        [SEVERITY_ERROR] = "error", [SEVERITY_WARNING] = "warning", [SEVERITY_NOTE] = "note"};
    return names[severity];
}

static cJSON *create_sentences(const struct finding *finding)
{
    struct text joined = {0};
    finding_print_sentences(&joined, finding);
    cJSON *item = json_text(joined.data);
    text_free(&joined);
    return item;
}

cJSON *findings_create_json(const struct findings *findings)
{
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        cJSON *entry = json_append(list, cJSON_CreateObject());
        json_set(entry, "id", json_text(finding->id));
        json_set(entry, "severity", json_text(severity_name(finding->severity)));
        json_set(entry, "text", create_sentences(finding));
        json_set(entry, "evidence", cJSON_Duplicate(finding->evidence, true));
        json_set(entry, "remedy", json_text(finding->remedy.data));
        if (finding->site_note) {
            json_set(entry, "note", json_text(finding->site_note));
        }
        if (finding->rank_count > 0) {
            json_set(entry, "ranks", json_u64(finding->rank_count));
            json_set(entry, "rank", json_u64(finding->rank));
            json_set(entry, "host", json_text(finding->host));
        }
        if (finding->launch) {
            json_set(entry, "launches", json_u64(finding->launch_count));
            json_set(entry, "launch", json_text(finding->launch));
        }
    }
    return list;
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        finding_free(&findings->items[i]);
    }
    free(findings->items);
    *findings = (struct findings){0};
}
