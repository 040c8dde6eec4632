#include "timem/base/procfs.h"

#include "random.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

Test(procfs, stat_takes_any_program_name)
{
    static const char awkward[] = ") (\n R 1\xff";
    uint64_t seed = 5;
    for (int round = 0; round < 5000; round++) {
        char name[16] = {0};
        for (size_t i = random_below(&seed, sizeof name); i-- > 0;) {
            name[i] = awkward[random_below(&seed, sizeof awkward - 1)];
        }
        uint64_t faults = random_next(&seed);
        char text[512];
        snprintf(text, sizeof text,
                 "42 (%s) S 7 42 42 0 -1 64 %" PRIu64
                 " 11 12 13 14 15 16 17 -2 -20 3 0 22 23 24 18446744073709551615 26 27 28 0\n",
                 name, faults);
        struct procfs_stat stat;
        cr_assert(procfs_parse_stat(text, &stat));
        cr_assert_str_eq(stat.name, name);
        cr_assert(stat.state == 'S' && stat.parent == 7 && stat.never_execed);
        cr_assert(stat.minor_faults == faults && stat.children_major_faults == 13);
        cr_assert(stat.user_ticks == 14 && stat.children_system_ticks == 17);
        cr_assert(stat.threads == 3 && stat.start_ticks == 22 && stat.stack_start == 28);
        cr_assert(stat.vm_bytes == 23 && stat.rough_rss_pages == 24);
    }
}

Test(procfs, status_of_a_zombie_has_switches_but_no_memory)
{
    struct procfs_status status;
    cr_assert(procfs_parse_status("Name:\tVmRSS: 9\nState:\tZ (zombie)\nSigIgn:\t0000000000010000\n"
                                  "voluntary_ctxt_switches:\t5\nnonvoluntary_ctxt_switches:\t6\n",
                                  &status));
    cr_assert(status.state == 'Z' && !status.has_memory && status.ignores_sigchld);
    cr_assert(status.voluntary_switches == 5 && status.involuntary_switches == 6);
    cr_assert(!procfs_parse_status("Name:\tcut\nState:\tS (sleeping)\n", &status));
}

Test(procfs, io_keeps_cancelled_writes_apart)
{
    struct procfs_io io;
    cr_assert(procfs_parse_io("rchar: 1\nwchar: 2\nsyscr: 3\nsyscw: 4\nread_bytes: 5\n"
                              "write_bytes: 6\ncancelled_write_bytes: 7\n",
                              &io));
    cr_assert(io.read_chars == 1 && io.written_chars == 2);
    cr_assert(io.read_bytes == 5 && io.written_bytes == 6 && io.cancelled_written_bytes == 7);
}

Test(procfs, reads_this_process)
{
    struct procfs_stat stat;
    cr_assert(procfs_read_stat(getpid(), &stat));
    cr_assert_eq(stat.parent, getppid());
}
