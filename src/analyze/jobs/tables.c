#include "tables.h"

#include "jobs.h"

bool job_tables_add(struct job_tables *tables, const cJSON *summary, const struct sections *own)
{
    tables->sum = tables->sum ? tables->sum : sections_create(NULL, 0);
    if (tables->sum) {
        sections_merge(tables->sum, summary, own);
        tables->rank_count++;
    }
    return tables->sum != NULL;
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

bool job_tables_summarize(struct job_tables *tables, const struct job_runs *job,
                          const struct report_request *request, cJSON *summary)
{
    bool ok = true;
    if (job->duplicate_count > 0 || tables->rank_count != job->count) {
        job_tables_free(tables);
        for (size_t i = 0; ok && i < job->count; i++) {
            ok = add_input(tables, &request->inputs[job->runs[i]->order], &request->window);
        }
    }
    return ok && (!tables->sum || sections_summarize_job(tables->sum, summary));
}

void job_tables_free(struct job_tables *tables)
{
    sections_destroy(tables->sum);
    *tables = (struct job_tables){0};
}
