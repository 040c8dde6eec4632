/* Searches in the kernel's tables of locks and sockets. They take any bytes. */
#ifndef TIMEM_WAITS_TABLES_H
#define TIMEM_WAITS_TABLES_H

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* In /proc/locks: who took the lock for which `waiter` queues. 0 or less if it does not say. */
pid_t tables_find_lock(FILE *locks, pid_t waiter);

/* In net/tcp or net/tcp6: writes the far address of that socket, or its own if it listens, and
 * gives the inode of its other end if that is in the table too, or else 0. */
uint64_t tables_find_socket(FILE *sockets, uint64_t inode, char *address, size_t size);

#endif
