#include "timem/base/signame.h"

#include "timem/base/number.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#define NAMED(name) [SIG##name] = #name
static const char names[][8] = {
    NAMED(HUP),  NAMED(INT),  NAMED(QUIT),   NAMED(ILL),  NAMED(TRAP),  NAMED(ABRT),
    NAMED(BUS),  NAMED(FPE),  NAMED(KILL),   NAMED(USR1), NAMED(SEGV),  NAMED(USR2),
    NAMED(PIPE), NAMED(ALRM), NAMED(TERM),   NAMED(CHLD), NAMED(CONT),  NAMED(STOP),
    NAMED(TSTP), NAMED(TTIN), NAMED(TTOU),   NAMED(URG),  NAMED(XCPU),  NAMED(XFSZ),
    NAMED(PROF), NAMED(IO),   NAMED(VTALRM), NAMED(PWR),  NAMED(WINCH), NAMED(SYS),
};

struct signame signame_of(int number)
{
    struct signame name;
    if (number > 0 && (size_t)number < ARRAY_LENGTH(names) && names[number][0]) {
        memcpy(name.text, names[number], sizeof names[number]);
    } else if (number == SIGRTMIN) {
        snprintf(name.text, sizeof name.text, "RTMIN");
    } else if (number > SIGRTMIN && number <= SIGRTMAX) {
        snprintf(name.text, sizeof name.text, "RTMIN+%d", number - SIGRTMIN);
    } else {
        snprintf(name.text, sizeof name.text, "%d", number);
    }
    return name;
}

int signame_parse(const char *word)
{
    uint64_t number;
    if (number_parse_u64(word, &number)) {
        return number <= SIGNAL_MAX ? (int)number : -1;
    }
    word += strncmp(word, "SIG", 3) == 0 ? 3 : 0;
    if (strcmp(word, "RTMAX") == 0) {
        return SIGRTMAX;
    }
    if (strncmp(word, "RTMAX-", 6) == 0 && number_parse_u64(word + 6, &number)) {
        return number <= (uint64_t)(SIGRTMAX - SIGRTMIN) ? SIGRTMAX - (int)number : -1;
    }
    for (int candidate = 1; candidate <= SIGNAL_MAX; candidate++) {
        if (strcmp(word, signame_of(candidate).text) == 0) {
            return candidate;
        }
    }
    return -1;
}
