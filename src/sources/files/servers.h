/* The counts that NFS and Lustre clients keep for the node. Reading them asks no server. */
#ifndef TIMEM_FILES_SERVERS_H
#define TIMEM_FILES_SERVERS_H

#include "timem/base/mountinfo.h"
#include "timem/tables/open_files.h"

#include <stdio.h>

bool server_has_counts(const struct mountinfo *mount);

/* Fills in `counts`, since the mount was made, and `usual_other_ns`. False if nothing is known. */
bool server_read(const struct mountinfo *mount, struct file_server *server);

/* What is unknown, or has fallen as after a reset, gives an unknown difference. */
struct server_counts server_counts_since(struct server_counts now, struct server_counts before);

/* The parsers add what they find, and take any bytes. NFS's is for /proc/self/mountstats. */
typedef void server_parser(FILE *file, const struct mountinfo *mount, struct file_server *server);
server_parser nfs_parse, lustre_parse_stats, lustre_parse_md_stats, lustre_parse_rpc_stats,
    lustre_parse_import;

#endif
