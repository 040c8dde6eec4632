#include "fake_kernel.h"
#include "random.h"

#include "timem/base/clock.h"
#include "timem/model/quality.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <string.h>

/* Above any real pid, such as the test's own. */
#define PID(number) (5000000 + (pid_t)(number))
#define UNIT_NS_OF_CPU (10 * NS_PER_MS)

static struct layout layout;
static struct proctree *tree;
static struct fake_task *command;
static struct sample now;

static void start(void)
{
    fake_boot();
    command = fake_fork(FAKE_TIMEM, PID(0));
    command->execed = true;
    tree = proctree_create(&layout);
    proctree_start(tree, command->pid);
}

static void stop(void)
{
    proctree_destroy(tree);
    tree = NULL;
    cr_assert_eq(fake.open_files, 0);
}

TestSuite(tree, .init = start, .fini = stop);

static void take_after(uint64_t ms, enum trigger trigger)
{
    fake.now_ns += ms * NS_PER_MS;
    fake.calls = 0;
    sample_clear(&now);
    now.trigger = trigger;
    proctree_sample(tree, &now);
}

static void take(enum trigger trigger)
{
    take_after(100, trigger);
}

static void timem_reaps(struct fake_task *task)
{
    proctree_before_reap(tree, task->pid);
    struct rusage usage = fake_reap(task);
    proctree_after_reap(tree, task->pid, &usage);
}

static void finish(struct fake_task *task)
{
    fake_exit(task);
    if (task->parent == FAKE_TIMEM) {
        timem_reaps(task);
    } else if (task->state == FAKE_ZOMBIE) {
        fake_reap(task);
    }
}

static struct fake_task *spawn(struct fake_task *parent, int number, uint64_t units)
{
    struct fake_task *task = fake_fork(parent, PID(number));
    fake_work(task, units);
    return task;
}

