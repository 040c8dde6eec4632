#include "group.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* Opens the group's leader, a dummy event. Reading it gives the whole group, and leaves each member
 * free to be read alone. */
static int open_leader(pid_t pid)
{
    struct perf_event_attr attr = direct_attr(&(struct event_code){
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .user = true});
    attr.read_format |= PERF_FORMAT_GROUP;
    return perf_open(&attr, pid, -1, -1);
}

static bool add_member(struct group *group, const struct event_code *code, pid_t pid)
{
    struct member *member = &group->members[group->count++];
    struct perf_event_attr attr = direct_attr(code);
    attr.enable_on_exec = 0;
    *member = (struct member){.spare = direct_needs_pmu(code) ? perf_open(&attr, pid, -1, -1) : -1};
    attr.disabled = 0;
    member->fd = perf_open(&attr, pid, -1, group->leader);
    return member->fd >= 0 && (member->spare >= 0 || !direct_needs_pmu(code));
}

bool group_open(struct group *group, const struct event_code *codes, size_t count, pid_t pid)
{
    *group = (struct group){.leader = open_leader(pid)};
    for (size_t i = 0; group->leader >= 0 && i < count; i++) {
        if (!add_member(group, &codes[i], pid)) {
            group_close(group);
        }
    }
    return group->count > 0;
}

void group_close(struct group *group)
{
    if (group->count > 0) {
        fd_close(&group->leader);
    }
    for (; group->count > 0; group->count--) {
        fd_close(&group->members[group->count - 1].fd);
        fd_close(&group->members[group->count - 1].spare);
    }
}

/* An ending task's copy of the group is taken apart event by event. Meanwhile Linux refuses this
 * reading, or before 6.6 leaves out some of that task's counts. */
static bool read_together(struct group *group)
{
    struct {
        uint64_t size, enabled_ns, running_ns, of_leader, counts[GROUP_MAX];
    } whole;
    if (read(group->leader, &whole, sizeof whole) <= 0 || whole.size != group->count + 1) {
        return false;
    }
    for (size_t i = 0; i < group->count; i++) {
        if (whole.counts[i] < group->members[i].last.count) {
            return false;
        }
    }
    for (size_t i = 0; i < group->count; i++) {
        struct member *member = &group->members[i];
        member->last = (struct event_reading){whole.counts[i], whole.enabled_ns, whole.running_ns};
        member->total = direct_total(member->last);
    }
    return true;
}

static void read_each(struct group *group)
{
    for (size_t i = 0; i < group->count; i++) {
        struct member *member = &group->members[i];
        member->total =
            direct_read_fd(member->fd, &member->last) ? direct_total(member->last) : total_failed;
    }
}

static void change_to_spares(struct group *group)
{
    ioctl(group->leader, PERF_EVENT_IOC_DISABLE, 0);
    for (size_t i = 0; i < group->count; i++) {
        ioctl(group->members[i].spare, PERF_EVENT_IOC_ENABLE, 0);
    }
    read_each(group);
    group->is_on_spares = true;
}

/* A member's total after the change to spares. What the group counted stands, and the time that it
 * missed is made up at the spare's rate, since that time came last. */
static struct event_total read_spare(const struct member *member)
{
    const struct event_reading *before = &member->last;
    struct event_reading since;
    if (!direct_read_fd(member->spare, &since)) {
        return total_failed;
    }
    struct event_total total = direct_total(
        (struct event_reading){before->count + since.count, before->enabled_ns + since.enabled_ns,
                               before->running_ns + since.running_ns});
    if (since.running_ns > 0) {
        since.enabled_ns += u64_excess(before->enabled_ns, before->running_ns);
        total.value = before->count + direct_total(since).value;
    }
    return total;
}

void group_read(struct group *group)
{
    if (group->is_on_spares) {
        for (size_t i = 0; i < group->count; i++) {
            group->members[i].total = read_spare(&group->members[i]);
        }
    } else if (group->count > 0) {
        if (!read_together(group)) {
            read_each(group);
        }
        const struct member *first = &group->members[0];
        if (first->spare >= 0 && direct_total(first->last).coverage != COVERAGE_FULL) {
            change_to_spares(group);
        }
    }
}
