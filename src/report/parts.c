#include "parts.h"

#include <inttypes.h>

void print_rank(struct text *out, const struct job_run *run)
{
    text_printf(out, "%" PRIu64 "%s%s", run->job.rank, run->host ? " on " : "",
                run->host ? run->host : "");
}

void print_outcome(struct text *out, const struct job_row *row)
{
    if (row->outcome == OUTCOME_INCOMPLETE) {
        text_add(out, "incomplete");
    } else {
        ending_print_brief(out, &row->ending);
    }
}

double level_peak_ns(const struct run_view *view, const struct column *column)
{
    return json_get_real(json_get(json_get(view->summary, "peaks"), column->name), "t_ns");
}

double level_mean(const struct run_view *view, const struct column *column)
{
    return json_get_real(json_get(view->summary, "means"), column->name);
}

void move_to_cell(struct table *table, struct text *text)
{
    table_cell(table, "%s", text_string(text));
    table->failed |= text->failed;
    text_free(text);
}

void move_to_block(struct document *document, struct text *text)
{
    document_say(document, "%s", text_string(text));
    document->failed |= text->failed;
    text_free(text);
}
