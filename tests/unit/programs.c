#include "../../src/sources/programs/process_table.h"
#include "random.h"

#include "rendered_tables.h"
#include "timem/base/clock.h"
#include "timem/base/number.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#define COMMAND 100
#define CPUS 4
#define S NS_PER_S

static struct accounts accounts;
static struct process_table *table;
static uint64_t exec_id;
static uint64_t exit_events;
static uint64_t last_exit_cpu_ns;

static uint64_t identify(pid_t pid, const char *name)
{
    (void)pid, (void)name;
    return exec_id;
}

static void note_event(void *context, const struct event *event)
{
    (void)context;
    if (strcmp(event->values[0].text, "exit") == 0) {
        exit_events++;
        last_exit_cpu_ns = event->values[4].u64;
    }
}

static void begin(bool traced)
{
    struct process_table_setup setup = {traced ? CPUS : 0, COMMAND, 1,   identify,
                                        note_event,        NULL,    NULL};
    table = process_table_create(&setup, &accounts);
    cr_assert_not_null(table);
    if (traced) {
        process_table_exec(table, 1, COMMAND, "sh");
    }
}

static void clean_up(void)
{
    process_table_destroy(table);
    accounts_free(&accounts);
}

TestSuite(programs, .fini = clean_up);

static struct account *account(const char *name)
{
    return accounts_get(&accounts, name);
}

static void exit_thread(uint64_t t_ns, pid_t pid, uint64_t cpu_ns)
{
    process_table_thread_exit(table, t_ns, pid);
    process_table_thread_clock(table, t_ns, pid, 0, CPUS - 1);
    process_table_thread_clock(table, t_ns, pid, cpu_ns, 1);
}

static struct process_view view_of(pid_t pid, const char *name, uint64_t cpu_ns)
{
    struct process_view view = {.pid = pid,
                                .parent_pid = COMMAND,
                                .alive = true,
                                .knows_io = true,
                                .rss_bytes = 1000,
                                .vm_bytes = 2000,
                                .own.user_ns = cpu_ns};
    snprintf(view.name, sizeof view.name, "%s", name);
    return view;
}

static void sample(uint64_t t_ns, struct process_view view)
{
    process_table_observe(table, &(struct sampled_process){.view = view, .t_ns = t_ns});
    process_table_end_sample(table, t_ns);
}

Test(programs, a_million_processes_add_up_in_bounded_memory)
{
    enum {
        AT_ONCE = 50,
        NAMES = 7
    };
    static const char *const names[NAMES] = {"sh", "a", "b", "c", "d", "e", "f"};
    struct {
        pid_t pid;
        size_t name;
    } running[AT_ONCE] = {{0}};
    uint64_t runs[NAMES] = {1};
    uint64_t cpu_ns[NAMES] = {0};
    uint64_t seed = 6;
    uint64_t exits = 0;
    begin(true);
    for (uint64_t t = 2; exits < 1000000; t++) {
        size_t slot = random_below(&seed, AT_ONCE);
        pid_t pid = running[slot].pid;
        if (pid == 0) {
            pid = running[slot].pid = (pid_t)(1000 + slot + AT_ONCE * random_below(&seed, 600));
            size_t name = running[slot].name = random_below(&seed, NAMES);
            process_table_fork(table, t, pid, COMMAND);
            if (name > 0) {
                process_table_exec(table, t, pid, names[name]);
            }
            runs[name]++;
            continue;
        }
        uint64_t used = random_below(&seed, 1000);
        process_table_thread_start(table, pid);
        process_table_thread_clock(table, t, pid, used, CPUS);
        process_table_thread_exit(table, t, pid);
        exit_thread(t, pid, 5);
        cr_assert(last_exit_cpu_ns == used + 5);
        cpu_ns[running[slot].name] += used + 5;
        running[slot].pid = 0;
        exits++;
    }
    cr_expect_leq(process_table_size(table), PROCESS_TABLE_ENDED_MAX + AT_ONCE + 1);
    process_table_finish(table, 10 * S);
    cr_expect_eq(exit_events, exits);
    cr_expect_eq(process_table_missing_clocks(table), 0);
    for (size_t name = 0; name < NAMES; name++) {
        cr_expect_eq(account(names[name])->runs, runs[name]);
        cr_expect_eq(account(names[name])->cpu_ns, cpu_ns[name]);
    }
}

Test(programs, names_past_the_limit_go_to_the_remainder)
{
    begin(true);
    for (pid_t pid = 1000; pid < 1000 + PROGRAMS_MAX + 9; pid++) {
        char name[PROGRAM_NAME_SIZE];
        snprintf(name, sizeof name, "p%d", (int)pid);
        process_table_fork(table, 2, pid, COMMAND);
        process_table_exec(table, 2, pid, name);
        exit_thread(2, pid, 1);
    }
    cr_expect_eq(accounts.by_name.count, PROGRAMS_MAX);
    cr_expect_eq(accounts.other.runs, 10);
}

Test(programs, an_exec_divides_the_time_at_the_last_sample)
{
    begin(true);
    sample(1 * S, view_of(COMMAND, "sh", 700));
    process_table_exec(table, 2 * S + 1, COMMAND, "next");
    sample(2 * S, view_of(COMMAND, "sh", 800)); /* it overlaps the exec, and is ignored */
    exit_thread(3 * S, COMMAND, 1000);
    cr_expect_eq(account("sh")->cpu_ns, 700);
    cr_expect_eq(account("next")->cpu_ns, 300);
    cr_expect_eq(account("next")->peak_rss_bytes, VALUE_UNKNOWN);
    cr_expect_eq(last_exit_cpu_ns, 1000);
}

