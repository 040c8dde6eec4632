#include "../../src/sources/syscalls/decode.h"
#include "../../src/sources/syscalls/filter.h"
#include "rendered_tables.h"
#include "timem/base/number.h"
#include "timem/base/syscall_names.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct call_shape shapes[CALL_NUMBER_LIMIT];

static void describe(void)
{
    calls_describe(shapes);
}

TestSuite(trace, .init = describe);

Test(trace, names_and_numbers_lead_to_each_other)
{
    cr_assert_str_eq(syscall_name(SYS_read), "read");
    cr_assert_str_eq(syscall_label_of(435).text, "clone3");
    cr_assert_str_eq(syscall_label_of(462).text, "mseal");
    cr_assert_null(syscall_name(-1));
    cr_assert_null(syscall_name(LONG_MAX));
    cr_assert_str_eq(syscall_label_of(1000).text, "syscall_1000");
    cr_assert_eq(syscall_number(""), -1);
    cr_assert_eq(syscall_number("syscall_"), -1);
    for (long number = 0; number < 2 * CALL_NUMBER_LIMIT; number++) {
        cr_assert_eq(syscall_number(syscall_label_of(number).text), number);
        cr_assert(number < CALL_NUMBER_LIMIT || !syscall_name(number));
    }
}

Test(trace, families_go_by_name)
{
    static const char *const expected[][2] = {
        {"read", "FS"},           {"openat", "FS"},         {"sendfile", "FS"},
        {"sendto", "Network"},    {"futex", "IPC"},         {"mmap", "Memory"},
        {"execve", "Process"},    {"tgkill", "Signals"},    {"pidfd_send_signal", "Signals"},
        {"nanosleep", "Time"},    {"timer_create", "Time"}, {"sched_yield", "Sched"},
        {"epoll_ctl", "Polling"}, {"io_submit", "AIO"},     {"ioctl", "FS"},
        {"seccomp", "Security"},  {"uname", "Misc"},        {"syslog", "Misc"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(expected); i++) {
        long number = syscall_number(expected[i][0]);
        if (number >= 0) {
            cr_assert_str_eq(family_name(shapes[number].family), expected[i][1], "%s",
                             expected[i][0]);
        }
    }
}

Test(trace, filters_take_names_and_families)
{
    struct filter filter;
    struct text error = {0};
    cr_assert(filter_parse(&filter, "read, network,syscall_1000", shapes, &error));
    cr_assert(filter.numbers[SYS_read] && filter.numbers[SYS_connect] && filter.numbers[1000]);
    cr_assert(!filter.numbers[SYS_write] && !filter.others);
    cr_assert(filter_parse(&filter, "", shapes, &error));
    cr_assert(filter.numbers[SYS_write] && filter.numbers[1000] && filter.others);
    cr_assert(filter_parse(&filter, "none", shapes, &error));
    cr_assert(!filter.numbers[SYS_write] && !filter.others);

    static const char *const bad[] = {"read,wirte", ",", "READ", "syscall_5000", "\033[2J"};
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++) {
        cr_assert_not(filter_parse(&filter, bad[i], shapes, &error), "%s", bad[i]);
    }
    cr_assert(strstr(error.data, "'wirte'") && strstr(error.data, "'\\x1b[2J'"), "%s", error.data);
    text_free(&error);
}

Test(trace, paths_are_joined)
{
    static const char *const cases[][3] = {
        {"/a", "b", "/a/b"},           {"/", "b", "/b"},
        {"/a", ".//b/./c/", "/a/b/c"}, {"/", ".", "/"},
        {"/a", "../.b", "/a/../.b"},   {"", "//x", "/x"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct text path = {0};
        text_add(&path, cases[i][0]);
        decode_join_path(&path, cases[i][1]);
        cr_assert_str_eq(text_string(&path), cases[i][2]);
        text_free(&path);
    }
}

Test(trace, a_string_may_end_where_its_mapping_does)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *area = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *end = area + 2 * page;
    mprotect(end, page, PROT_NONE);
    memset(area, 'x', 2 * page);
    char copy[PATH_MAX];
    cr_assert_eq(inspect_string(getpid(), (uintptr_t)(end - 9), copy, sizeof copy), -EFAULT);
    cr_assert_eq(inspect_string(getpid(), (uintptr_t)(area + 1), copy, sizeof copy), -ENAMETOOLONG);
    end[-1] = '\0';
    cr_assert_eq(inspect_string(getpid(), (uintptr_t)(end - 4), copy, sizeof copy), 0);
    cr_assert_str_eq(copy, "xxx");
    munmap(area, 3 * page);
}

static void assert_section(const char *summary, const char *expected)
{
    struct text out = {0};
    cJSON *parsed = cJSON_Parse(summary);
    cr_assert_not_null(parsed);
    render_tables(&out, parsed, false);
    cr_assert(*expected ? !!strstr(text_string(&out), expected) : out.length == 0, "%s",
              text_string(&out));
    cJSON_Delete(parsed);
    text_free(&out);
}

Test(trace, the_waits_table_shows_shares_of_thread_time)
{
    const char *summary = "{\"waits\":{\"ticks\":11,\"observed_ns\":2e9,"
                          "\"states_ns\":{\"running\":2e9,\"sleeping\":6e9},"
                          "\"syscalls_ns\":{\"futex\":6e9}}}";
    assert_section(summary, "futex  75.0%");
    assert_section(summary, " 3.00\n    running ");
    assert_section("{}", "");
    assert_section("{\"waits\":{\"states_ns\":[1],\"syscalls_ns\":[1]}}", "soon");
}

Test(trace, the_calls_table_keeps_names_off_the_terminal)
{
    assert_section("{\"syscalls\":{\"calls\":1,\"by_name\":{\"\\u001b\":{}}}}", "    \\x1b ");
    assert_section("{\"syscalls\":{\"calls\":1,\"by_name\":[1]}}", "1 traced");
    assert_section("{}", "");
}
