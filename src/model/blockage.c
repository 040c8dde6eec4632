#include "timem/model/blockage.h"

#include "timem/base/wording.h"

#include <inttypes.h>
#include <string.h>

#define PATH_WIDTH_MAX 100

static void print_named(struct text *out, const char *name, uint64_t id, bool with_id)
{
    text_add_printable(out, *name ? name : "process");
    if (with_id) {
        text_printf(out, " (%" PRIu64 ")", id);
    }
}

void blockage_print_process(struct text *out, const struct blockage *blockage)
{
    print_named(out, blockage->name, blockage->pid, true);
}

static void print_holder(struct text *out, const struct blockage *blockage, const char *lead,
                         bool with_ids)
{
    const struct blocker *blocker = &blockage->blocker;
    if (blocker->holder_pid == 0) {
        text_printf(out, "%s", blocker->holders == 0 ? " held outside the job" : "");
        return;
    }
    text_add(out, lead);
    bool is_thread = blocker->kind == BLOCKER_LOCK && strcmp(blocker->call, "futex") == 0;
    if (blocker->holder_pid == (is_thread ? blockage->tid : blockage->pid)) {
        text_add(out, "itself");
    } else {
        text_add(out, is_thread ? "its thread " : "");
        print_named(out, blocker->holder_name, blocker->holder_pid, with_ids);
    }
    if (blocker->holders == 0) {
        text_add(out, ", outside the job");
    } else if (blocker->holders > 1 && blocker->holders != VALUE_UNKNOWN) {
        text_printf(out, " and %" PRIu64 " more", blocker->holders - 1);
    }
}

/* What the call is meant to do with its object. */
static void print_aim(struct text *out, const char *call)
{
    static const char *const aims[][2] = {
        {"read", "to read "},      {"recv", "to read "},          {"write", "to write to "},
        {"send", "to write to "},  {"open", "to open "},          {"connect", "to connect "},
        {"sync", "to write out "}, {"accept", "for a client on "}};
    for (size_t i = 0; i < ARRAY_LENGTH(aims); i++) {
        if (strstr(call, aims[i][0])) {
            text_add(out, aims[i][1]);
            return;
        }
    }
    text_add(out, "for ");
}

static void print_object(struct text *out, const struct blocker *blocker, const char *nameless,
                         const char *named)
{
    text_add(out, *blocker->object ? named : nameless);
    wording_add_short(out, blocker->object, PATH_WIDTH_MAX);
}

void blockage_print_blocker(struct text *out, const struct blockage *blockage, bool with_ids)
{
    const struct blocker *blocker = &blockage->blocker;
    switch (blocker->kind) {
    case BLOCKER_CHILD:
        text_add(out, blocker->holder_pid ? "for its child" : "for a child");
        print_holder(out, blockage, " ", with_ids);
        break;
    case BLOCKER_FUTEX:
        text_add(out, "for another thread or process (futex)");
        break;
    case BLOCKER_TIMER:
        text_add(out, "for a sleep to end");
        break;
    case BLOCKER_TERMINAL:
        print_aim(out, blocker->call);
        text_add(out, "the terminal");
        break;
    case BLOCKER_PIPE:
        print_aim(out, blocker->call);
        print_object(out, blocker, "a pipe", "the pipe ");
        print_holder(out, blockage, " held by ", with_ids);
        break;
    case BLOCKER_SOCKET:
        print_aim(out, blocker->call);
        print_object(out, blocker, "a socket",
                     strstr(blocker->call, "accept") ? "" : "a socket to ");
        print_holder(out, blockage, " held by ", with_ids);
        break;
    case BLOCKER_FILE:
        print_aim(out, blocker->call);
        print_object(out, blocker, "a file", "");
        break;
    case BLOCKER_LOCK:
        print_object(out, blocker, strcmp(blocker->call, "futex") ? "for a lock" : "for a mutex",
                     "for a lock on ");
        print_holder(out, blockage, " held by ", with_ids);
        break;
    default:
        text_add(out, *blocker->call ? "in " : "outside any call, as for a page from storage");
        text_add_printable(out, blocker->call);
    }
}