Test(programs, a_sample_of_a_dying_process_is_not_another_run)
{
    begin(true);
    exit_thread(1 * S, COMMAND, 500);
    sample(1 * S + NS_PER_MS, view_of(COMMAND, "sh", 505));
    struct process_view without_memory = view_of(COMMAND, "sh", 510);
    without_memory.vm_bytes = 0;
    sample(2 * S, without_memory);
    process_table_finish(table, 10 * S);
    cr_expect_eq(account("sh")->runs, 1);
    cr_expect_eq(account("sh")->cpu_ns, 500);
}

Test(programs, samples_take_over_where_the_records_stop)
{
    begin(true);
    process_table_exec(table, 1 * S, COMMAND, "setuid");
    exit_thread(1 * S, COMMAND, 500);
    sample(2 * S, view_of(COMMAND, "setuid", 900));
    process_table_finish(table, 3 * S);
    cr_expect_eq(account("setuid")->runs, 1);
    cr_expect_eq(account("setuid")->cpu_ns, 900);
}

static bool only_the_command_exists(pid_t pid)
{
    return pid == COMMAND;
}

Test(programs, lost_records_are_counted_and_leave_nothing_behind)
{
    begin(true);
    process_table_fork(table, 2, 200, COMMAND);
    process_table_fork(table, 2, 201, COMMAND);
    process_table_thread_exit(table, 3, 201);
    process_table_sweep(table, 4, only_the_command_exists);
    cr_expect_eq(exit_events, 0, "its records may yet come");
    process_table_sweep(table, 5, only_the_command_exists);
    cr_expect_eq(exit_events, 1);
    process_table_finish(table, 10 * S);
    cr_expect_eq(exit_events, 2);
    cr_expect_eq(last_exit_cpu_ns, VALUE_UNKNOWN);
    cr_expect_eq(process_table_missing_clocks(table), CPUS);
}

Test(programs, samples_tell_a_rename_from_an_exec_and_a_reused_pid)
{
    begin(false);
    exec_id = 1;
    sample(1 * S, view_of(200, "a", 10));
    sample(2 * S, view_of(200, "renamed", 20));
    exec_id = 2;
    sample(3 * S, view_of(200, "b", 50));
    struct process_view reused = view_of(200, "b", 5);
    reused.start_ns = 4 * S;
    sample(5 * S, reused);
    process_table_finish(table, 10 * S);
    cr_expect_eq(accounts.by_name.count, 2);
    cr_expect_eq(account("a")->cpu_ns, 20);
    cr_expect_eq(account("b")->cpu_ns, 35);
    cr_expect_eq(account("b")->runs, 2);
    cr_expect_eq(exit_events, 1);
}

Test(programs, a_view_from_before_an_exec_is_not_the_next_programs)
{
    begin(true);
    process_table_rename(table, COMMAND, "worker");
    struct process_view stale = view_of(COMMAND, "worker", 0);
    stale.rss_bytes = stale.peak_rss_bytes = 9000;
    sample(S, stale);
    process_table_exec(table, 2 * S, COMMAND, "small");
    sample(3 * S, stale);
    struct process_view fresh = view_of(COMMAND, "small", 0);
    fresh.peak_rss_bytes = stale.peak_rss_bytes;
    sample(4 * S, fresh);
    cr_expect_eq(account("sh")->peak_rss_bytes, 9000);
    cr_expect_eq(account("small")->peak_rss_bytes, 1000);
}

Test(programs, io_that_was_readable_only_during_the_exec_is_unknown)
{
    begin(true);
    struct process_view view = view_of(COMMAND, "sh", 0);
    sample(S, view);
    view.knows_io = false;
    sample(2 * S, view);
    process_table_finish(table, 3 * S);
    cr_assert_eq(account("sh")->io[IO_WRITTEN_CHARS], VALUE_UNKNOWN);
}

Test(programs, a_childs_io_is_never_booked_to_its_parent)
{
    /* The child's 1,000,000 bytes show a sample before its reaping does, with it, or after it. */
    for (uint64_t shows_at = 3; shows_at <= 5; shows_at++) {
        begin(true);
        for (uint64_t i = 1; i <= 8; i++) {
            struct process_view view = view_of(COMMAND, "sh", 0);
            view.own.written_chars = i + (i >= shows_at ? 1000000 : 0);
            view.children.minor_faults = i >= 4;
            sample(i * S, view);
        }
        process_table_finish(table, 10 * S);
        cr_expect_eq(account("sh")->io[IO_WRITTEN_CHARS], 4);
        clean_up();
        table = NULL;
    }
}

Test(programs, the_table_takes_any_summary)
{
    cJSON *summary = cJSON_Parse(
        "{\"programs\": [{\"name\": \"\\u001b[2J\", \"runs\": 1e300, \"cpu_ns\": \"x\"}, 7, {}],"
        "\"programs_remainder\": [], \"programs_quality\": {\"lost_records\": 3}}");
    struct text out = {0};
    render_tables(&out, summary, false);
    cr_expect_not_null(strstr(text_string(&out), "\\x1b[2J"), "%s", text_string(&out));
    cr_expect_not_null(strstr(text_string(&out), "3 of the kernel's records were lost"));
    cr_expect_null(strstr(text_string(&out), "nan"));
    text_free(&out);
    cJSON_Delete(summary);
}
