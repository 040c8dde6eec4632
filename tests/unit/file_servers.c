#include "../../src/sources/files/servers.h"
#include "rendered_tables.h"
#include "timem/base/fd.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>

static char root[] = "/tmp/timem-lustre-XXXXXX";

static void put(const char *name, const char *content)
{
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    cr_assert_eq(fd_make_parents(path), 0);
    FILE *file = fopen(path, "w");
    fputs(content, file);
    fclose(file);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

#define RPC_STATS                                                                                  \
    "snapshot_time:         1.5 (secs.nsecs)\nread RPCs in flight:  0\n\n\t\t\tread\t\t\twrite\n"  \
    "pages per rpc         rpcs   % cum % |       rpcs   % cum %\n"                                \
    "1:\t\t         3  30  30   |          0   0   0\n"                                            \
    "256:\t\t         7  70 100   |         20 100 100\n\n\t\t\tread\t\t\twrite\n"                 \
    "rpcs in flight        rpcs   % cum % |       rpcs   % cum %\n"                                \
    "1:\t\t        10 100 100   |         20 100 100\n"

/* The files follow the formats in Lustre's source; they are not from a real mount. */
Test(file_servers, lustre_sums_the_targets_of_one_file_system)
{
    setenv("TIMEM_DEVICE_ROOT", mkdtemp(root), 1);
    put("proc/fs/lustre/osc/work-OST0000-osc-ffff1/rpc_stats", RPC_STATS);
    put("proc/fs/lustre/osc/work-OST0001-osc-ffff1/rpc_stats", RPC_STATS);
    put("proc/fs/lustre/osc/work2-OST0000-osc-ffff2/rpc_stats", RPC_STATS);
    put("proc/fs/lustre/mdc/work-MDT0000-mdc-ffff1/md_stats",
        "snapshot_time 1700000000.1 secs.nsecs\nclose 5 samples [reqs]\ngetattr  12 samples "
        "[reqs]\n");
    put("proc/fs/lustre/mdc/work-MDT0000-mdc-ffff1/import",
        "import:\n    rpcs:\n       inflight: 0\n       avg_waittime: 2627 usec\n");
    struct mountinfo mount = {.type = "lustre", .source = "10.0.0.1@o2ib:10.0.0.2@o2ib:/work/me"};
    struct file_server server;
    cr_assert(server_read(&mount, &server));
    cr_assert(server.counts.reads == 20 && server.counts.writes == 40 &&
              server.counts.others == 17);
    cr_assert_eq(server.usual_other_ns, 2627000);
    cr_assert(server.counts.read_bytes == VALUE_UNKNOWN && server.counts.read_ns == VALUE_UNKNOWN);

    put("sys/kernel/debug/lustre/llite/work-ffff1/stats",
        "read_bytes 3 samples [bytes] 1 4096 5000\n");
    cr_assert(server_read(&mount, &server));
    cr_assert(server.counts.read_bytes == 5000 && server.counts.written_bytes == 0);
    mount.source = "10.0.0.1@tcp:/other";
    cr_assert(!server_read(&mount, &server));
    nftw(root, remove_one, 8, FTW_DEPTH);
}

Test(file_servers, nfs_takes_one_mount_and_distrusts_absurd_times)
{
    char text[] = "device a:/bc mounted on /c with fstype nfs4 statvers=1.1\n"
                  "\t        READ: 99 99 0 1 1 1 1 1 0\n"
                  "device a:/b mounted on /b with fstype nfs4 statvers=1.1\n"
                  "\tevents:\t1 2 3 4 5 6 7 8 9\n\tbytes:\t1 2 3 4 500 600 7 8\n"
                  "\txprt:\ttcp 1 2 3 4 5 6 7 8 9\n\tper-op statistics\n"
                  "\t        READ: 2 3 1 40 90 1 3 5 0\n"
                  "\t     GETATTR: 4 4 0 40 90 1 3 18446743919241604546 0\n"
                  "device a:/b mounted on /again with fstype nfs4 statvers=1.1\n"
                  "\t        READ: 2 3 1 40 90 1 3 5 0\n";
    FILE *file = fmemopen(text, strlen(text), "r");
    struct file_server server = {0};
    nfs_parse(file, &(struct mountinfo){.source = "a:/b"}, &server);
    fclose(file);
    struct server_counts expected = {500, 600, 2, 5000000, .others = 4, .timeouts = 1};
    cr_assert_arr_eq(&server.counts, &expected, sizeof expected);
    cr_assert_eq(server_counts_since((struct server_counts){0}, expected).reads, VALUE_UNKNOWN);
}

Test(file_servers, ranks_on_one_node_do_not_add_up)
{
    cJSON *rank = cJSON_Parse("{\"file_servers\": [{\"host\": \"n1\", \"mount\": \"/w\","
                              "\"mount_type\": \"nfs\", \"reads\": 10, \"read_ns\": 50000000}]}");
    struct tables *sum = tables_create(NULL, 0);
    tables_merge(sum, NULL, rank, SIDE_BY_SIDE);
    tables_merge(sum, NULL, rank, SIDE_BY_SIDE);
    cJSON *job = cJSON_CreateObject();
    cr_assert(tables_summarize(sum, job));
    struct text out = {0};
    render_tables(&out, job, true);
    const char *shown = text_string(&out);
    cr_assert(strstr(shown, "10 x 5.00 ms") && strstr(shown, "not the job's"), "%s", shown);
    text_free(&out);
    tables_destroy(sum);
    cJSON_Delete(job);
    cJSON_Delete(rank);
}
