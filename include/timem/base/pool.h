/* Runs numbered tasks on a few threads, with a result that does not depend on their timing: each
 * task does in its turn whatever others can see, and the turns go by number.
 *
 * There is a thread for each CPU, up to four. While they mostly wait, as for a shared file system,
 * more are added. */
#ifndef TIMEM_POOL_H
#define TIMEM_POOL_H

#include <stdbool.h>
#include <stddef.h>

typedef void pool_task(void *context, size_t index);

/* Returns when the tasks 0 to `count` - 1 are done. Unless `doing` is NULL, the progress line
 * shows it: "reading file 7 of 900". Within a task, this runs its own tasks one by one, and those
 * must not log. */
void pool_run(size_t count, const char *doing, pool_task *task, void *context);

/* Waits until every earlier task has had its turn. The turn lasts until the task returns or passes
 * it. Logging a message waits in the same way. Outside a task, these do nothing. */
void pool_wait_turn(void);
void pool_pass_turn(void);

/* Whether pool_wait_turn would return at once. */
bool pool_has_turn(void);

#endif
