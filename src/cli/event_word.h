/* After -e, a word before `--` is another event, or a command with a `--` of its own. */
#ifndef TIMEM_CLI_EVENT_WORD_H
#define TIMEM_CLI_EVENT_WORD_H

#include <stdbool.h>

/* True for perf's common names, and for any name that is no program: a misspelt event then gets a
 * suggestion, where a missing command would only fail. */
bool word_is_event(const char *word);

#endif
