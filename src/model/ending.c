#include "timem/model/ending.h"

#include "timem/base/number.h"
#include "timem/base/signame.h"

#include <inttypes.h>
#include <string.h>

static const char *const detachments[] = {[DETACHED_AT_END] = "ended",
                                          [DETACHED_AFTER_DURATION] = "duration",
                                          [DETACHED_BY_SIGNAL] = "signal"};

struct ending ending_decode(const cJSON *summary)
{
    const cJSON *exit = json_get(summary, "exit");
    const char *detached = json_get_text(summary, "detached");
    int64_t signal = json_get_i64(exit, "signal", 0);
    int64_t code = json_get_i64(exit, "code", -1);
    return (struct ending){.detachment =
                               (enum detachment)TEXT_FIND(detached, detachments, NOT_ATTACHED),
                           .is_complete = cJSON_IsTrue(json_get(summary, "complete")),
                           .core_dumped = cJSON_IsTrue(json_get(exit, "core_dumped")),
                           .signal = signal > 0 && signal <= SIGNAL_MAX ? (int)signal : 0,
                           .code = code >= 0 ? code : -1};
}

void ending_describe_detachment(enum detachment detachment, cJSON *summary)
{
    json_set(summary, "complete", cJSON_CreateTrue());
    json_set(summary, "detached", json_text(detachments[detachment]));
}

bool ending_is_open(const struct ending *ending)
{
    return !ending->is_complete || ending->detachment > DETACHED_AT_END;
}

cJSON *ending_create_exit(const struct ending *ending)
{
    cJSON *exit = cJSON_CreateObject();
    json_set(exit, "code", ending->code >= 0 ? json_i64(ending->code) : cJSON_CreateNull());
    json_set(exit, "signal", ending->signal ? json_i64(ending->signal) : cJSON_CreateNull());
    json_set(exit, "core_dumped", cJSON_CreateBool(ending->core_dumped));
    return exit;
}

bool ending_is_failure(const struct ending *ending)
{
    return ending->signal != 0 || ending->code > 0;
}

static void print_death(struct text *out, const struct ending *ending)
{
    text_printf(out, "killed by SIG%s", signame_of(ending->signal).text);
}

void ending_print(struct text *out, const struct ending *ending)
{
    if (!ending->is_complete) {
        text_add(out, "incomplete: still running, or timem was killed");
    } else if (ending->signal) {
        print_death(out, ending);
        text_add(out, ending->core_dumped ? ", core dumped" : "");
    } else if (ending->code >= 0) {
        text_printf(out, "exited with status %" PRId64, ending->code);
    } else if (ending_is_open(ending)) {
        text_add(out, "was still running when timem stopped measuring");
    } else if (ending->detachment) {
        text_add(out, "ended; its status is not known to an attached timem");
    } else {
        text_add(out, "ended; its status was not recorded");
    }
}

void ending_print_brief(struct text *out, const struct ending *ending)
{
    if (ending->signal) {
        print_death(out, ending);
    } else if (ending->code > 0) {
        text_printf(out, "status %" PRId64, ending->code);
    } else if (!ending->is_complete) {
        text_add(out, "incomplete");
    } else {
        text_add(out, ending->code == 0 ? "ok" : ending->detachment ? "attached" : "unknown");
    }
}
