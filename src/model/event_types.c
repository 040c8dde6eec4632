/* Every type of event. */
#include "timem/base/number.h"
#include "timem/model/event.h"
#include "timem/model/syscall_event.h"

#include <string.h>

static const struct event_field signal_fields[] = {
    {"signal", FIELD_U64, "The signal's number"},
    {"name", FIELD_TEXT, "Its name, without SIG"},
    {"sender_pid", FIELD_U64, "Who sent it; null for the kernel and the terminal"},
    {"relayed", FIELD_BOOL, "Whether timem passed it on to the command"},
};
const struct event_type signal_event = {"signal", signal_fields, ARRAY_LENGTH(signal_fields)};

static const struct event_field mark_fields[] = {{"text", FIELD_TEXT, "The phase that starts"}};
const struct event_type mark_event = {"mark", mark_fields, ARRAY_LENGTH(mark_fields)};

static const struct event_field rate_fields[] = {
    {"period_ns", FIELD_U64, "The period from now on; 0 while paused"},
    {"cause", FIELD_TEXT, "rate, pause, resume or auto"},
};
const struct event_type rate_event = {"rate", rate_fields, ARRAY_LENGTH(rate_fields)};

static const struct event_field interim_fields[] = {
    {"part", FIELD_TEXT, "The object in the summary that this stands in for"},
    {"name", FIELD_TEXT, "Its member `name`, if it has one"},
    {"values", FIELD_COUNTS, "Its numbers so far"},
};
const struct event_type interim_event = {"interim", interim_fields, ARRAY_LENGTH(interim_fields)};

static const struct event_field process_fields[] = {
    {"action", FIELD_TEXT, "start, exec or exit"},
    {"pid", FIELD_U64, "The process"},
    {"parent_pid", FIELD_U64, "The process that started it"},
    {"name", FIELD_TEXT, "The program that it runs"},
    {"cpu_ns", FIELD_U64, "At its exit, the CPU time of all its threads"},
    {"sampled", FIELD_BOOL, "Whether this was inferred from samples"},
    {"step", FIELD_TEXT, "With --commands, its row in the table of programs"},
    {"arguments", FIELD_WORDS, "With --commands; null if they were missed"},
};

const struct event_type process_event = {"process", process_fields,
                                         ARRAY_LENGTH(process_fields) - 2};
const struct event_type process_step_event = {"process", process_fields,
                                              ARRAY_LENGTH(process_fields)};

static const struct event_field command_fields[] = {
    {"pid", FIELD_U64, "The process"},
    {"name", FIELD_TEXT, "The program that it runs"},
    {"started_ns", FIELD_U64, "When it started that program, or was forked"},
    {"from_ns", FIELD_U64, "The start of the time that this event covers"},
    {"cpu_ns", FIELD_U64, "The CPU time that it used since then"},
    {"peak_rss_bytes", FIELD_U64, "The most that it was seen to hold since then"},
    {"ended", FIELD_BOOL, "Whether it has exited, or started another program"},
    {"arguments", FIELD_WORDS, "Null if they were missed"},
};
const struct event_type command_event = {"command", command_fields, ARRAY_LENGTH(command_fields)};

static const struct event_field program_fields[] = {
    {"name", FIELD_TEXT, "The program"},
    {"from_ns", FIELD_U64, "The start of the time that this event covers"},
    {"cpu_ns", FIELD_U64, "The CPU time that it used since then"},
    {"read_chars", FIELD_U64, "What it was seen to read since then"},
    {"written_chars", FIELD_U64, "What it was seen to write"},
    {"read_bytes", FIELD_U64, "What it was seen to read from storage"},
    {"written_bytes", FIELD_U64, "What it was seen to write to storage"},
    {"peak_rss_bytes", FIELD_U64, "The most that one of its processes held since then"},
    {"rss_bytes", FIELD_U64, "What its processes hold now"},
    {"processes", FIELD_U64, "How many they are"},
    {"wall_ns", FIELD_U64, "For how long any of them ran since its last event"},
};
const struct event_type program_event = {"program", program_fields, ARRAY_LENGTH(program_fields)};

static const struct event_field frame_fields[] = {
    {"id", FIELD_U64, "What stacks call it"},
    {"function", FIELD_TEXT, "Its name, demangled"},
    {"shlib_name", FIELD_TEXT, "The program or library that holds it"},
    {"offset", FIELD_U64, "Its address in that file"},
    {"file", FIELD_TEXT, "The script that holds a Python function"},
    {"line", FIELD_U64, "The line of it that was running"},
    {"first_line", FIELD_U64, "The line on which the function begins"},
};

static const struct event_field stack_fields[] = {
    {"pid", FIELD_U64, "The process"},
    {"tid", FIELD_U64, "The thread"},
    {"comm", FIELD_TEXT, "The program's name"},
    {"weight_ns", FIELD_U64, "The CPU time that the sample stands for"},
    {"mode", FIELD_TEXT, "user or kernel"},
    {"syscall_name", FIELD_TEXT, "The call that the kernel was serving"},
    {"truncated", FIELD_BOOL, "Whether the outermost callers are missing"},
    {"frames", FIELD_LIST, "Ids, leaf first"},
};

const struct event_type frame_event = {"frame", frame_fields, ARRAY_LENGTH(frame_fields)};
const struct event_type stack_event = {"stack", stack_fields, ARRAY_LENGTH(stack_fields)};

