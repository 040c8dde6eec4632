#include "random.h"
#include "rendered_tables.h"

#include "timem/model/amount.h"
#include "timem/tables/tables.h"

#include <criterion/criterion.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MS 1000000U

/* Takes ' for ". */
PRINTF_LIKE(1, 2) static cJSON *parse(const char *format, ...)
{
    char text[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    for (char *quote = text; (quote = strchr(quote, '\''));) {
        *quote = '"';
    }
    cJSON *parsed = cJSON_Parse(text);
    cr_assert_not_null(parsed, "%s", text);
    return parsed;
}

static void fold(struct tables *tables, cJSON *event)
{
    tables_fold(tables, event);
    cJSON_Delete(event);
}

static cJSON *summarize(struct tables *tables, unsigned t_ns)
{
    cJSON *summary = parse("{'totals':{'t_ns':%u}}", t_ns);
    cr_assert(tables_summarize(tables, summary));
    return summary;
}

static void assert_same(cJSON *a, cJSON *b)
{
    char *left = cJSON_Print(a);
    char *right = cJSON_Print(b);
    cr_assert_str_eq(left, right);
    free(left);
    free(right);
    cJSON_Delete(a);
    cJSON_Delete(b);
}

static cJSON *create_event(uint64_t *seed, unsigned tick, bool with_programs)
{
    unsigned t_ns = tick * MS;
    unsigned id = 1 + (unsigned)random_below(seed, 20);
    unsigned amount = (unsigned)random_below(seed, 1000);
    switch (random_below(seed, with_programs ? 8 : 5)) {
    case 0:
        return parse("{'type':'syscall','syscall':'call%u','family':'F','file':'/%u','bytes':%u,"
                     "'latency_ns':%u}",
                     id % 7, id, amount, amount + id);
    case 1:
        return parse("{'type':'thread','pid':1,'tid':%u,'name':'t','threads':1,'cpu_ns':%u}", id,
                     t_ns);
    case 2:
        return parse("{'type':'thread','threads':%u,'cpu_ns':%u}", tick, t_ns);
    case 3:
        return parse("{'type':'blocked','pid':1,'tid':%u,'kind':'pipe','until_ns':%u}", id, t_ns);
    case 4:
        return parse("{'type':'placement','cpus':'0-%u','contended_ns':%u}", id, amount);
    case 5:
        return parse("{'type':'process','action':'%s','pid':%u,'name':'p%u'}",
                     (const char *[]){"start", "exec", "exit"}[amount % 3], id, id % 3);
    case 6:
        return parse("{'type':'program','name':'p%u','t_ns':%u,'cpu_ns':%u,'wall_ns':%u,"
                     "'processes':1}",
                     id % 3, t_ns, amount, amount);
    default:
        return parse("{'type':'command','pid':%u,'started_ns':%u,'t_ns':%u,'cpu_ns':%u,'ended':%s}",
                     id, tick / 20, t_ns, amount, amount % 2 ? "true" : "false");
    }
}

static void fold_ticks(struct tables *tables, unsigned from, unsigned to, bool with_programs)
{
    for (unsigned tick = from; tick <= to; tick++) {
        uint64_t seed = tick * UINT64_C(0x9e3779b97f4a7c15);
        fold(tables, create_event(&seed, tick, with_programs));
        fold(tables,
             parse("{'type':'waits','t_ns':%u,'states':{'running':%u}}", tick * MS, tick % 5));
    }
}

Test(tables, going_on_from_a_stored_summary_gives_the_same_tables)
{
    cJSON *header = parse("{}");
    struct tables *whole = tables_create(header, 0);
    fold_ticks(whole, 1, 400, false);
    for (unsigned stop = 1; stop < 400; stop += 57) {
        struct tables *before = tables_create(header, 0);
        struct tables *after = tables_create(header, 0);
        fold_ticks(before, 1, stop, false);
        cJSON *stored = parse("{'type':'checkpoint'}");
        cr_assert(tables_summarize(before, stored));
        cr_assert(tables_resume(after, stored));
        fold_ticks(after, stop + 1, 400, false);
        assert_same(summarize(after, 400 * MS), summarize(whole, 400 * MS));
        cJSON_Delete(stored);
        tables_destroy(before);
        tables_destroy(after);
    }
    tables_destroy(whole);
    cJSON_Delete(header);
}

Test(tables, summarizing_early_changes_nothing_later)
{
    cJSON *header = parse("{'programs':{},'config':{'commands':true}}");
    struct tables *once = tables_create(header, 0);
    struct tables *often = tables_create(header, 0);
    fold_ticks(once, 1, 1000, true);
    for (unsigned tick = 1; tick <= 1000; tick += 50) {
        fold_ticks(often, tick, tick + 49, true);
        cJSON_Delete(summarize(often, (tick + 49) * MS));
    }
    cJSON *stored = summarize(once, 1000 * MS);
    struct tables *resumed = tables_create(header, 0);
    cr_assert_not(tables_resume(resumed, stored));
    assert_same(stored, summarize(often, 1000 * MS));
    tables_destroy(resumed);
    tables_destroy(once);
    tables_destroy(often);
    cJSON_Delete(header);
}

static void merge(struct tables *sum, unsigned rank, cJSON *summary, enum merge_order order)
{
    cJSON *header = parse("{'job':{'rank':%u}}", rank);
    tables_merge(sum, order == SIDE_BY_SIDE ? header : NULL, summary, order);
    cJSON_Delete(summary);
    cJSON_Delete(header);
}

Test(tables, time_adds_up_over_steps_and_not_over_ranks)
{
    struct tables *job = tables_create(NULL, 0);
    for (unsigned step = 0; step < 2; step++) {
        struct tables *launch = tables_create(NULL, 0);
        for (unsigned rank = 0; rank < 3; rank++) {
            merge(launch, rank,
                  parse("{'quality':{'samples':10,'sampler_peak_rss_bytes':%u},"
                        "'waits':{'observed_ns':%u,'states_ns':{'running':7}},"
                        "'commands':[{'pid':5,'cpu_ns':%u}]}",
                        50 + rank, 100 + rank, 1 + rank),
                  SIDE_BY_SIDE);
        }
        merge(job, 0, summarize(launch, 0), ONE_AFTER_OTHER);
        tables_destroy(launch);
    }
    cJSON *summary = summarize(job, 0);
    cr_expect_eq(amount_get(json_get(summary, "waits"), "observed_ns"), 204);
    cr_expect_eq(amount_get(json_get(json_get(summary, "waits"), "states_ns"), "running"), 42);
    cr_expect_eq(amount_get(json_get(summary, "quality"), "samples"), 60);
    cr_expect_eq(amount_get(json_get(summary, "quality"), "sampler_peak_rss_bytes"), 52);
    /* The same pid in another step is another command. */
    cr_expect_eq(cJSON_GetArraySize(json_get(summary, "commands")), 6);
    cr_expect_eq(amount_get(json_get(summary, "commands")->child, "rank"), 2);
    cJSON_Delete(summary);
    tables_destroy(job);
}

Test(tables, a_merged_file_is_low_by_no_more_than_the_slack)
{
    enum {
        FILES = 300
    };
    uint64_t bytes[FILES] = {0};
    uint64_t all_bytes = 0;
    uint64_t seed = 5;
    struct tables *job = tables_create(NULL, 0);
    for (unsigned rank = 0; rank < 4; rank++) {
        struct tables *run = tables_create(NULL, 0);
        for (unsigned file = 0; file < FILES; file++) {
            unsigned size = (unsigned)random_below(&seed, 1000);
            fold(run,
                 parse("{'type':'syscall','syscall':'read','file':'/%u','bytes':%u}", file, size));
            bytes[file] += size;
            all_bytes += size;
        }
        merge(job, rank, summarize(run, 0), SIDE_BY_SIDE);
        tables_destroy(run);
    }
    cJSON *summary = summarize(job, 0);
    const cJSON *files = json_get(summary, "files");
    uint64_t most_lost = 0;
    for (const cJSON *row = json_get(files, "top")->child; row; row = row->next) {
        uint64_t own = bytes[strtoul(json_get_text(row, "path") + 1, NULL, 10)];
        most_lost = u64_max(most_lost, own - amount_get(row, "read_bytes"));
        all_bytes -= amount_get(row, "read_bytes");
    }
    cr_expect_gt(most_lost, 0);
    cr_expect_leq(most_lost, amount_get(files, "slack_bytes"));
    cr_expect_eq(all_bytes, amount_get(json_get(files, "others"), "read_bytes"));
    cJSON_Delete(summary);
    tables_destroy(job);
}

static char *render(const cJSON *summary, bool all)
{
    struct text out = {0};
    render_tables(&out, summary, all);
    return out.data;
}

Test(tables, a_function_that_a_rank_does_not_list_has_a_lower_bound)
{
    struct tables *job = tables_create(NULL, 0);
    for (unsigned rank = 0; rank < 2; rank++) {
        merge(job, rank,
              parse("{'profile':{'samples':{'count':9},'sampled_ns':100,'functions':["
                    "{'function':'both','self_ns':60,'total_ns':60},"
                    "{'function':'only%u','self_ns':10,'total_ns':100}]}}",
                    rank),
              SIDE_BY_SIDE);
    }
    cJSON *summary = summarize(job, 0);
    char *text = render(summary, false);
    cr_expect(strstr(text, "  60.0%  both") && strstr(text, ">=50.0%  only0"), "%s", text);
    cr_expect(strstr(text, "these shares may be low"), "%s", text);
    free(text);
    cJSON_Delete(summary);
    tables_destroy(job);
}

Test(tables, all_shows_every_row_and_a_brief_report_does_not)
{
    static const char *const events[][2] = {
        {"{'type':'syscall','syscall':'call%u.','latency_ns':%u}", "call%u."},
        {"{'type':'syscall','syscall':'read','file':'/file%u.','bytes':%u}", "/file%u."},
        {"{'type':'thread','name':'thread%u.','threads':1,'tid':%u}", "thread%u."},
        {"{'type':'blocked','name':'waiter','pid':%u,'tid':%u}", "waiter (%u)"},
        {"{'type':'program','name':'program%u.','cpu_ns':%u}", "program%u."},
        {"{'type':'command','name':'command%u.','pid':%u,'cpu_ns':1}", "command%u."},
        {"{'type':'waits','syscalls':{'wait%u.':1},'t_ns':%u}", "wait%u."}};
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    for (size_t kind = 0; kind < ARRAY_LENGTH(events); kind++) {
        struct tables *run = tables_create(NULL, 0);
        for (unsigned i = 1; i <= 20; i++) {
            fold(run, parse(events[kind][0], i, i));
        }
        cJSON *summary = summarize(run, 0);
        for (int all = 0; all <= 1; all++) {
            char *text = render(summary, all);
            unsigned shown = 0;
            for (unsigned i = 1; i <= 20; i++) {
                char name[32];
                snprintf(name, sizeof name, events[kind][1], i);
                shown += strstr(text, name) != NULL;
            }
            cr_expect(all ? shown == 20 : shown > 0 && shown < 20, "%s", text);
            free(text);
        }
        cJSON_Delete(summary);
        tables_destroy(run);
    }
}

Test(tables, a_gpus_memory_adds_up_over_ranks_and_its_energy_over_steps)
{
    for (enum merge_order order = SIDE_BY_SIDE; order <= ONE_AFTER_OTHER; order++) {
        struct tables *job = tables_create(NULL, 0);
        for (unsigned run = 0; run < 2; run++) {
            merge(job, run,
                  parse("{'gpus':[{'uuid':'a','t_ns':10,'totals':{'gpu_memory_bytes':3,"
                        "'gpu_energy_uj':5}}]}"),
                  order);
        }
        cJSON *summary = summarize(job, 0);
        const cJSON *gpu = json_get(summary, "gpus")->child;
        bool are_ranks = order == SIDE_BY_SIDE;
        cr_expect_eq(amount_get(json_get(gpu, "totals"), "gpu_memory_bytes"), are_ranks ? 6 : 3);
        cr_expect_eq(amount_get(json_get(gpu, "totals"), "gpu_energy_uj"), are_ranks ? 5 : 10);
        cr_expect_eq(amount_get(gpu, "t_ns"), are_ranks ? 10 : 20);
        cr_expect_eq(amount_get(gpu, "ranks"), are_ranks ? 2 : 1);
        cJSON_Delete(summary);
        tables_destroy(job);
    }
}