#define ASSERT_VALUE(metric, value)                                                                \
    cr_assert_eq(now.values[METRIC_##metric], value, #metric " is %" PRIu64,                       \
                 now.values[METRIC_##metric])

#define ASSERT_SAMPLE(trigger, processes, units)                                                   \
    do {                                                                                           \
        take(TRIGGER_##trigger);                                                                   \
        ASSERT_VALUE(PROCESSES, processes);                                                        \
        ASSERT_VALUE(USER_NS, (units)*UNIT_NS_OF_CPU);                                             \
        ASSERT_VALUE(MINOR_FAULTS, units);                                                         \
        ASSERT_VALUE(READ_CHARS, units);                                                           \
    } while (0)

static bool is_lower_bound(const char *name)
{
    cJSON *summary = summary_create(&layout, &now);
    proctree_summarize(tree, summary);
    bool marked = json_get(json_get(json_get(summary, "quality"), "lower_bounds"), name) != NULL;
    cJSON_Delete(summary);
    return marked;
}

Test(tree, a_reaped_child_moves_into_its_parent)
{
    struct fake_task *child = spawn(command, 1, 3);
    child->rss_kb = 30;
    command->rss_kb = 10;
    ASSERT_SAMPLE(TICK, 2, 3);
    ASSERT_VALUE(RSS_BYTES, 40 * UINT64_C(1024));
    fake_work(child, 4);
    fake_exit(child);
    take(TRIGGER_TICK);
    ASSERT_VALUE(PROCESSES, 1);
    ASSERT_VALUE(MINOR_FAULTS, 7);
    ASSERT_VALUE(RSS_BYTES, 10 * UINT64_C(1024));
    fake_reap(child);
    finish(spawn(command, 2, 5)); /* between two samples */
    ASSERT_SAMPLE(TICK, 1, 12);
    finish(command);
    ASSERT_SAMPLE(EXIT, 0, 12);
    ASSERT_VALUE(VOLUNTARY_SWITCHES, 12);
    ASSERT_VALUE(PEAK_RSS_BYTES, 30 * UINT64_C(1024));
    cr_assert_not(is_lower_bound("user_ns"));
}

Test(tree, orphans_count_even_if_their_parent_was_never_seen)
{
    for (int old_kernel = 0; old_kernel < 2; old_kernel++, stop(), start()) {
        fake.lacks_children_files = old_kernel;
        ASSERT_SAMPLE(TICK, 1, 0);
        struct fake_task *parent = spawn(command, 1, 1);
        struct fake_task *orphan = spawn(parent, 2, 2);
        spawn(FAKE_INIT, 3, 100);
        finish(parent);
        ASSERT_SAMPLE(TICK, 2, 3);
        finish(command);
        fake_work(orphan, 4);
        ASSERT_SAMPLE(EXIT, 1, 7);
        cr_assert(is_lower_bound("user_ns"));
    }
}

Test(tree, children_that_nobody_waits_for_count_as_last_sampled)
{
    for (int by_flag = 0; by_flag < 2; by_flag++, stop(), start()) {
        command->ignores_sigchld = !by_flag;
        command->waits_for_none = by_flag;
        struct fake_task *child = spawn(command, 1, 3);
        ASSERT_SAMPLE(TICK, 2, 3);
        fake_work(child, 1);
        finish(child);
        fake_work(command, 2);
        ASSERT_SAMPLE(TICK, 1, 5);
        finish(command);
        ASSERT_SAMPLE(EXIT, 0, 5);
        cr_assert(is_lower_bound("user_ns"));
    }
}

Test(tree, so_do_their_own_children_that_end_just_before_them)
{
    command->ignores_sigchld = true;
    for (uint64_t round = 1; round <= 2; round++) {
        struct fake_task *shell = spawn(command, 1, 1);
        struct fake_task *solver = spawn(shell, 2, 99);
        ASSERT_SAMPLE(TICK, 3, 100 * round);
        finish(solver);
        finish(shell);
        ASSERT_SAMPLE(TICK, 1, 100 * round);
    }
}

Test(tree, a_vfork_shares_its_parents_memory_until_the_exec)
{
    for (int old_kernel = 0; old_kernel < 2; old_kernel++, stop(), start()) {
        fake.lacks_kcmp = old_kernel;
        command->rss_kb = 1000;
        struct fake_task *child = spawn(command, 1, 1);
        child->in_vfork = true;
        take(TRIGGER_TICK);
        ASSERT_VALUE(RSS_BYTES, 1000 * UINT64_C(1024));
        child->in_vfork = false;
        child->execed = true;
        child->rss_kb = 5;
        fake_work(child, 1);
        fake_work(command, 1);
        spawn(command, 2, 1)->rss_kb = 1000; /* a plain fork */
        take(TRIGGER_TICK);
        ASSERT_VALUE(RSS_BYTES, 2005 * UINT64_C(1024));
    }
}

Test(tree, a_pid_that_a_stranger_takes_is_dropped)
{
    struct fake_task *child = spawn(command, 1, 3);
    ASSERT_SAMPLE(TICK, 2, 3);
    finish(child);
    spawn(FAKE_INIT, 1, 100);
    ASSERT_SAMPLE(TICK, 1, 3);
}

Test(tree, a_stranger_is_not_taken_for_the_parent)
{
    struct fake_task *parent = spawn(command, 1, 1);
    struct fake_task *child = spawn(parent, 2, 3);
    ASSERT_SAMPLE(TICK, 3, 4);
    finish(child);
    finish(parent);
    spawn(FAKE_INIT, 1, 100);
    ASSERT_SAMPLE(TICK, 1, 4);
}

Test(tree, a_pid_that_the_job_uses_again_is_a_new_process)
{
    struct fake_task *child = spawn(command, 1, 3);
    ASSERT_SAMPLE(TICK, 2, 3);
    finish(child);
    spawn(command, 1, 5);
    ASSERT_SAMPLE(TICK, 2, 8);
}

Test(tree, a_process_runs_on_after_its_main_thread)
{
    struct fake_task *child = spawn(command, 1, 1);
    child->worker_tid = PID(2);
    child->leader_left = true;
    child->rss_kb = 50;
    fake_work(child, 2);
    spawn(child, 3, 4);
    ASSERT_SAMPLE(TICK, 3, 7);
    ASSERT_VALUE(THREADS, 3);
    ASSERT_VALUE(RSS_BYTES, 50 * UINT64_C(1024));
    fake_work(child, 3);
    ASSERT_SAMPLE(TICK, 3, 10);
    ASSERT_VALUE(VOLUNTARY_SWITCHES, 10);
}

Test(tree, denied_io_is_unknown_until_the_reap)
{
    command->undumpable = true;
    fake_work(command, 3);
    take(TRIGGER_TICK);
    ASSERT_VALUE(MINOR_FAULTS, 3);
    ASSERT_VALUE(READ_CHARS, VALUE_UNKNOWN);
    finish(command);
    ASSERT_SAMPLE(EXIT, 0, 3);
    cr_assert_not(is_lower_bound("read_chars"));
}

Test(tree, a_process_knows_its_io_only_while_it_can_be_read)
{
    struct fake_task *idle = spawn(command, 1, 0);
    struct fake_task *private = spawn(command, 2, 1);
    struct fake_task *hiding = spawn(command, 3, 1);
    take(TRIGGER_TICK);
    cr_assert(proctree_find(tree, private->pid)->knows_io);
    private->undumpable = hiding->hidden = true;
    fake_work(private, 1);
    fake_work(hiding, 1);
    take(TRIGGER_TICK);
    cr_assert(proctree_find(tree, idle->pid)->knows_io, "a true 0 is known");
    cr_assert_not(proctree_find(tree, private->pid)->knows_io);
    cr_assert_not(proctree_find(tree, hiding->pid)->knows_io);
}

Test(tree, a_hidden_process_makes_the_sample_unknown)
{
    struct fake_task *child = spawn(command, 1, 3);
    child->hidden = true;
    take(TRIGGER_TICK);
    ASSERT_VALUE(USER_NS, VALUE_UNKNOWN);
    ASSERT_VALUE(RSS_BYTES, VALUE_UNKNOWN);
    finish(child);
    ASSERT_SAMPLE(TICK, 1, 3);
}

static size_t calls_until_hidden;

static void hide_command_in_time(void)
{
    command->hidden |= calls_until_hidden-- == 0;
}

Test(tree, a_process_that_hides_in_mid_sample_is_not_taken_for_empty)
{
    for (size_t calls = 0; calls < 30; calls++) {
        stop();
        start();
        command->rss_kb = 8;
        calls_until_hidden = calls;
        fake.before_call = hide_command_in_time;
        for (int tick = 0; tick < 3; tick++) {
            take(TRIGGER_TICK);
            uint64_t rss = now.values[METRIC_RSS_BYTES];
            cr_assert(rss == VALUE_UNKNOWN || rss == 8192, "hidden at call %zu", calls);
            fake_work(command, 1);
        }
    }
}

static struct fake_task *spawn_init(struct fake_task *parent, int number)
{
    struct fake_task *init = spawn(parent, number, 1);
    init->is_init = init->is_subreaper = true;
    return init;
}

Test(tree, a_worker_that_outlives_its_namespace_counts_as_last_sampled)
{
    for (int reaper = 0; reaper < 3; reaper++, stop(), start()) {
        struct fake_task *starter = spawn(command, 1, 1);
        struct fake_task *init = spawn_init(starter, 2);
        spawn(spawn(init, 3, 8), 4, 90);
        if (reaper == 1) {
            finish(starter); /* as bubblewrap does, which leaves its init to timem */
        }
        ASSERT_SAMPLE(TICK, reaper == 1 ? 4 : 5, 100);
        if (reaper == 2) {
            fake_exit(init);
            take(TRIGGER_TICK);
            fake_reap(init);
        } else {
            finish(init);
        }
        if (reaper != 1) {
            finish(starter);
        }
        fake_work(command, 100);
        finish(spawn(command, 5, 0));
        take(TRIGGER_TICK);
        ASSERT_VALUE(MINOR_FAULTS, 200);
        finish(command);
        take(TRIGGER_EXIT);
        ASSERT_VALUE(MINOR_FAULTS, 200);
        /* Each of up to three heirs may hide two ticks. */
        cr_assert_geq(now.values[METRIC_USER_NS], 194 * UNIT_NS_OF_CPU);
        cr_assert(is_lower_bound("user_ns") && is_lower_bound("read_chars"));
    }
}

Test(tree, a_namespace_that_waits_for_its_workers_is_exact)
{
    struct fake_task *init = spawn_init(command, 1);
    struct fake_task *worker = spawn(init, 2, 99);
    ASSERT_SAMPLE(TICK, 3, 100);
    finish(worker);
    finish(init);
    finish(command);
    ASSERT_SAMPLE(EXIT, 0, 100);
    cr_assert_not(is_lower_bound("user_ns"));
}

Test(tree, a_loss_that_other_work_could_hide_is_marked)
{
    struct fake_task *init = spawn_init(command, 1);
    init->rss_kb = 1;
    spawn(init, 2, 10);
    struct fake_task *foreground = spawn(init, 3, 1);
    take(TRIGGER_TICK);
    fake_work(foreground, 20);
    finish(foreground);
    finish(init);
    take(TRIGGER_TICK);
    cr_assert(is_lower_bound("user_ns"));
}

Test(tree, the_last_child_of_a_parent_that_waits_for_none_is_marked)
{
    command->waits_for_none = true;
    struct fake_task *child = spawn(command, 1, 9);
    take(TRIGGER_TICK);
    finish(child);
    finish(command);
    ASSERT_SAMPLE(EXIT, 0, 9);
    cr_assert(is_lower_bound("user_ns"));
}

static void let_all_fall_asleep(int sleepers, struct fake_task *parent)
{
    for (int i = 0; i < sleepers; i++) {
        spawn(parent, 100 + i, 0);
    }
    take(TRIGGER_TICK);
    fake.now_ns += NS_PER_S;
    for (int i = 0; i < 3; i++) {
        take(TRIGGER_TICK);
    }
}

Test(tree, a_daemon_is_seen_at_once_under_a_sleeping_subreaper)
{
    for (int waits = 0; waits < 2; waits++, stop(), start()) {
        command->is_subreaper = true;
        struct fake_task *shell = spawn(spawn(command, 1, 0), 2, 0);
        shell->waits_for_none = !waits;
        let_all_fall_asleep(100, shell);
        struct fake_task *starter = spawn(shell, 3, 1);
        fake_work(shell, !waits); /* the faults of a fork */
        spawn(starter, 4, 0)->rss_kb = 64;
        finish(starter);
        take(TRIGGER_TICK);
        ASSERT_VALUE(RSS_BYTES, 64 * UINT64_C(1024));
    }
}

Test(tree, sleepers_are_left_alone_while_one_process_works)
{
    struct fake_task *worker = spawn(command, 1, 1);
    let_all_fall_asleep(200, command);
    for (int tick = 0; tick < 5; tick++) {
        fake.reads = 0;
        fake_work(worker, 1);
        take(TRIGGER_TICK);
        cr_assert_lt(fake.reads, 30);
    }
}

/* Ten seconds of samples, in which every sleeper has its turn. Gives their system calls. */
static size_t take_a_round(void)
{
    size_t calls = 0;
    for (int tick = 0; tick < 100; tick++) {
        take(TRIGGER_TICK);
        calls += fake.calls;
    }
    return calls;
}

Test(tree, a_sleeper_costs_its_clock_and_now_and_then_one_file)
{
    let_all_fall_asleep(300, command);
    /* For each sample: the clocks, four turns at three calls, and timem's own children. */
    cr_assert_leq(take_a_round(), 100 * (301 + 4 * 3 + 1) + 2 * 15);
}

Test(tree, what_others_do_to_a_sleeper_is_seen_within_a_round)
{
    struct fake_task *sleeper = spawn(command, 1, 1);
    sleeper->rss_kb = 1000;
    let_all_fall_asleep(300, command);
    const struct process_view *view = proctree_find(tree, sleeper->pid);
    sleeper->rss_kb -= 4;
    take_a_round();
    ASSERT_VALUE(RSS_BYTES, 996 * UINT64_C(1024));
    sleeper->swap_kb = 4;
    take_a_round();
    cr_assert_eq(view->memory.swap_bytes, 4096);
    sleeper->is_running = true; /* woken, but it gets no CPU */
    take_a_round();
    cr_assert_eq(proctree_thread(view, 0)->state, 'R');
}

Test(tree, the_runnable_threads_are_counted_and_listed)
{
    struct fake_task *sleeper = spawn(command, 1, 1);
    let_all_fall_asleep(3, command);
    const struct thread_states *states = proctree_thread_states(tree);
    cr_assert_eq(states->runnable, 0);
    cr_assert_null(states->first_runnable);
    sleeper->is_running = true;
    take_a_round();
    cr_assert_eq(states->runnable, 1);
    cr_assert_eq(states->first_runnable->pid, sleeper->pid);
    cr_assert_null(states->first_runnable->next_runnable);
}

Test(tree, a_peak_that_others_gave_a_sleeper_is_seen_within_a_round)
{
    struct fake_task *sleeper = spawn(command, 1, 1);
    sleeper->rss_kb = 1000;
    let_all_fall_asleep(100, command);
    sleeper->peak_kb = 3000;
    take_a_round();
    ASSERT_VALUE(PEAK_RSS_BYTES, 3000 * UINT64_C(1024));
}

Test(tree, a_sleeper_left_alone_with_its_parents_memory_is_seen_within_a_round)
{
    command->rss_kb = 1000;
    struct fake_task *sleeper = spawn(command, 1, 1);
    sleeper->in_vfork = true;
    let_all_fall_asleep(100, command);
    ASSERT_VALUE(RSS_BYTES, 1000 * UINT64_C(1024));
    /* The parent execs, which it may after a clone with CLONE_VM. */
    sleeper->in_vfork = false;
    sleeper->rss_kb = 1000;
    command->rss_kb = 5;
    fake_work(command, 1);
    take_a_round();
    ASSERT_VALUE(RSS_BYTES, 1005 * UINT64_C(1024));
}

Test(tree, a_sleeper_that_gains_a_child_without_a_trace_is_seen_within_a_round)
{
    for (int is_init = 0; is_init < 2; is_init++, stop(), start()) {
        struct fake_task *heir = is_init ? spawn_init(command, 1) : spawn(command, 1, 1);
        if (!is_init) {
            spawn(heir, 2, 0);
        }
        let_all_fall_asleep(100, command);
        take_a_round();
        struct fake_task *orphan = spawn(heir, 3, 0);
        orphan->was_adopted = true;
        orphan->rss_kb = 64;
        take_a_round();
        ASSERT_VALUE(RSS_BYTES, 64 * UINT64_C(1024));
    }
}

Test(tree, a_sleeper_that_wakes_forks_or_ends_is_seen_at_once)
{
    let_all_fall_asleep(100, command);
    take_a_round();
    fake_work(fake_find(PID(110)), 1);
    ASSERT_SAMPLE(TICK, 101, 1);
    spawn(fake_find(PID(120)), 1, 2);
    ASSERT_SAMPLE(TICK, 102, 3);
    fake_exit(fake_find(PID(130)));
    ASSERT_SAMPLE(TICK, 101, 3);
}

/* Leaves the command on a CPU, just after a scheduler tick. */
static void let_the_command_run(void)
{
    command->is_running = true;
    command->rss_kb = 8 * FAKE_ROUGH_KB + 8;
    fake_work(command, 1);
    take(TRIGGER_TICK);
}

/* As fake_fork, but no time passes. */
static struct fake_task *fork_at_once(struct fake_task *parent, int number)
{
    uint64_t now_ns = fake.now_ns;
    struct fake_task *child = fake_fork(parent, PID(number));
    fake.now_ns = now_ns;
    return child;
}

Test(tree, a_running_process_costs_five_calls_between_scheduler_ticks)
{
    let_the_command_run();
    for (int tick = 1; tick < 40; tick++) {
        fake_work(command, tick % 4 == 0);
        take_after(1, TRIGGER_TICK);
        cr_assert_eq(fake.calls, tick % 4 == 0 ? 9 : 5, "%zu calls", fake.calls);
        ASSERT_VALUE(RSS_BYTES, command->rss_kb * 1024);
        ASSERT_VALUE(VOLUNTARY_SWITCHES, command->own.voluntary_switches);
    }
}

Test(tree, what_a_process_does_between_scheduler_ticks_is_seen_at_once)
{
    let_the_command_run();
    command->unticked_bytes = 7;
    take_after(1, TRIGGER_TICK);
    ASSERT_VALUE(READ_CHARS, 8);
    command->unticked_faults = 1;
    command->rss_kb += 4;
    take_after(1, TRIGGER_TICK);
    ASSERT_VALUE(MINOR_FAULTS, 2);
    ASSERT_VALUE(RSS_BYTES, command->rss_kb * 1024);
    command->rss_kb -= FAKE_ROUGH_KB;
    take_after(1, TRIGGER_TICK);
    ASSERT_VALUE(RSS_BYTES, command->rss_kb * 1024);
    fork_at_once(command, 1);
    take_after(1, TRIGGER_TICK);
    ASSERT_VALUE(PROCESSES, 2);
}

Test(tree, so_is_a_daemon_that_it_starts)
{
    let_the_command_run();
    struct fake_task *starter = fork_at_once(command, 1);
    fake_work(starter, 1);
    fork_at_once(starter, 2);
    finish(starter);
    take_after(1, TRIGGER_TICK);
    ASSERT_VALUE(PROCESSES, 2);
}

Test(tree, a_loss_too_small_for_stat_is_seen_within_ten_milliseconds)
{
    let_the_command_run();
    command->rss_kb -= 4;
    for (int tick = 0; tick < 10; tick++) {
        take_after(1, TRIGGER_TICK);
    }
    ASSERT_VALUE(RSS_BYTES, command->rss_kb * 1024);
}

static bool is_null_because(const char *words)
{
    cJSON *summary = summary_create(&layout, &now);
    proctree_summarize(tree, summary);
    const char *reason = quality_decode(summary, "rss_bytes", false).reason;
    bool found = strstr(reason, words) != NULL;
    cJSON_Delete(summary);
    return found;
}

Test(tree, kept_files_are_given_up_when_descriptors_run_out)
{
    fake.files_limit = 4;
    spawn(command, 1, 3);
    take(TRIGGER_TICK);
    ASSERT_VALUE(PROCESSES, VALUE_UNKNOWN);
    ASSERT_SAMPLE(TICK, 2, 3);
    cr_assert(is_null_because("ulimit -n"));
}

Test(tree, memory_that_could_not_be_read_is_not_taken_for_unchanged)
{
    struct fake_task *child = spawn(command, 1, 1);
    child->is_running = true;
    child->rss_kb = 64;
    take(TRIGGER_TICK);
    fake.fails_status = true;
    child->unticked_faults = 1;
    take_after(1, TRIGGER_TICK);
    ASSERT_VALUE(RSS_BYTES, VALUE_UNKNOWN);
    fake.fails_status = false;
    take_after(1, TRIGGER_TICK);
    ASSERT_VALUE(RSS_BYTES, 64 * UINT64_C(1024));
}

static uint64_t seed;
/* In this random job. */
static bool loses_children;
static bool ends_namespaces;

static struct fake_task *pick(enum fake_state state)
{
    size_t first = random_below(&seed, fake.count);
    for (size_t i = 0; i < fake.count; i++) {
        struct fake_task *task = &fake.tasks[(first + i) % fake.count];
        if (task->parent && task->state == state) {
            return task;
        }
    }
    return NULL;
}

/* Few pids, so that they are used again all the time. */
static void fork_at_random(struct fake_task *parent)
{
    int number = (int)random_below(&seed, 24);
    if (!fake_find(PID(number)) && fake.count < 100) {
        struct fake_task *child = spawn(parent, number, 1);
        child->ignores_sigchld = loses_children && random_below(&seed, 6) == 0;
        child->waits_for_none = loses_children && random_below(&seed, 6) == 0;
        child->is_init = ends_namespaces && random_below(&seed, 6) == 0;
        child->is_running = number % 3 == 0;
        child->is_subreaper = child->is_init || random_below(&seed, 6) == 0;
    }
}

static void move_at_random(void)
{
    uint64_t choice = random_below(&seed, 10);
    struct fake_task *task = pick(choice < 2 ? FAKE_ZOMBIE : FAKE_ALIVE);
    if (!task) {
        return;
    }
    if (choice < 2 && task->parent != FAKE_TIMEM) {
        fake_reap(task);
    } else if (choice >= 2 && choice < 4 && task != command) {
        fake_exit(task);
    } else if (choice >= 4 && choice < 7) {
        fork_at_random(task);
    } else if (choice >= 7) {
        fake_work(task, 1 + random_below(&seed, 5));
    }
}

static void move_now_and_then(void)
{
    if (random_below(&seed, 20) == 0) {
        move_at_random();
    }
}

static void reap_orphans(void)
{
    for (struct fake_task *task = fake.tasks; task < fake.tasks + fake.count; task++) {
        if (task->parent == FAKE_TIMEM && task->state == FAKE_ZOMBIE) {
            timem_reaps(task);
        }
    }
}

static void check_next_sample(enum trigger trigger, int job)
{
    static const enum metric_id counted[] = {METRIC_USER_NS, METRIC_MINOR_FAULTS, METRIC_READ_CHARS,
                                             METRIC_VOLUNTARY_SWITCHES, METRIC_RUNQUEUE_WAIT_NS};
    struct sample before = now;
    take_after(job % 5 < 2 ? 1 : 100, trigger);
    for (size_t i = 0; i < sizeof counted / sizeof *counted; i++) {
        enum metric_id id = counted[i];
        /* A pid that changes hands between two reads looks like a denial, for that sample. */
        if (id == METRIC_READ_CHARS && now.values[id] == VALUE_UNKNOWN && fake.before_call) {
            now.values[id] = before.values[id];
        }
        uint64_t truth = id == METRIC_USER_NS ? fake.truth.user_ns : fake.truth.minor_faults;
        bool is_exact = trigger == TRIGGER_EXIT && !loses_children && !ends_namespaces &&
                        id != METRIC_RUNQUEUE_WAIT_NS;
        if (now.values[id] < (is_exact ? truth : before.values[id]) || now.values[id] > truth) {
            cr_assert_fail("job %d, metric %d: %" PRIu64 " after %" PRIu64 ", of %" PRIu64, job, id,
                           now.values[id], before.values[id], truth);
        }
    }
}

Test(tree, totals_never_fall_and_never_exceed_the_truth)
{
    for (int job = 0; job < 900; job++, stop(), start()) {
        seed = (uint64_t)job;
        loses_children = job % 3 == 1;
        ends_namespaces = job % 3 == 2;
        take(TRIGGER_TICK);
        fake.before_call = job % 4 < 2 ? move_now_and_then : NULL;
        for (int tick = 0; tick < 30; tick++) {
            for (uint64_t moves = random_below(&seed, 12); moves > 0; moves--) {
                move_at_random();
            }
            reap_orphans();
            check_next_sample(TRIGGER_TICK, job);
        }
        fake.before_call = NULL;
        for (struct fake_task *task; (task = pick(FAKE_ALIVE));) {
            fake_exit(task);
        }
        reap_orphans();
        check_next_sample(TRIGGER_EXIT, job);
        cr_assert(loses_children || ends_namespaces || !is_lower_bound("user_ns"), "job %d", job);
    }
}

/* Replaces the command with a random job that is no child of timem's, and attaches to that. */
static struct usage attach_to_random_job(void)
{
    stop();
    fake_boot();
    command = spawn(FAKE_INIT, 0, 1000);
    command->is_subreaper = true; /* or its earlier orphans would be no part of the job */
    for (int move = 0; move < 60; move++) {
        move_at_random();
        fake_work(pick(FAKE_ALIVE), 100);
    }
    command->is_subreaper = random_below(&seed, 2);
    fake.now_ns += NS_PER_S;
    tree = proctree_create(&layout);
    proctree_attach(tree, command->pid, &now);
    return fake.truth;
}

Test(tree, an_attached_job_never_shows_its_past_and_is_exact_or_marked)
{
    for (int job = 0; job < 900; job++) {
        seed = (uint64_t)job;
        loses_children = job % 3 == 1;
        const struct usage past = attach_to_random_job();
        fake.before_call = job % 4 < 2 ? move_now_and_then : NULL;
        for (int tick = 0; tick < 20; tick++) {
            for (uint64_t moves = random_below(&seed, 8); moves > 0; moves--) {
                move_at_random();
            }
            if (tick == 15 && job % 2) {
                finish(command);
            }
            take(TRIGGER_TICK);
            if (fake.before_call && now.values[METRIC_USER_NS] == VALUE_UNKNOWN) {
                continue; /* a pid changed hands between two reads */
            }
            cr_assert_leq(now.values[METRIC_MINOR_FAULTS],
                          fake.truth.minor_faults - past.minor_faults, "job %d", job);
            cr_assert_leq(now.values[METRIC_USER_NS], fake.truth.user_ns - past.user_ns, "job %d",
                          job);
        }
        fake.before_call = NULL;
        take(TRIGGER_EXIT);
        cr_assert(is_lower_bound("minor_faults") || now.values[METRIC_MINOR_FAULTS] ==
                                                        fake.truth.minor_faults - past.minor_faults,
                  "job %d", job);
    }
}

Test(tree, what_ends_outside_an_attached_job_keeps_its_figures)
{
    for (int old_kernel = 0; old_kernel < 2; old_kernel++) {
        stop();
        fake_boot();
        fake.lacks_children_files = old_kernel;
        command = spawn(FAKE_INIT, 0, 1000);
        struct fake_task *parent = spawn(command, 1, 1000);
        struct fake_task *orphan = spawn(parent, 2, 1000);
        spawn(FAKE_TIMEM, 3, 1000);
        fake.now_ns += NS_PER_S;
        tree = proctree_create(&layout);
        proctree_attach(tree, command->pid, &now);
        ASSERT_VALUE(MINOR_FAULTS, 3000);
        fake_work(orphan, 5);
        ASSERT_SAMPLE(TICK, 3, 5);
        cr_assert_eq(proctree_find(tree, orphan->pid)->own.minor_faults, 5);
        cr_assert_not(is_lower_bound("user_ns"));
        finish(parent);
        ASSERT_SAMPLE(TICK, 2, 5);
        finish(orphan);
        fake_work(command, 2);
        ASSERT_SAMPLE(TICK, 1, 7);
        finish(command);
        spawn(FAKE_INIT, 0, 100);
        ASSERT_SAMPLE(EXIT, 0, 7);
        cr_assert(is_lower_bound("user_ns"));
    }
}
