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
typedef void pool_sequel(void *context, void *result);

/* Returns when the tasks 0 to `count` - 1 are done. Unless `doing` is NULL, the progress line
 * shows it: "reading file 7 of 900". Within one of several tasks, this runs its own tasks one by
 * one, and those must not log. */
void pool_run(size_t count, const char *doing, pool_task *task, void *context);

/* A task's last call, if any: has `sequel` run in its turn. The thread can go on meanwhile, so
 * short tasks should prefer this to waiting. */
void pool_leave_for_turn(pool_sequel *sequel, void *result);

/* Waits until every earlier task has had its turn, which then lasts until the task returns. Logging
 * a message waits in the same way. Outside a task, it does nothing. */
void pool_wait_turn(void);

/* Whether pool_wait_turn would not have to wait. */
bool pool_has_turn(void);

#endif
