#include "../../src/sources/programs/process_table.h"
#include "random.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/command_brief.h"

#include <criterion/criterion.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>

#define COMMAND 100
#define MS NS_PER_MS

static struct accounts accounts;
static struct commands commands;
static struct process_table *table;
static struct text announced; /* "exec 101 samtools sort; " for each start and exec */
static bool is_listening = true;

static uint64_t identify(pid_t pid, const char *name)
{
    (void)name;
    return (uint64_t)pid;
}

static void note_event(void *context, const struct event *event)
{
    (void)context;
    const struct event_value *values = event->values;
    if (is_listening && event->type == &process_step_event && strcmp(values[0].text, "exit") != 0) {
        text_printf(&announced, "%s %d %s%s; ", values[0].text, (int)values[1].u64, values[6].text,
                    values[7].text ? "" : " (missed)");
    }
}

static bool may_be_file(void *context, const char *word)
{
    (void)context;
    return strcmp(word, "sort") == 0 || strcmp(word, "data") == 0;
}

/* From words parted by blanks. */
static struct arguments *arguments_of(const char *program, const char *line)
{
    char words[512];
    size_t size = (size_t)snprintf(words, sizeof words - 1, "%s", line) + 1;
    for (size_t i = 0; i <= size; i++) {
        words[i] = (char)(i == size || words[i] == ' ' ? 0 : words[i]);
    }
    struct arguments *arguments = arguments_create(words, size, true);
    snprintf(arguments->name, sizeof arguments->name, "%s", program);
    step_name_choose(&(struct invocation){program, words, size, may_be_file, NULL},
                     arguments->step);
    return arguments;
}

static struct argument_read request(void)
{
    struct argument_read pending;
    cr_assert_eq(process_table_request_reads(table, &pending, 1), 1);
    return pending;
}

static void offer(struct argument_read pending, uint64_t t_ns, const char *name, const char *line)
{
    pending.arguments = arguments_of(name, line);
    pending.t_ns = t_ns;
    process_table_offer_read(table, &pending);
}

static void run(uint64_t t_ns, pid_t pid, const char *name, const char *line)
{
    process_table_fork(table, t_ns, pid, COMMAND);
    process_table_exec(table, t_ns, pid, name);
    offer(request(), t_ns, name, line);
    process_table_accept_reads(table);
}

static void exit_process(uint64_t t_ns, pid_t pid, uint64_t cpu_ns)
{
    process_table_thread_exit(table, t_ns, pid);
    process_table_thread_clock(table, t_ns, pid, cpu_ns, 1);
}

static void begin(void)
{
    commands.send = note_event;
    table = process_table_create(
        &(struct process_table_setup){1, COMMAND, 1, identify, note_event, NULL, &commands},
        &accounts);
    process_table_exec(table, 1, COMMAND, "make");
    offer(request(), 2, "make", "make all");
    process_table_accept_reads(table);
    process_table_fork(table, 3, 101, COMMAND);
    text_truncate(&announced, 0);
}

static void clean_up(void)
{
    process_table_destroy(table);
    commands_free(&commands);
    accounts_free(&accounts);
    text_free(&announced);
}

TestSuite(commands, .init = begin, .fini = clean_up);

