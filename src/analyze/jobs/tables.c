#include "tables.h"

#include "jobs.h"

#include <string.h>

#define REASONS_MAX (2 * LAYOUT_MAX)

/* Numbers add up, but for peaks; of the reasons under one name, the first stays. */
static void merge_quality(cJSON *merged, const cJSON *quality)
{
    for (const cJSON *item = quality && cJSON_IsObject(quality) ? quality->child : NULL; item;
         item = item->next) {
        const cJSON *before = json_get(merged, item->string);
        uint64_t sum = json_as_u64(before);
        uint64_t value = json_as_u64(item);
        if (!before && cJSON_GetArraySize(merged) >= REASONS_MAX) {
            continue;
        }
        if (cJSON_IsObject(item)) {
            merge_quality(json_object_at(merged, item->string), item);
        } else if (sum != VALUE_UNKNOWN && value != VALUE_UNKNOWN) {
            json_set(merged, item->string,
                     json_u64(strstr(item->string, "peak") ? u64_max(sum, value) : sum + value));
        } else if (!before || cJSON_IsNull(before)) {
            json_set(merged, item->string, cJSON_Duplicate(item, true));
        }
    }
}

bool job_tables_add(struct job_tables *tables, const cJSON *summary, const struct sections *own)
{
    tables->sum = tables->sum ? tables->sum : sections_create(NULL, 0);
    tables->quality = tables->quality ? tables->quality : cJSON_CreateObject();
    if (tables->sum && tables->quality) {
        merge_quality(tables->quality, json_get(summary, "quality"));
        sections_merge(tables->sum, summary, own);
        tables->rank_count++;
    }
    return tables->sum && tables->quality;
}

/* A file that has become unreadable since is logged and left out. */
static bool add_input(struct job_tables *tables, const struct input *input,
                      const struct window *window)
{
    struct reader *reader;
    if (reader_open(input, window, &reader) < 0) {
        return true;
    }
    struct sections *own = sections_create(reader_header(reader), reader_origin_ns(reader));
    struct record record;
    int status = -1;
    while (own && (status = reader_next(reader, &record)) > 0) {
        sections_fold(own, record.event);
    }
    cJSON *summary = status == 0 ? cJSON_Duplicate(reader_summary(reader), true) : NULL;
    bool added = own && (status < 0 || (summary && sections_complete(own, summary) &&
                                        job_tables_add(tables, summary, own)));
    cJSON_Delete(summary);
    sections_destroy(own);
    reader_close(reader);
    return added;
}

bool job_tables_settle(struct job_tables *tables, const struct job_runs *job,
                       const struct report_request *request)
{
    bool ok = true;
    if (job->duplicate_count > 0 || tables->rank_count != job->count) {
        job_tables_free(tables);
        for (size_t i = 0; ok && i < job->count; i++) {
            ok = add_input(tables, &request->inputs[job->runs[i]->order], &request->window);
        }
    }
    return ok;
}

bool job_tables_summarize(struct job_tables *tables, cJSON *summary)
{
    return !tables->sum || sections_summarize_job(tables->sum, summary);
}

void job_tables_free(struct job_tables *tables)
{
    sections_destroy(tables->sum);
    cJSON_Delete(tables->quality);
    *tables = (struct job_tables){0};
}
