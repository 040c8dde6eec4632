/* Which files and mounts took the job's I/O, from `open_file` events. */
#include "timem/tables/open_files.h"

#include "table_type.h"
#include "timem/base/wording.h"

#define PATH_COLUMNS 40

/* A file is named outside the table if it took this part of all I/O. */
#define HEAVY_DIVISOR 5

static uint64_t bytes_of(const void *row)
{
    const struct file_io *io = row;
    return amount_sum(io->read_bytes, io->written_bytes);
}

static uint64_t possible_of(const void *row)
{
    return amount_sum(0, ((const struct file_io *)row)->possible_bytes);
}

static void print_mount(struct text *out, const struct file_io *io)
{
    wording_add_path(out, io->mount ? io->mount : "?", PATH_COLUMNS);
    if (io->mount_type) {
        text_add(out, " (");
        text_add_printable(out, io->mount_type);
        text_add(out, ")");
    }
}

static const struct row_field io_fields[] = {
    {FIELD(file_io, path, KEY), SHOWN_BY(4, "file", PATH, NULL)},
    {FIELD(file_io, possible_bytes, SUM), .absence = OMIT_IF_UNKNOWN, SHOWN(3, "perhaps", BYTES)},
#define MOUNT_FIELDS_FROM 2
    {FIELD(file_io, mount, KEY)},
    {FIELD(file_io, mount_type, FIRST)},
    {FIELD(file_io, read_bytes, SUM), SHOWN(1, "read", BYTES)},
    {FIELD(file_io, written_bytes, SUM), SHOWN(2, "written", BYTES)},
    {FIELD(file_io, from_ns, NONE), .absence = OMIT_IF_UNKNOWN},
};
const struct row_type file_io_type = {ROW_TYPE(file_io, io_fields),
                                      .sizes = {bytes_of, possible_of}, .held_max = 1024,
                                      .stored_max = 32, .shown_max = 8};
static const struct row_type mount_type = {.size = sizeof(struct file_io),
                                           .fields = io_fields + MOUNT_FIELDS_FROM,
                                           .field_count =
                                               ARRAY_LENGTH(io_fields) - MOUNT_FIELDS_FROM,
                                           .sizes = {bytes_of},
                                           .held_max = 256,
                                           .stored_max = 16};

static const struct row_field fields[] = {
    {FIELD_AT(open_files, "open_files", files, SUM), .rows = &file_io_type},
    {FIELD_AT(open_files, "mounts", mounts, SUM), .rows = &mount_type},
    {FIELD_AT(open_files, "unattributed_io.read_bytes", unattributed_read_bytes, SUM)},
    {FIELD_AT(open_files, "unattributed_io.written_bytes", unattributed_written_bytes, SUM)},
};
const struct row_type open_files_type = {ROW_TYPE(open_files, fields)};

static bool add_to(struct row_list *list, const struct row_type *type, const struct file_io *more)
{
    struct file_io blank = {more->path, more->mount, more->mount_type, VALUE_UNKNOWN,
                            .possible_bytes = VALUE_UNKNOWN};
    struct file_io *row = row_list_get(list, type, &blank);
    if (row) {
        row_add(type, row, more);
    }
    return row != NULL;
}

bool open_files_add(struct open_files *files, const struct file_io *more)
{
    return add_to(&files->files, &file_io_type, more) && add_to(&files->mounts, &mount_type, more);
}

/* An event that began before a window is left out of it. */
static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    (void)type;
    struct file_io more;
    bool ok = row_read(&file_io_type, &more, event) &&
              (more.from_ns < run->origin_ns || open_files_add(state, &more));
    row_free(&file_io_type, &more);
    return ok;
}

void open_files_summarize(struct open_files *files, cJSON *summary)
{
    struct file_io traced = {0};
    for (size_t i = 0; i < files->mounts.count; i++) {
        row_add(&mount_type, &traced, files->mounts.entries[i].row);
    }
    const cJSON *totals = json_get(summary, "totals");
    files->unattributed_read_bytes =
        u64_excess(amount_get(totals, "read_chars"), traced.read_bytes);
    files->unattributed_written_bytes =
        u64_excess(amount_get(totals, "written_chars"), traced.written_bytes);
    row_write(&open_files_type, files, summary);
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    (void)run;
    open_files_summarize(state, summary);
    return NULL;
}

static void tabulate(struct table *table, void *state, const cJSON *summary)
{
    (void)summary;
    struct open_files *files = state;
    if (files->files.count == 0) {
        return;
    }
    table->is_minor = true;
    table_title(table, "Open files: their I/O, estimated from how far their positions moved");
    row_list_rank(&files->files, &file_io_type, file_io_type.shown_max);
    struct row_view view = {table, &file_io_type, &files->files, NULL};
    row_view_add_all(&view, false);
    row_view_add(&view,
                 &(struct file_io){.read_bytes = files->unattributed_read_bytes,
                                   .written_bytes = files->unattributed_written_bytes},
                 "(unattributed)");
    for (size_t i = 0; i < files->mounts.count; i++) {
        const struct file_io *mount = files->mounts.entries[i].row;
        struct text name = {0};
        print_mount(&name, mount);
        table_note(table, "On %s: %s read, %s written", text_string(&name),
                   human_bytes((double)mount->read_bytes).text,
                   human_bytes((double)mount->written_bytes).text);
        text_free(&name);
    }
    table_note(table, "Unattributed: pipes, files that were open briefly, and pread or pwrite");
}

bool open_files_print_heaviest(struct text *out, const cJSON *summary)
{
    const cJSON *totals = json_get(summary, "totals");
    uint64_t least =
        amount_sum(amount_get(totals, "read_chars"), amount_get(totals, "written_chars")) /
        HEAVY_DIVISOR;
    struct open_files files;
    const struct file_io *found = NULL;
    bool ok = row_read(&open_files_type, &files, summary);
    for (size_t i = 0; ok && i < files.files.count && !(found && bytes_of(found) > least); i++) {
        const struct file_io *file = files.files.entries[i].row;
        if (file->path &&
            (bytes_of(file) > least || possible_of(file) > (found ? possible_of(found) : least))) {
            found = file;
        }
    }
    if (found) {
        text_add(out, bytes_of(found) > least ? "" : "perhaps ");
        wording_add_path(out, found->path, PATH_COLUMNS);
        text_add(out, " on ");
        print_mount(out, found);
    }
    row_free(&open_files_type, &files);
    return found != NULL;
}

const struct table_type open_files_table = {
    .key = "open_files",
    .label = "Open files",
    .state = &open_files_type,
    .is_sparse = true,
    .events = {"open_file"},
    .fold = fold,
    .summarize = summarize,
    .tabulate = tabulate,
};
