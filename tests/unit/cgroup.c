#include "../../src/sources/cgroup/cgroup_files.h"

#include "timem/base/fd.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define V1_UNLIMITED "9223372036854771712\n"

/* Each test has a process, and so a tree, of its own. */
static char root[] = "/tmp/timem-cgroup-XXXXXX";
static struct cgroup cgroup;
static int file = -1;

static void set_up(void)
{
    cr_assert(mkdtemp(root));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

static void tear_down(void)
{
    fd_close(&file);
    cgroup_free(&cgroup);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TestSuite(cgroup, .init = set_up, .fini = tear_down);

static void put(const char *folder, const char *name, const char *content)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s/%s", root, folder, name);
    cr_assert_eq(fd_make_parents(path), 0);
    FILE *out = fopen(path, "we");
    cr_assert(out && fputs(content, out) >= 0 && fclose(out) == 0);
}

static void find(const char *controller)
{
    cgroup_free(&cgroup);
    cgroup_find(&cgroup, root, 0, controller);
}

static int reopen(enum cgroup_file which)
{
    fd_close(&file);
    file = cgroup_open(&cgroup, which);
    return file;
}

Test(cgroup, v2_takes_the_tightest_limits_of_a_slurm_step)
{
    const char *job = "/sys/fs/cgroup/job_7";
    const char *step = "/sys/fs/cgroup/job_7/step_0";
    const char *task = "/sys/fs/cgroup/job_7/step_0/task_1";
    put("/proc/self", "cgroup", "0::/job_7/step_0/task_1\n");
    put(task, "cgroup.procs", "");
    put(task, "memory.max", "max\n");
    put(task, "memory.events", "low 0\nhigh 0\nmax 9\noom 4\noom_kill 3\noom_group_kill 1\n");
    put(task, "cpu.max", "max 100000\n");
    put(step, "memory.max", "2000\n");
    put(step, "cpu.max", "25000 50000\n");
    put(step, "cpu.stat", "usage_usec 5\nnr_periods 10\nnr_throttled 4\nthrottled_usec 77\n");
    put(job, "memory.max", "1000\n");
    put(job, "memory.current", "900\n");
    put(job, "memory.stat", "anon 1\nfile 302\nshmem_thp 7\nshmem 300\n");
    put(job, "cpu.max", "200000 100000\n");

    find("memory");
    cr_assert_eq(cgroup.version, 2);
    cr_assert_eq(cgroup_read_oom_kills(reopen(CGROUP_OOM_EVENTS)), 3);
    cr_assert_eq(cgroup_move_to_memory_limit(&cgroup), 1000);
    cr_assert_str_eq(cgroup_path(&cgroup), "/job_7");
    cr_assert_eq(cgroup_read_memory_bytes(reopen(CGROUP_MEMORY_USAGE)), 900);
    struct cgroup_memory_parts parts = cgroup_read_memory_parts(reopen(CGROUP_MEMORY_STAT));
    cr_assert(parts.anon_bytes == 1 && parts.tmpfs_bytes == 300 && parts.cache_bytes == 2);

    find("cpu");
    cr_assert_eq(cgroup_move_to_cpu_quota(&cgroup), 0.5);
    cr_assert_str_eq(cgroup_path(&cgroup), "/job_7/step_0");
    struct cgroup_throttling read = cgroup_read_throttling(reopen(CGROUP_CPU_STAT));
    cr_assert(read.periods == 10 && read.throttled_periods == 4 && read.throttled_ns == 77000);
}

Test(cgroup, v2_without_the_controller_is_counted_by_an_ancestor)
{
    put("/proc/self", "cgroup", "0::/a/b\n");
    put("/sys/fs/cgroup/a/b", "cgroup.procs", "");
    put("/sys/fs/cgroup/a", "memory.current", "5\n");
    find("memory");
    cr_assert_eq(cgroup_move_to_memory_limit(&cgroup), VALUE_UNKNOWN);
    cr_assert_eq(cgroup_read_memory_bytes(reopen(CGROUP_MEMORY_USAGE)), 5);
    cr_assert_str_eq(cgroup_path(&cgroup), "/a");
    cr_assert_eq(cgroup_read_oom_kills(reopen(CGROUP_OOM_EVENTS)), VALUE_UNKNOWN);
    cr_assert(isnan(cgroup_move_to_cpu_quota(&cgroup)));
}

Test(cgroup, v2_namespace_shows_its_own_limit_at_the_top)
{
    put("/proc/self", "cgroup", "0::/\n");
    put("/sys/fs/cgroup", "cgroup.procs", "");
    put("/sys/fs/cgroup", "memory.max", "4096\n");
    put("/sys/fs", "memory.max", "1\n");
    find("memory");
    cr_assert_eq(cgroup_move_to_memory_limit(&cgroup), 4096);
    cr_assert_str_eq(cgroup_path(&cgroup), "/");
}

Test(cgroup, v1_is_preferred_where_it_has_the_controller)
{
    const char *job = "/sys/fs/cgroup/memory/job:1";
    const char *step = "/sys/fs/cgroup/memory/job:1/step";
    const char *cpu = "/sys/fs/cgroup/cpu,cpuacct/c";
    put("/proc/self", "cgroup", "0::/u\n5:cpuset:/s\n4:memory:/job:1/step\n2:cpuacct,cpu:/c\n");
    put("/proc/self", "mountinfo",
        "30 1 0:1 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
        "31 1 0:2 / /sys/fs/cgroup/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n");
    put("/sys/fs/cgroup/cpuset/c", "cgroup.procs", "");
    put("/sys/fs/cgroup/memory", "memory.limit_in_bytes", V1_UNLIMITED);
    put(step, "cgroup.procs", "");
    put(step, "memory.limit_in_bytes", "8192\n");
    put(step, "memory.oom_control", "oom_kill_disable 1\nunder_oom 0\noom_kill 2\n");
    put(job, "memory.limit_in_bytes", "8192\n");
    put(job, "memory.stat", "shmem 1\nhierarchical_memory_limit 8192\ntotal_shmem 40\n");
    put("/sys/fs/cgroup/cpu,cpuacct", "cpu.cfs_quota_us", "-1\n");
    put(cpu, "cgroup.procs", "");
    put(cpu, "cpu.cfs_quota_us", "150000\n");
    put(cpu, "cpu.cfs_period_us", "100000\n");
    put(cpu, "cpu.stat", "nr_periods 3\nnr_throttled 1\nthrottled_time 99\n");

    find("memory");
    cr_assert_eq(cgroup.version, 1);
    cr_assert_eq(cgroup_read_oom_kills(reopen(CGROUP_OOM_EVENTS)), 2);
    cr_assert_eq(cgroup_move_to_memory_limit(&cgroup), 8192);
    cr_assert_str_eq(cgroup_path(&cgroup), "/job:1");
    cr_assert_eq(cgroup_read_memory_parts(reopen(CGROUP_MEMORY_STAT)).tmpfs_bytes, 40);

    find("cpu");
    cr_assert_eq(cgroup_move_to_cpu_quota(&cgroup), 1.5);
    cr_assert_eq(cgroup_read_throttling(reopen(CGROUP_CPU_STAT)).throttled_ns, 99);
}

Test(cgroup, v1_container_mounts_only_its_own_part)
{
    put("/proc/self", "cgroup", "4:memory:/docker/abc\n");
    put("/proc/self", "mountinfo",
        "bad line\n"
        "1 - cgroup x memory\n"
        "29 1 0:1 /docker/ab /wrong ro - cgroup cgroup rw,memory\n"
        "30 1 0:1 /docker/abc /my\\040groups ro - cgroup cgroup rw,memory\n");
    put("/wrongc", "cgroup.procs", "");
    put("/my groups", "cgroup.procs", "");
    put("/my groups", "memory.limit_in_bytes", V1_UNLIMITED);
    put("/my groups", "memory.stat", "hierarchical_memory_limit 12288\n");
    put("/my groups", "memory.oom_control", "oom_kill_disable 0\nunder_oom 0\n");
    find("memory");
    cr_assert_eq(cgroup_move_to_memory_limit(&cgroup), 12288);
    cr_assert_eq(cgroup_read_oom_kills(reopen(CGROUP_OOM_EVENTS)), VALUE_UNKNOWN);
}

Test(cgroup, nothing_is_made_up_where_there_is_none)
{
    static const char *const memberships[] = {"", "0::/gone\n", "0::/../a\n", "0::\n", "junk\n"};
    put("/sys/fs/cgroup", "cgroup.procs", "");
    put("/sys/fs/a", "cgroup.procs", "");
    for (size_t i = 0; i < sizeof memberships / sizeof *memberships; i++) {
        put("/proc/self", "cgroup", memberships[i]);
        find("memory");
        cr_assert_null(cgroup_path(&cgroup), "%s", memberships[i]);
        cr_assert_eq(cgroup_move_to_memory_limit(&cgroup), VALUE_UNKNOWN);
        cr_assert_eq(cgroup_read_memory_bytes(reopen(CGROUP_MEMORY_USAGE)), VALUE_UNKNOWN);
    }
}
