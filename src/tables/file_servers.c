/* What the node asked of the NFS and Lustre servers that the job used, from `file_server` events.
 * Ranks on one node see the same counts, so of runs side by side the highest is taken. */
#include "table_type.h"
#include "timem/base/wording.h"
#include "timem/tables/open_files.h"

#include <inttypes.h>

#define MOUNT_COLUMNS 40

static uint64_t requests_of(const void *row)
{
    const struct server_counts *counts = &((const struct file_server *)row)->counts;
    return amount_sum(amount_sum(0, counts->reads), amount_sum(counts->writes, counts->others));
}

static void add_requests(struct cell *cell, uint64_t ns)
{
    if (cell->number == VALUE_UNKNOWN || cell->number == 0) {
        text_add(&cell->text, "-");
        return;
    }
    text_printf(&cell->text, "%" PRIu64, cell->number);
    if (ns != VALUE_UNKNOWN) {
        text_printf(&cell->text, " x %s", human_duration((double)ns / (double)cell->number).text);
    }
}

static void show_reads(struct cell *cell)
{
    add_requests(cell, ((const struct file_server *)cell->row)->counts.read_ns);
}

static void show_writes(struct cell *cell)
{
    add_requests(cell, ((const struct file_server *)cell->row)->counts.write_ns);
}

static void show_others(struct cell *cell)
{
    add_requests(cell, ((const struct file_server *)cell->row)->counts.other_ns);
}

static void show_mount(struct cell *cell)
{
    const struct file_server *server = cell->row;
    text_printf(&cell->text, "%s (%s) on %s", server->mount ? server->mount : "?",
                server->mount_type ? server->mount_type : "?", server->host ? server->host : "?");
}

#define COUNT(member)                                                                              \
    FIELD_AT(file_server, #member, counts.member, SPAN), .absence = NULL_IF_UNKNOWN

static const struct row_field server_fields[] = {
    {FIELD(file_server, host, KEY)},
    {FIELD(file_server, mount, KEY), SHOWN_BY(6, "mount", NAME, show_mount)},
    {FIELD(file_server, mount_type, FIRST)},
    {FIELD(file_server, from_ns, NONE), .absence = OMIT_IF_UNKNOWN},
    {FIELD(file_server, observed_ns, SPAN)},
    {COUNT(read_bytes), SHOWN(1, "read", BYTES)},
    {COUNT(written_bytes), SHOWN(2, "written", BYTES)},
    {COUNT(reads), SHOWN_BY(3, "reads", RIGHT, show_reads)},
    {COUNT(read_ns)},
    {COUNT(writes), SHOWN_BY(4, "writes", RIGHT, show_writes)},
    {COUNT(write_ns)},
    {COUNT(others), SHOWN_BY(5, "other requests", RIGHT, show_others)},
    {COUNT(other_ns)},
    {COUNT(timeouts)},
    {FIELD(file_server, usual_other_ns, MAX), .absence = OMIT_IF_UNKNOWN},
};
const struct row_type file_server_type = {ROW_TYPE(file_server, server_fields),
                                          .sizes = {requests_of}, .held_max = 1024,
                                          .stored_max = 64, .shown_max = 4};

static const struct row_field fields[] = {
    {FIELD_AT(file_servers, "file_servers", rows, SUM), .rows = &file_server_type},
};
const struct row_type file_servers_type = {ROW_TYPE(file_servers, fields)};

static bool add_record(struct file_servers *servers, const cJSON *record)
{
    const struct merging later = {ONE_AFTER_OTHER, VALUE_UNKNOWN};
    struct file_server *row = row_list_merge(&servers->rows, &file_server_type, record, &later);
    if (row) {
        row->from_ns = VALUE_UNKNOWN;
    }
    return row != NULL;
}

bool file_servers_add(struct file_servers *servers, const struct file_server *more)
{
    struct file_server copy = *more;
    cJSON *record = row_write(&file_server_type, &copy, cJSON_CreateObject());
    bool ok = record && add_record(servers, record);
    cJSON_Delete(record);
    return ok;
}

static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    (void)type;
    return amount_get(event, "from_ns") < run->origin_ns || add_record(state, event);
}

static void tabulate(struct table *table, void *state, const cJSON *summary)
{
    (void)summary;
    const struct row_list *rows = &((struct file_servers *)state)->rows;
    if (rows->count == 0) {
        return;
    }
    table->is_minor = true;
    table_title(table,
                "File servers: the whole node's requests, not the job's, and their mean time");
    row_view_add_all(&(struct row_view){table, &file_server_type, rows, NULL}, false);
    for (size_t i = 0; i < rows->count && i < file_server_type.shown_max; i++) {
        const struct file_server *server = rows->entries[i].row;
        const char *mount = server->mount ? server->mount : "?";
        if (server->usual_other_ns != VALUE_UNKNOWN) {
            table_note(table, "Since %s was mounted, its metadata requests have taken %s each",
                       mount, human_duration((double)server->usual_other_ns).text);
        }
        if (amount_sum(0, server->counts.timeouts) > 0) {
            table_note(table, "Requests to %s that timed out: %" PRIu64, mount,
                       server->counts.timeouts);
        }
    }
}

bool file_servers_print_slowest(struct text *out, const cJSON *summary)
{
    static const char *const kinds[][3] = {{"reads", "read_ns", "reads"},
                                           {"writes", "write_ns", "writes"},
                                           {"others", "other_ns", "metadata requests"}};
    /* The first row has the most requests. Requests overlap, so the times can exceed the run's. */
    const cJSON *server = cJSON_GetArrayItem(json_get(summary, "file_servers"), 0);
    const char *const *slowest = kinds[0];
    for (size_t i = 1; i < ARRAY_LENGTH(kinds); i++) {
        if (amount_get(server, kinds[i][1]) > amount_get(server, slowest[1])) {
            slowest = kinds[i];
        }
    }
    uint64_t count = amount_get(server, slowest[0]);
    uint64_t ns = amount_get(server, slowest[1]);
    if (count == 0 || ns <= amount_get(server, "observed_ns") / 10 ||
        !json_get_text(server, "mount")) {
        return false;
    }
    wording_add_path(out, json_get_text(server, "mount"), MOUNT_COLUMNS);
    text_printf(out, " took %s for each of the node's %" PRIu64 " %s",
                human_duration((double)ns / (double)count).text, count, slowest[2]);
    return true;
}

const struct table_type file_servers_table = {
    .key = "file_servers",
    .label = "File servers",
    .state = &file_servers_type,
    .is_sparse = true,
    .events = {"file_server"},
    .fold = fold,
    .tabulate = tabulate,
};