Test(commands, steps_are_named_as_a_user_would)
{
    static const char *const cases[][3] = {
        {"samtools", "/usr/bin/samtools sort -o a.bam a.sam", "samtools sort"},
        {"samtools", "samtools --version", "samtools"},
        {"gmx", "gmx pdb2gmx -f a.pdb", "gmx pdb2gmx"},
        {"tool", "./tool align a.fq", "tool align"},
        {"tool", "./tool data", "tool"},
        {"tool", "./tool chr1", "tool"},
        {"tool", "./tool a.txt", "tool"},
        {"echo", "echo hello", "echo"},
        {"env", "env python3 count.py", "env"},
        {"python3", "python3 -u -W ignore bin/count.py liver", "python3 count.py"},
        {"python3.11", "python3.11 -um json.tool a.json", "python3.11 -m json.tool"},
        {"python", "python -m pip install x", "python -m pip install"},
        {"python3", "python3 -c print(1)", "python3 -c"},
        {"python3", "python3 - a", "python3"},
        {"python3", "python3 -m", "python3 -m"},
        {"python3", "python3 w/.snakemake/scripts/tmpab12cd_4.count.py", "python3 count.py"},
        {"count.py", "/usr/bin/python3 -u ./count.py a.txt", "count.py"},
        {"count.py", "/usr/bin/env python3 ./count.py a.txt", "count.py"},
        {"conda", "/opt/bin/python /opt/bin/conda install x", "conda install"},
        {"a_very_long_pro", "./a_very_long_program_name", "a_very_long_program_name"},
        {"java", "java -Xmx4g -jar /opt/picard.jar SortSam I=a", "java -jar picard.jar SortSam"},
        {"java", "java -ea -cp lib org.Main in", "java org.Main"},
        {"sh", "/bin/sh -c date", "sh -c"},
        {"bash", "bash -euo pipefail -c date", "bash -c"},
        {"bash", "bash -lc date", "bash -c"},
        {"bash", "bash -x jobs/step.sh 4", "bash step.sh"},
        {"bash", "-bash", "bash"},
        {"sha1sum", "sha1sum a.txt", "sha1sum"},
        {"perl", "perl -lane print a.txt", "perl -e"},
        {"R", "/usr/lib/R/bin/exec/R --no-echo --file=plots/a.R --args x", "R a.R"},
        {"node", "node --max-old-space-size=9 app.js", "node app.js"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct arguments *arguments = arguments_of(cases[i][0], cases[i][1]);
        cr_expect_str_eq(arguments->step, cases[i][2]);
        arguments_drop(&arguments);
    }
}

Test(commands, a_long_command_keeps_what_tells_it_from_others)
{
    static const char *const cases[][2] = {
        {"/bin/gzip -9 in/a.txt", "gzip -9 in/a.txt"},
        {"gzip -9 /a/long/way/down/in/a/tree/a.txt", "gzip -9 a.txt"},
        {"bwa mem -t 8 --and-an-option --or-two ref.fa a.fq", "bwa mem ... ref.fa a.fq"},
        {"/lib/cc1 -MF .deps/a_long_name.Tpo -MT a_long_name.o src/a.c -dumpbase a.c -o /tmp/x.s",
         "cc1 ... a.c"},
        {"cc1 -quiet -imultiarch x86 a.c -dumpbase a.c", "cc1 ... a.c"},
        {"python3 check.py --a-long-option a.c b.txt", "python3 check.py ... a.c"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct arguments *arguments = arguments_of("", cases[i][0]);
        cJSON *row = cJSON_CreateObject();
        json_set(row, "arguments", event_create_words(arguments->words, arguments->size));
        text_truncate(&announced, 0);
        command_add_brief(&announced, row, 30);
        cr_expect_str_eq(announced.data, cases[i][1]);
        cJSON_Delete(row);
        arguments_drop(&arguments);
    }
}

Test(commands, a_reading_counts_if_it_was_done_before_the_exit)
{
    process_table_exec(table, 10, 101, "git");
    offer(request(), 11, "git", "git gc");
    exit_process(12, 101, 5);
    cr_assert_str_eq(announced.data, "exec 101 git gc; ");
    cr_assert_eq(accounts_get(&accounts, "git gc")->cpu_ns, 5);
}

Test(commands, the_next_programs_arguments_are_not_taken)
{
    process_table_exec(table, 10, 101, "sh");
    offer(request(), 13, "sh", "sh second.sh");
    process_table_exec(table, 12, 101, "sh");
    process_table_accept_reads(table);
    cr_assert_str_eq(announced.data, "exec 101 sh (missed); ");
    cr_assert_eq(process_table_missed_arguments(table), 1);
}

Test(commands, nor_are_those_of_a_pid_that_was_used_again)
{
    process_table_exec(table, 10, 101, "git");
    struct argument_read stale = request();
    exit_process(11, 101, 5);
    process_table_fork(table, 12, 101, COMMAND);
    process_table_exec(table, 13, 101, "git");
    offer(stale, 14, "git", "git gc");
    process_table_accept_reads(table);
    cr_assert_str_eq(announced.data, "exec 101 git (missed); start 101 make; ");
}

Test(commands, nor_any_where_records_may_be_missing)
{
    process_table_exec(table, 10, 101, "git");
    offer(request(), 11, "git", "git gc");
    process_table_doubt_reads(table);
    process_table_exec(table, 12, 101, "git");
    offer(request(), 13, "cargo", "cargo build");
    process_table_accept_reads(table);
    cr_assert_str_eq(announced.data, "exec 101 git (missed); exec 101 git (missed); ");
}

Test(commands, nor_a_sampled_parents_once_it_has_started_another_program)
{
    process_table_observe(
        table,
        &(struct sampled_process){.view = {.pid = 102, .name = "sh", .alive = true, .vm_bytes = 1},
                                  .t_ns = 200 * MS});
    offer(request(), 201 * MS, "sh", "sh first.sh");
    process_table_accept_reads(table);
    process_table_exec(table, 202 * MS, 102, "sh");
    process_table_fork(table, 203 * MS, 103, 102);
    offer(request(), 204 * MS, "sh", "sh second.sh");
    process_table_accept_reads(table);
    cr_assert_str_eq(announced.data, "start 102 sh first.sh; start 103 sh second.sh; ");
}

Test(commands, a_process_that_renamed_itself_keeps_its_arguments)
{
    process_table_exec(table, 10, 101, "perl");
    struct argument_read pending = request();
    pending.arguments = arguments_of("perl", "perl a.pl");
    strcpy(pending.arguments->name, "worker");
    process_table_offer_read(table, &pending);
    process_table_rename(table, 101, "worker");
    process_table_accept_reads(table);
    cr_assert_str_eq(announced.data, "exec 101 perl a.pl; ");
}

Test(commands, a_read_that_hangs_delays_the_booking_and_loses_nothing)
{
    process_table_exec(table, 10, 101, "git");
    struct sampled_process sampled = {
        .view = {.pid = 101, .name = "git", .alive = true, .rss_bytes = 9, .own.user_ns = 7}};
    for (sampled.t_ns = 100 * MS; sampled.t_ns < 2500 * MS; sampled.t_ns += 100 * MS) {
        process_table_observe(table, &sampled);
        process_table_end_sample(table, sampled.t_ns);
    }
    cr_assert_str_eq(announced.data, "exec 101 git (missed); ");
    cr_assert_eq(accounts_get(&accounts, "git")->cpu_ns, 7);
    cr_assert_eq(accounts_get(&accounts, "git")->peak_rss_bytes, 9);
}

Test(commands, wall_time_counts_runs_that_overlap_once)
{
    run(10, 102, "git", "git gc");
    run(15, 103, "git", "git gc");
    exit_process(20, 102, 1);
    exit_process(30, 103, 1);
    run(100, 104, "git", "git gc");
    exit_process(103, 104, 1);
    cr_assert_eq(accounts_get(&accounts, "git gc")->wall_ns, 23);
}

static size_t heap_bytes(void)
{
#if __GLIBC_PREREQ(2, 33)
    return mallinfo2().uordblks + mallinfo2().hblkhd;
#else
    return (size_t)mallinfo().uordblks + (size_t)mallinfo().hblkhd;
#endif
}

/* Each has arguments of its own, and a script that would be a step of its own. */
Test(commands, a_million_commands_fit_in_bounded_memory, .timeout = 240)
{
    enum {
        COUNT = 1000000,
        SLOWEST = 765432
    };
    uint64_t seed = 16;
    uint64_t cpu_ns = 0;
    size_t early_bytes = 0;
    is_listening = false;
    for (int i = 0; i < COUNT; i++) {
        char name[PROGRAM_NAME_SIZE];
        char line[64];
        snprintf(name, sizeof name, "python%d", i % 100);
        snprintf(line, sizeof line, "%s job%d.py", name, i);
        uint64_t used_ns = i == SLOWEST ? 2000 : 1 + random_below(&seed, 1000);
        run(10 + (uint64_t)i, 1000 + i, name, line);
        exit_process(11 + (uint64_t)i, 1000 + i, used_ns);
        cpu_ns += used_ns;
        early_bytes = i == COUNT / 20 ? heap_bytes() : early_bytes;
    }
    cr_assert_leq(heap_bytes(), early_bytes + (size_t)256 * 1024);
    cr_assert_leq(heap_bytes(), (size_t)8 << 20);
    cr_assert_leq(process_table_size(table), PROCESS_TABLE_ENDED_MAX + 2);
    for (size_t i = 0; i < accounts.by_name.count; i++) {
        cpu_ns -= ((const struct account *)accounts.by_name.entries[i]->data)->cpu_ns;
    }
    cr_assert_eq(cpu_ns, 0);
    const cJSON *words =
        ((struct command_row *)commands.costliest.commands.entries[0].row)->arguments;
    cr_assert_str_eq(words->child->next->valuestring, "job765432.py");
}
