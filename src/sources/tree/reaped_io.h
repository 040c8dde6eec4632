/* The I/O of the children that timem has reaped, taken from timem's own accounts. The change across
 * a reap gives that of a zombie whose own file is denied: non-dumpable, or on an older kernel. */
#ifndef TIMEM_SOURCES_TREE_REAPED_IO_H
#define TIMEM_SOURCES_TREE_REAPED_IO_H

#include "timem/base/procfs.h"

bool reaped_io_read(struct procfs_io *io);

#endif
