/* The columns of a traced system call. */
#ifndef TIMEM_SYSCALL_EVENT_H
#define TIMEM_SYSCALL_EVENT_H

#include "timem/event.h"

extern const struct event_type syscall_event;

#endif
