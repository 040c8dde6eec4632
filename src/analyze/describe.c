#include "describe.h"

#include "timem/base/signame.h"
#include "timem/model/records.h"

#include <inttypes.h>

#define COMMAND_BYTES_MAX 200

void describe_command(struct text *out, const cJSON *header)
{
    size_t end = out->length + COMMAND_BYTES_MAX;
    header_print_command(out, header);
    if (out->length > end && !out->failed) {
        while (((unsigned char)out->data[end] & 0xc0) == 0x80) {
            end--;
        }
        text_truncate(out, end);
        text_add(out, "...");
    }
}

void describe_ending(struct text *out, const cJSON *summary)
{
    const cJSON *ending = json_get(summary, "exit");
    int64_t signal = json_get_i64(ending, "signal", 0);
    int64_t code = json_get_i64(ending, "code", -1);
    if (!cJSON_IsTrue(json_get(summary, "complete"))) {
        text_add(out, "incomplete: still running, or timem was killed");
    } else if (signal > 0 && signal <= SIGNAL_MAX) {
        text_printf(out, "killed by SIG%s%s", signame_of((int)signal).text,
                    cJSON_IsTrue(json_get(ending, "core_dumped")) ? ", core dumped" : "");
    } else if (code >= 0) {
        text_printf(out, "exited with status %" PRId64, code);
    } else {
        text_add(out, "ended; its status was not recorded");
    }
}
