/* Findings about how the command ended. */
#include "rule.h"

#include "timem/base/signame.h"

#include <signal.h>

/* Shells and launchers turn a child's fatal signal into this status plus its number. */
#define SIGNAL_STATUS 128

int rule_fatal_signal(const struct run_view *run)
{
    int64_t signal = run->ending.signal ? run->ending.signal : run->ending.code - SIGNAL_STATUS;
    return signal > 0 && signal <= SIGNAL_MAX ? (int)signal : 0;
}

bool check_outside_signal(const struct facts *facts, struct finding *finding)
{
    int signal = rule_fatal_signal(facts->run);
    if (signal == 0) {
        return false;
    }
    struct signame name = signame_of(signal);
    uint64_t received = amount_get(json_get(facts->run->summary, "signals"), name.text);
    if (received == 0) {
        return false;
    }
    text_printf(&finding->text,
                "SIG%s most likely came from outside the job: timem received it too", name.text);
    if (signal == SIGTERM) {
        text_add(&finding->text, " (schedulers send it to cancel, and at the time limit)");
        text_add(&finding->remedy, "If nobody cancelled the job, raise --time");
    }
    finding_note(finding, "signal", (uint64_t)signal);
    finding_note(finding, "received", received);
    finding_note(finding, "t_ns", facts->run->totals.values[METRIC_T_NS]);
    return true;
}
