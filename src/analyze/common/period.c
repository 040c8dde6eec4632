#include "timem/analyze/period.h"

#include "timem/base/clock.h"
#include "timem/base/date.h"
#include "timem/base/pool.h"
#include "timem/base/tally.h"
#include "timem/base/wording.h"
#include "timem/model/amount.h"
#include "timem/model/job_identity.h"

#include <stdlib.h>

static bool parse_option(const char *option, const char *text, struct date_span *span)
{
    if (text && !date_parse(text, clock_unix_ns(), span)) {
        log_error("%s takes an age or a date, such as 7d, 12h, 2026-03-01 or '2026-03-01 14:30', "
                  "not '%s'",
                  option, text);
        return false;
    }
    return true;
}

bool period_parse(struct period *period, const char *since, const char *until)
{
    struct date_span first = {0};
    struct date_span last = {0, UINT64_MAX};
    if (!parse_option("--since", since, &first) || !parse_option("--until", until, &last)) {
        return false;
    }
    *period = (struct period){since || until, first.from_ns, last.to_ns};
    if (since && until && period->from_ns >= period->to_ns) {
        log_error("--since %s is not before --until %s", since, until);
        return false;
    }
    return true;
}

struct starts {
    const struct input *inputs;
    struct tally jobs; /* an entry's `sum` is the job's earliest start, or 0 if none is known */
    const struct tally_entry **job_of; /* for each input; NULL if it cannot be read */
    size_t count;
};

static void note_start(void *context, void *header)
{
    struct starts *starts = context;
    struct tally *jobs = &starts->jobs;
    size_t index = starts->count++;
    if (!header) {
        return;
    }
    struct job_identity job = job_identity_decode(header);
    const char *user = json_get_text(header, "user");
    const char *id = job.id ? job.id : job.launch;
    struct text key = {0};
    text_printf(&key, "%zu %s %s", id ? 0 : jobs->count, user ? user : "", id ? id : "");
    struct tally_entry *entry = tally_add(jobs, text_string(&key), 0);
    entry->sum = u64_min(entry->sum - 1, amount_get(header, "started_unix_ns") - 1) + 1;
    text_free(&key);
    cJSON_Delete(header);
    starts->job_of[index] = entry;
}

static void read_header(void *context, size_t index)
{
    pool_leave_for_turn(note_start, input_peek_header(&((struct starts *)context)->inputs[index]));
}

bool period_choose(const struct period *period, struct inputs *inputs)
{
    if (!period->is_given) {
        return true;
    }
    const struct tally_entry **job_of = calloc(inputs->count, sizeof *job_of);
    struct starts starts = {.inputs = inputs->items, .job_of = job_of};
    pool_run(inputs->count, "dating file", read_header, &starts);
    size_t kept = 0;
    size_t undated = 0;
    uint64_t first_ns = UINT64_MAX;
    uint64_t last_ns = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        uint64_t start_ns = job_of[i] ? job_of[i]->sum : 0;
        undated += job_of[i] && start_ns == 0;
        first_ns = start_ns > 0 ? u64_min(first_ns, start_ns) : first_ns;
        last_ns = u64_max(last_ns, start_ns);
        if (!job_of[i] || (start_ns >= u64_max(period->from_ns, 1) && start_ns < period->to_ns)) {
            inputs->items[kept++] = inputs->items[i];
        }
    }
    inputs->count = kept;
    free(job_of);
    tally_free(&starts.jobs);
    if (undated > 0) {
        log_warning("this leaves out %zu recording%s without a date", undated, plural(undated));
    }
    if (kept == 0 && last_ns > 0) {
        log_error("no job started in that time: the first started on %s, and the last on %s",
                  human_date(first_ns, "%F %R").text, human_date(last_ns, "%F %R").text);
    }
    return kept > 0;
}