static const struct event_field waits_fields[] = {
    {"states", FIELD_COUNTS, "The number of threads in each state"},
    {"syscalls", FIELD_COUNTS, "The number of threads blocked in each call"},
};
const struct event_type waits_event = {"waits", waits_fields, ARRAY_LENGTH(waits_fields)};

static const struct event_field blocked_fields[] = {
    {"pid", FIELD_U64, "The process"},
    {"tid", FIELD_U64, "Its thread that waits"},
    {"name", FIELD_TEXT, "The program that it runs"},
    {"call", FIELD_TEXT, "The system call; null outside any"},
    {"kind", FIELD_TEXT, "lock, file, socket, pipe, terminal, timer, futex, child or other"},
    {"object", FIELD_TEXT, "The path or address"},
    {"holder_pid", FIELD_U64, "The child, or who holds the lock or the other end"},
    {"holder_name", FIELD_TEXT, "The holder's program"},
    {"holders", FIELD_U64, "How many of the job's processes hold it"},
    {"from_ns", FIELD_U64, "When the wait was first seen"},
    {"until_ns", FIELD_U64, "When it was last seen; null while it lasts"},
};
const struct event_type blocked_event = {"blocked", blocked_fields, ARRAY_LENGTH(blocked_fields)};

static const struct event_field placement_fields[] = {
    {"cpus", FIELD_TEXT, "The CPUs that busy threads could use for most of the run so far"},
    {"contended_ns", FIELD_U64, "Their new waits while other processes used those"},
    {"shared_ns", FIELD_U64, "New time in which they crowded some while the job had others"},
    {"shared_cpus", FIELD_TEXT, "Those that they crowded"},
    {"shared_threads", FIELD_U64, "How many threads did"},
    {"shared_processes", FIELD_U64, "Of how many processes"},
};
const struct event_type placement_event = {"placement", placement_fields,
                                           ARRAY_LENGTH(placement_fields)};

static const struct event_field thread_fields[] = {
    {"pid", FIELD_U64, "The process"},
    {"tid", FIELD_U64, "The thread; null for all those that are not listed"},
    {"name", FIELD_TEXT, "Its name"},
    {"threads", FIELD_U64, "How many threads this stands for"},
    {"from_ns", FIELD_U64, "When it was first seen"},
    {"cpu_ns", FIELD_U64, "Its CPU time so far"},
    {"wait_ns", FIELD_U64, "How long it has waited for a CPU"},
    {"allowed_cpus", FIELD_TEXT, "The CPUs that it may use"},
    {"last_cpu", FIELD_U64, "The one on which it last ran"},
    {"ended", FIELD_BOOL, "Whether it has ended"},
};
const struct event_type thread_event = {"thread", thread_fields, ARRAY_LENGTH(thread_fields)};

static const struct event_field open_file_fields[] = {
    {"path", FIELD_TEXT, "A file that the job had open"},
    {"mount", FIELD_TEXT, "Where its file system is mounted"},
    {"mount_type", FIELD_TEXT, "That file system's type"},
    {"from_ns", FIELD_U64, "The start of the time that this event covers"},
    {"read_bytes", FIELD_U64, "What the job was seen to read from it since then"},
    {"written_bytes", FIELD_U64, "What it was seen to write"},
    {"possible_bytes", FIELD_U64, "Unattributed I/O that may have been this file's"},
};
const struct event_type open_file_event = {"open_file", open_file_fields,
                                           ARRAY_LENGTH(open_file_fields)};

static const struct event_field file_server_fields[] = {
    {"host", FIELD_TEXT, "The node whose requests these are"},
    {"mount", FIELD_TEXT, "An NFS or Lustre mount that the job uses"},
    {"mount_type", FIELD_TEXT, "Its type"},
    {"from_ns", FIELD_U64, "The start of the time that this event covers"},
    {"observed_ns", FIELD_U64, "The length of that time"},
    {"read_bytes", FIELD_U64, "What the node read from the servers in it"},
    {"written_bytes", FIELD_U64, "What it wrote to them"},
    {"reads", FIELD_U64, "Its requests to read"},
    {"read_ns", FIELD_U64, "The sum of their times"},
    {"writes", FIELD_U64, "Its requests to write or commit"},
    {"write_ns", FIELD_U64, "The sum of their times"},
    {"others", FIELD_U64, "Its other requests, mostly for metadata"},
    {"other_ns", FIELD_U64, "The sum of their times"},
    {"timeouts", FIELD_U64, "Requests that timed out"},
    {"usual_other_ns", FIELD_U64, "On Lustre, a metadata request's mean time since mounting"},
};
const struct event_type file_server_event = {"file_server", file_server_fields,
                                             ARRAY_LENGTH(file_server_fields)};

static const struct {
    const struct event_type *type;
    const char *option;
} types[] = {
    {&signal_event, NULL},
    {&mark_event, NULL},
    {&rate_event, NULL},
    {&process_step_event, "--programs"},
    {&command_event, "--commands"},
    {&program_event, "--programs"},
    {&frame_event, "--profile"},
    {&stack_event, "--profile"},
    {&waits_event, "--waits"},
    {&blocked_event, "--waits"},
    {&placement_event, NULL},
    {&open_file_event, NULL},
    {&file_server_event, NULL},
    {&thread_event, "--threads"},
    {&syscall_event, "--trace-syscalls"},
};

const struct event_type *event_type_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
        if (strcmp(types[i].type->name, name) == 0) {
            return types[i].type;
        }
    }
    return NULL;
}

const char *event_type_option(const struct event_type *type)
{
    for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
        if (types[i].type == type) {
            return types[i].option;
        }
    }
    return NULL;
}
