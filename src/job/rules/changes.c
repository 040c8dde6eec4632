/* Findings against earlier runs of the same name. job/changes.c finds the rise; these say what else
 * changed with it. */
#include "rule.h"

#include "timem/base/date.h"
#include "timem/base/wording.h"
#include "timem/job/changes.h"

#define GROWTH_MIN 1.15     /* of the input, or of the CPU time */
#define EXPLAINED_SHARE 0.3 /* of the added time, that went to one kind of waiting */
#define TEXT_COLUMNS 60

/* Starts a sentence. The first cause also gives the remedy. */
static struct text *add_cause(struct finding *finding, const char *cause, const char *remedy)
{
    if (finding->remedy.length == 0) {
        text_add(&finding->remedy, remedy);
    }
    json_append(cJSON_GetObjectItemCaseSensitive(finding->evidence, "causes"), json_text(cause));
    text_add(&finding->text, "\n");
    return &finding->text;
}

static void print_move(struct text *out, const char *lead, const char *before, const char *after)
{
    text_add(out, lead);
    wording_add_short(out, after, TEXT_COLUMNS);
    if (before) {
        text_add(out, ", not ");
        wording_add_short(out, before, TEXT_COLUMNS);
    }
}

static void print_rise(struct text *out, struct human show(double), double before, double after)
{
    text_printf(out, "from %s to %s", show(before).text, show(after).text);
}

static void say_rise(const struct change *change, struct finding *finding)
{
    const struct past_run *first = change->later.items;
    double before = change->is_of_memory ? change->before.memory_bytes : change->before.wall_ns;
    double after = change->is_of_memory ? change->after.memory_bytes : change->after.wall_ns;
    struct text *out = &finding->text;
    text_printf(out, "Since %s, %zu runs of ", human_date(first->started_unix_ns, "%F %R").text,
                change->after.runs);
    wording_add_short(out, first->has_name ? first->name : first->run->command, TEXT_COLUMNS);
    text_printf(out,
                change->is_of_memory ? " needed %.0f%% more memory: " : " took %.0f%% longer: ",
                100 * (after / before - 1));
    print_rise(out, change->is_of_memory ? human_bytes : human_duration, before, after);
    json_set(finding->evidence, "name", json_text(first->name));
    finding_note(finding, "since_unix_ns", first->started_unix_ns);
    finding_note(finding, "runs", change->after.runs);
    finding_note(finding, change->is_of_memory ? "usual_bytes" : "usual_ns", u64_of_real(before));
    finding_note(finding, change->is_of_memory ? "recent_bytes" : "recent_ns", u64_of_real(after));
    json_set(finding->evidence, "causes", cJSON_CreateArray());
}

static void say_input(const struct usual *before, const struct usual *after,
                      struct finding *finding)
{
    if (before->input_bytes > 0 && after->input_bytes >= GROWTH_MIN * before->input_bytes) {
        struct text *out = add_cause(
            finding, "input", "Scale the request: timem-report advise --input-size SIZE DIR");
        text_add(out, "Its input grew ");
        print_rise(out, human_bytes, before->input_bytes, after->input_bytes);
    }
}

static void say_setting(const struct usual *before, const struct usual *after,
                        struct finding *finding)
{
    if (after->cpu_model) {
        print_move(add_cause(finding, "cpu_model",
                             "Ask for the earlier kind of node, or for more of this one"),
                   "It ran on another CPU: ", before->cpu_model, after->cpu_model);
    } else if (after->host) {
        print_move(
            add_cause(finding, "host", "Try another host; if that helps, tell the cluster's staff"),
            "It ran on another host: ", before->host, after->host);
    }
    if (before->command && after->command) {
        print_move(add_cause(finding, "command",
                             "If the new command is right, request again with timem-report advise"),
                   "Its command changed: ", before->command, after->command);
    }
}

static void say_wait(struct finding *finding, const char *cause, const char *what, double added_ns,
                     double slower_ns, const char *remedy)
{
    if (added_ns >= EXPLAINED_SHARE * slower_ns) {
        text_printf(add_cause(finding, cause, remedy), "It waited %s longer for %s",
                    human_duration(added_ns).text, what);
    }
}

#define COMPARE_REMEDY "See what differs: timem-report compare EARLIER_RUN LATER_RUN"

bool check_slower_than_usual(const struct facts *facts, struct finding *finding)
{
    if (facts->change->is_of_memory) {
        return false;
    }
    const struct usual *before = &facts->change->before;
    const struct usual *after = &facts->change->after;
    double slower_ns = after->wall_ns - before->wall_ns;
    say_rise(facts->change, finding);
    say_input(before, after, finding);
    if (after->granted_cpus > 0 && after->granted_cpus < before->granted_cpus) {
        text_printf(add_cause(finding, "cpus", "Request as many CPUs as before"),
                    "It was granted fewer CPUs: %g, not %g", after->granted_cpus,
                    before->granted_cpus);
    }
    say_wait(finding, "cpu_wait", "a CPU", after->cpu_wait_ns - before->cpu_wait_ns, slower_ns,
             "Check that it has a CPU for each thread, and that nothing else runs on them");
    say_wait(finding, "storage_wait", "storage", after->storage_wait_ns - before->storage_wait_ns,
             slower_ns, "Check whether its files moved, or their file system got busier");
    say_setting(before, after, finding);
    if (before->cpu_ns > 0 && after->cpu_ns >= GROWTH_MIN * before->cpu_ns) {
        struct text *out = add_cause(finding, "work", COMPARE_REMEDY);
        text_add(out, "Its CPU time rose ");
        print_rise(out, human_duration, before->cpu_ns, after->cpu_ns);
    }
    text_add(&finding->remedy, finding->remedy.length ? "" : COMPARE_REMEDY);
    return true;
}

bool check_larger_than_usual(const struct facts *facts, struct finding *finding)
{
    if (!facts->change->is_of_memory) {
        return false;
    }
    say_rise(facts->change, finding);
    say_input(&facts->change->before, &facts->change->after, finding);
    say_setting(&facts->change->before, &facts->change->after, finding);
    text_truncate(&finding->remedy, 0);
    text_printf(&finding->remedy, "Request for these runs: timem-report advise --since %s DIR",
                human_date(facts->change->later.items->started_unix_ns, "%FT%R").text);
    return true;
}
