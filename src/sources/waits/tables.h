/* Searches in the kernel's tables of locks and sockets. They take any bytes. */
#ifndef TIMEM_WAITS_TABLES_H
#define TIMEM_WAITS_TABLES_H

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* The pid that took the lock for which `waiter` queues, from /proc/locks; 0 or less if that does
 * not say. */
pid_t tables_find_lock(FILE *locks, pid_t waiter);

/* Finds a socket in net/tcp or net/tcp6, and writes its far address, or its own if it listens.
 * Returns the inode of its other end if that is in the table too, or else 0. */
uint64_t tables_find_socket(FILE *sockets, uint64_t inode, char *address, size_t size);

#endif
