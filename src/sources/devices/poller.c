#include "poller.h"

#include "timem/base/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* timem(1) promises 3 s at each end, and helper_stop may take one of them. */
#define START_PATIENCE_NS (2800 * NS_PER_MS)
#define END_PATIENCE_NS (1500 * NS_PER_MS)
#define COMMAND_CHECK_NS (5 * NS_PER_MS)
#define OVERDUE_NS (2 * NS_PER_S)

/* The first poll comes early, so that a short job is seen at all. */
#define FIRST_POLL_NS (DEVICE_PERIOD_NS / 4)

struct poll_status {
    uint64_t number;
    uint64_t beat_ns; /* when the last beat was published */
    uint64_t due_ns;  /* of the next poll */
    uint64_t cpu_ns;
    bool was_slow;
};

/* The memory shared with the helper. If the helper dies holding the lock, the sampling thread keeps
 * its last copy. */
struct board {
    atomic_flag lock;
    struct poll_status status;
    unsigned char report[];
};

struct poller {
    const struct poller_task *task;
    void *report;
    struct board *board;
    struct helper *helper;
    struct poll_status status;
    uint64_t now_ns;
    const char *fault; /* what ended the polls early, or NULL */
    bool is_finished;
    bool is_aligned;
};

void polled_init(struct polled *polled)
{
    *polled = (struct polled){.value = VALUE_UNKNOWN, .highest = VALUE_UNKNOWN};
}

static uint64_t highest_or_zero(const struct polled *polled)
{
    return polled->highest == VALUE_UNKNOWN ? 0 : polled->highest;
}

void polled_set(struct polled *polled, uint64_t value, const struct poll *poll)
{
    polled->value = value;
    if (value != VALUE_UNKNOWN) {
        polled->highest = u64_max(highest_or_zero(polled), value);
    }
    if (poll->is_beat) {
        polled->at_beat_before = polled->at_beat;
        polled->at_beat = highest_or_zero(polled);
    }
}

void polled_add(struct polled *polled, uint64_t amount, const struct poll *poll)
{
    polled_set(polled, amount == VALUE_UNKNOWN ? amount : highest_or_zero(polled) + amount, poll);
}

/* Whether there is something to read, or the other end has gone. */
static bool wait_until(int socket, uint64_t deadline_ns)
{
    struct pollfd wanted = {.fd = socket, .events = POLLIN};
    int count;
    do {
        struct timespec left = clock_timespec(u64_excess(deadline_ns, clock_boot_ns()));
        count = ppoll(&wanted, 1, &left, NULL);
    } while (count < 0 && errno == EINTR);
    return count > 0;
}

static void publish(struct poller *poller)
{
    struct board *board = poller->board;
    poller->status.number++;
    poller->status.cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    while (atomic_flag_test_and_set(&board->lock)) {
        usleep(1000);
    }
    board->status = poller->status;
    memcpy(board->report, poller->report, poller->task->report_size);
    atomic_flag_clear(&board->lock);
}

/* How much earlier the next beat comes, to move towards a whole second. A counter's rise is spread
 * over a whole period, so each step is small. */
static uint64_t step_to_whole_second(uint64_t origin_ns)
{
    uint64_t late_ns = (origin_ns + clock_wall_offset_ns()) % DEVICE_PERIOD_NS;
    return late_ns > DEVICE_PERIOD_NS - NS_PER_MS ? 0 : u64_min(late_ns, DEVICE_PERIOD_NS / 50);
}

static void poll_until_asked(struct poller *poller, int socket, uint64_t last_ns)
{
    struct poll_status *status = &poller->status;
    uint64_t origin_ns = status->beat_ns;
    for (bool is_last = false; !is_last;) {
        is_last = wait_until(socket, status->due_ns);
        uint64_t began_ns = clock_boot_ns();
        struct poll poll = {began_ns - last_ns, began_ns - origin_ns >= DEVICE_PERIOD_NS};
        poller->task->poll(poller->report, &poll);
        last_ns = began_ns;

        if (poller->is_aligned && poll.is_beat) {
            origin_ns -= step_to_whole_second(origin_ns);
        }
        uint64_t now_ns = clock_boot_ns();
        uint64_t age_ns = now_ns - origin_ns;
        status->was_slow |= now_ns - began_ns > OVERDUE_NS;
        status->beat_ns = poll.is_beat ? now_ns : status->beat_ns;
        status->due_ns = origin_ns + (age_ns < 2 * FIRST_POLL_NS
                                          ? 2 * FIRST_POLL_NS
                                          : (age_ns / DEVICE_PERIOD_NS + 1) * DEVICE_PERIOD_NS);
        publish(poller);
    }
}

