/* What ran, when and where, and how it ended. */
#include "parts.h"

#include "timem/base/clock.h"
#include "timem/base/wording.h"
#include "timem/model/attachment.h"

#include <inttypes.h>

/* Returns the block, or NULL if there is no value. */
static struct block *add_detail(struct document *document, const char *label, const char *value,
                                bool is_minor)
{
    struct block *detail = value ? document_add(document, BLOCK_DETAIL, label) : NULL;
    if (detail) {
        detail->is_minor = is_minor;
        document_say(document, "%s", value);
    }
    return detail;
}

static void say_if_known(struct document *document, const char *before, const char *value,
                         const char *after)
{
    if (value) {
        document_say(document, "%s%s%s", before, value, after);
    }
}

static void add_start(struct document *document, uint64_t unix_ns, const char *host,
                      const char *folder, bool is_minor)
{
    char date[64];
    struct tm fields;
    bool has_date = unix_ns > 0 && localtime_r(&(time_t){(time_t)(unix_ns / NS_PER_S)}, &fields) &&
                    strftime(date, sizeof date, "%F %T %Z", &fields);
    is_minor |= !has_date;
    add_detail(document, "Started", has_date ? date : NULL, is_minor);
    if (host) {
        add_detail(document, "Host", host, is_minor)->joint = has_date ? " on " : NULL;
    }
    if (folder) {
        struct block *detail = add_detail(document, "Folder", folder, is_minor);
        detail->joint = has_date ? " in " : NULL;
        detail->is_path = true;
    }
}

static void add_identity(struct document *document, const struct job_identity *job)
{
    if (!job->id && !job_identity_is_rank(job)) {
        return;
    }
    add_detail(document, "Job", "", false);
    if (job->id) {
        document_say(document, "%s", job->id);
        say_if_known(document, ".", job->step, "");
        say_if_known(document, " (", job->name, ")");
    }
    if (job->id && job->attempt > 0 && job->attempt != VALUE_UNKNOWN) {
        document_say(document, ", attempt %" PRIu64, job->attempt);
    }
    if (job_identity_is_rank(job)) {
        document_say(document, "%srank %" PRIu64, job->id ? ", " : "", job->rank);
    }
    if (job_identity_is_rank(job) && job->size != VALUE_UNKNOWN) {
        document_say(document, " of %" PRIu64, job->size);
    }
    say_if_known(document, ", under ", job->launcher, "");
}

static void add_signals(struct document *document, const cJSON *signals)
{
    const cJSON *first = cJSON_IsObject(signals) ? signals->child : NULL;
    add_detail(document, "Signals", first ? "" : NULL, false);
    for (const cJSON *item = first; item; item = item->next) {
        document_say(document, "%s%s", item == first ? "" : ", ", item->string);
        if (json_as_real(item) > 1) {
            document_say(document, " (%.0fx)", json_as_real(item));
        }
    }
}

static void add_run(struct document *document, const struct job *job)
{
    const struct run_view *view = &job->view;
    struct text words = {0};
    header_print_command(&words, view->header);
    move_to_block(document, &words);
    add_start(document, job->row.started_unix_ns, json_get_text(view->header, "host"),
              json_get_text(view->header, "cwd"), false);
    add_identity(document, &view->job);
    if (attachment_is_in(view->header)) {
        add_detail(document, "Attached", "", false);
        attachment_print(&words, view->header);
        move_to_block(document, &words);
    }
}

static void add_runs(struct document *document, const struct job *job)
{
    const struct job_row *row = &job->row;
    const struct job_run *first = row->main->runs[0];
    document_say(document, "%s", first->command);
    add_start(document, row->started_unix_ns, job->node_count == 1 ? job->nodes->host : NULL, NULL,
              true);
    add_detail(document, "Ran as", "", false);
    if (job->steps) {
        document_say(document, "%zu steps", row->launches.count);
    } else if (row->missing > 0) {
        document_say(document, "%zu of %" PRIu64 " ranks", row->found, row->size);
    } else {
        document_say(document, "%zu rank%s", row->found, plural(row->found));
    }
    if (row->attempt_count > 1) {
        document_say(document, " in %zu attempts", row->attempt_count);
    }
    if (job->node_count > 0) {
        document_say(document, " on %zu node%s", job->node_count, plural(job->node_count));
    }
    say_if_known(document, ", job ", first->job.id, "");
    say_if_known(document, ", step ", job->steps ? NULL : first->job.step, "");
    say_if_known(document, ", launched by ", first->job.launcher, "");
}