static void serve(int socket, void *argument)
{
    struct poller *poller = argument;
    /* A driver that prints must not write to a device that it opened, nor leave a core file. */
    for (int fd = 0; fd >= 0 && fd < STDERR_FILENO;) {
        fd = open("/dev/null", O_RDWR);
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});

    bool is_found = poller->task->find(poller->report);
    uint64_t first_ns = clock_boot_ns();
    if (is_found) {
        poller->task->poll(poller->report, &(struct poll){0});
    }
    poller->status.beat_ns = clock_boot_ns();
    poller->status.due_ns = poller->status.beat_ns + FIRST_POLL_NS;
    publish(poller);
    send(socket, "", 1, MSG_NOSIGNAL);
    if (is_found) {
        poll_until_asked(poller, socket, first_ns);
        /* Read the request first: exiting with it unread would reset the connection, and lose the
         * answer. */
        recv(socket, &(char){0}, 1, MSG_DONTWAIT);
        send(socket, "", 1, MSG_NOSIGNAL);
    }
}

static bool has_ended(pid_t command)
{
    siginfo_t info = {0};
    return command && waitid(P_PID, (id_t)command, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid;
}

/* `command` is 0, or a child that runs meanwhile, and whose end must be timed. */
static void await_answer(struct poller *poller, uint64_t patience_ns, pid_t command)
{
    char answer;
    int socket = helper_socket(poller->helper);
    uint64_t deadline_ns = clock_boot_ns() + patience_ns;
    bool has_answer;
    do {
        has_answer = wait_until(socket, command ? clock_boot_ns() + COMMAND_CHECK_NS : deadline_ns);
    } while (!has_answer && clock_boot_ns() < deadline_ns && !has_ended(command));
    if (!has_answer) {
        poller->fault = has_ended(command) ? "took longer than the command" : "did not answer";
        kill(helper_pid(poller->helper), SIGKILL);
    } else if (recv(socket, &answer, 1, 0) != 1) {
        poller->fault = "crashed, or the process that read it was killed";
    }
    poller_refresh(poller);
}

struct poller *poller_open(const struct poller_task *task, void *report, bool is_aligned,
                           pid_t running_command)
{
    struct poller *poller = malloc(sizeof *poller);
    struct board *board = mmap(NULL, sizeof *board + task->report_size, PROT_READ | PROT_WRITE,
                               MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (!poller || board == MAP_FAILED) {
        free(poller);
        return NULL;
    }
    atomic_flag_clear(&board->lock);
    *poller =
        (struct poller){.task = task, .report = report, .board = board, .is_aligned = is_aligned};
    poller->helper = helper_start(task->name, serve, poller);
    if (poller->helper) {
        await_answer(poller, START_PATIENCE_NS, running_command);
    } else {
        poller->fault = "was not asked: no process could be started";
    }
    return poller;
}

void poller_refresh(struct poller *poller)
{
    struct board *board = poller->board;
    poller->now_ns = clock_boot_ns();
    if (!atomic_flag_test_and_set(&board->lock)) {
        if (board->status.number != poller->status.number) {
            poller->status = board->status;
            memcpy(poller->report, board->report, poller->task->report_size);
        }
        atomic_flag_clear(&board->lock);
    }
}

uint64_t poller_value(const struct poller *poller, const struct polled *polled, enum kind kind)
{
    if (poller->fault || poller->now_ns > poller->status.due_ns + OVERDUE_NS) {
        return VALUE_UNKNOWN;
    }
    if (kind != KIND_COUNTER || poller->is_finished || polled->value == VALUE_UNKNOWN) {
        return polled->value;
    }
    uint64_t since_ns =
        u64_min(u64_excess(poller->now_ns, poller->status.beat_ns), DEVICE_PERIOD_NS);
    double step = (double)(polled->at_beat - polled->at_beat_before);
    return polled->at_beat_before + (uint64_t)(step * (double)since_ns / DEVICE_PERIOD_NS);
}

void poller_finish(struct poller *poller)
{
    if (!poller->fault && !poller->is_finished) {
        send(helper_socket(poller->helper), "", 1, MSG_NOSIGNAL);
        await_answer(poller, END_PATIENCE_NS, 0);
    }
    poller->is_finished = true;
}

const char *poller_fault(const struct poller *poller)
{
    return !poller->fault && poller->status.was_slow ? "did not answer for a while" : poller->fault;
}

void poller_summarize(const struct poller *poller, const struct polled *polled, const char *column,
                      const char *reason, cJSON *summary)
{
    json_set(json_get(summary, "totals"), column, json_u64(polled->highest));
    if (reason) {
        summary_set_unavailable(summary, column, reason);
    }
    bool ended_known = !poller->fault && polled->value != VALUE_UNKNOWN;
    if (reason && !ended_known && polled->highest != VALUE_UNKNOWN) {
        summary_set_lower_bound(summary, column, reason);
    }
}

uint64_t poller_cpu_ns(const struct poller *poller)
{
    return poller->status.cpu_ns;
}

void poller_close(struct poller *poller)
{
    if (poller) {
        helper_stop(poller->helper);
        munmap(poller->board, sizeof *poller->board + poller->task->report_size);
        free(poller);
    }
}