static const char *name_of_step(const struct job_row *row, const struct job_run *run)
{
    for (size_t step = 0; step < row->launches.count; step++) {
        const struct launch *launch = &row->launches.items[step];
        for (size_t i = 0; i < launch->count; i++) {
            if (launch->runs[i] == run) {
                return launch->name;
            }
        }
    }
    return run->path;
}

static void say_failure(struct document *document, const struct job_row *row)
{
    bool has_steps = row->launches.count > 1;
    struct text words = {0};
    if (has_steps) {
        text_printf(&words, "%zu run%s failed", row->failed, plural(row->failed));
    } else {
        text_printf(&words, "%zu of %zu rank%s failed", row->failed, row->found,
                    plural(row->found));
    }
    /* Of several, a finding names the one that matters. */
    if (row->failed == 1) {
        if (has_steps) {
            text_printf(&words, "; %s", name_of_step(row, row->run));
        } else {
            text_add(&words, "; rank ");
            print_rank(&words, row->run);
        }
        text_add(&words, row->ending.signal ? " was " : " ");
        ending_print(&words, &row->ending);
    }
    move_to_block(document, &words);
}

void report_say_outcome(struct document *document, const struct job_row *row)
{
    bool has_steps = row->launches.count > 1;
    const char *noun = has_steps ? "run" : "rank";
    const char *joint = row->outcome == OUTCOME_FAILED ? "; " : "";
    if (row->outcome == OUTCOME_SUCCEEDED) {
        document_say(document, "every %s exited with status 0", has_steps ? "step" : "rank");
    } else if (row->outcome == OUTCOME_FAILED) {
        say_failure(document, row);
    } else if (row->outcome == OUTCOME_UNKNOWN && row->run->facts.needs.is_attached) {
        document_say(document, "not known: timem was attached, and saw only a part of the run");
    } else if (row->outcome == OUTCOME_UNKNOWN) {
        document_say(document, "not known: no exit status was recorded for %zu %s%s", row->unknown,
                     noun, plural(row->unknown));
    }
    if (row->incomplete > 0) {
        document_say(document, "%s%zu %s%s incomplete (still running, or timem was killed)", joint,
                     row->incomplete, noun, plural(row->incomplete));
        joint = "; ";
    }
    if (row->missing > 0) {
        document_say(document, "%sno recording of %" PRIu64 " rank%s", joint, row->missing,
                     plural(row->missing));
    }
    document_say(document, "%s", row->attempt_count > 1 ? " (last attempt)" : "");
}

void report_add_heading(struct document *document, const struct job *job)
{
    const struct run_view *view = &job->view;
    bool is_lone = job_is_lone_run(job);
    document_start_part(document, PART_HEADING);
    document_add(document, BLOCK_TITLE, "Command");
    (is_lone ? add_run : add_runs)(document, job);

    document_add(document, BLOCK_OUTCOME, "Result")->is_amiss =
        job->row.outcome >= OUTCOME_INCOMPLETE;
    if (is_lone) {
        struct text words = {0};
        ending_print(&words, &view->ending);
        move_to_block(document, &words);
    } else {
        report_say_outcome(document, &job->row);
    }
    add_signals(document, json_get(view->summary, "signals"));
    const cJSON *window = json_get(view->summary, "window");
    if (window) {
        add_detail(document, "Window", human_duration(json_get_real(window, "from_ns")).text,
                   false);
        document_say(document, " to %s", human_duration(json_get_real(window, "to_ns")).text);
    }

    add_detail(document, "Name", is_lone && view->job.id ? NULL : view->job.name, true);
    add_detail(document, "User", job->row.run->user, true);
    add_detail(document, "Account", view->job.account, true);
    add_detail(document, "Partition", view->job.partition, true);
    const cJSON *threading = is_lone ? json_get(view->header, "threading") : NULL;
    for (const cJSON *item = threading && cJSON_IsObject(threading) ? threading->child : NULL; item;
         item = item->next) {
        add_detail(document, item->string, cJSON_GetStringValue(item), true);
    }
}
