/* Parquet, written by DuckDB's command from our own CSV:
 *
 *     a child of ours -> pipe -> duckdb -> unnamed temporary file -> the request's output
 *
 * DuckDB is given descriptors alone, so no file name reaches its SQL. */
#include "timem/analyze/commands.h"
#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/tally.h"
#include "timem/model/event.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define DUCKDB "duckdb"

/* Above the CSV's limit on columns, so that the CSV's writer is the one to report an excess. */
#define KEYS_MAX 2048

/* What the values under a key were, as bits. */
enum {
    SEEN_INTEGER = 1,
    SEEN_REAL = 2,
    SEEN_BOOL = 4,
    SEEN_OTHER = 8
};

/* The records to export. */
struct schema {
    bool of_samples;
    const struct event_type *type; /* NULL for samples too */
    struct tally keys;             /* of an unknown type; each one's sum holds its SEEN bits */
};

static uint64_t classify(const cJSON *item)
{
    int64_t integer;
    if (cJSON_IsRaw(item)) {
        return number_parse_i64(item->valuestring, &integer) ? SEEN_INTEGER : SEEN_REAL;
    }
    return cJSON_IsNull(item) ? 0 : cJSON_IsBool(item) ? SEEN_BOOL : SEEN_OTHER;
}

static bool find_key_types(struct tally *keys, const struct input *input, const char *type)
{
    struct reader *reader;
    if (reader_open(input, NULL, &reader) < 0) {
        return false;
    }
    struct record record;
    int status;
    while ((status = reader_next(reader, &record)) > 0) {
        const cJSON *item = record_is(&record, type) ? record.event->child : NULL;
        for (; item && keys->count < KEYS_MAX; item = item->next) {
            tally_add(keys, item->string, 0)->sum |= classify(item);
        }
    }
    reader_close(reader);
    return status == 0;
}

/* Integers are signed wherever they fit, so that a query can subtract them. Addresses do not. */
static const char *sql_type_of_field(const struct event_field *field)
{
    static const char *const by_kind[] = {
        [FIELD_U64] = "BIGINT",    [FIELD_I64] = "BIGINT",    [FIELD_BOOL] = "BOOLEAN",
        [FIELD_TEXT] = "VARCHAR",  [FIELD_WORDS] = "VARCHAR", [FIELD_LIST] = "BIGINT[]",
        [FIELD_COUNTS] = "VARCHAR"};
    bool is_address =
        strcmp(field->name, "address_space_bytes") == 0 || strcmp(field->name, "offset") == 0;
    return is_address ? "UBIGINT" : by_kind[field->kind];
}

static const char *sql_type(const struct schema *schema, const char *column)
{
    for (size_t i = 0; schema->type && i < schema->type->field_count; i++) {
        if (strcmp(schema->type->fields[i].name, column) == 0) {
            return sql_type_of_field(&schema->type->fields[i]);
        }
    }
    const struct tally_entry *key = tally_find(&schema->keys, column);
    if (key && key->sum == SEEN_BOOL) {
        return "BOOLEAN";
    }
    if (key) {
        return key->sum >= SEEN_BOOL ? "VARCHAR" : key->sum & SEEN_REAL ? "DOUBLE" : "BIGINT";
    }
    bool is_number = schema->of_samples
                         ? strcmp(column, "trigger") != 0 && strcmp(column, "recording") != 0
                         : strcmp(column, "t_ns") == 0 || strcmp(column, "rank") == 0;
    return is_number ? "BIGINT" : "VARCHAR";
}

/* Reads a field of the CSV's heading byte by byte, which leaves the rows in the pipe. Returns what
 * ended it: ',' or '\n', or 0 for the end of the input. */
static char read_column_name(int csv, struct text *name)
{
    bool quoted = false;
    char before = 0;
    text_truncate(name, 0);
    for (char byte; read(csv, &byte, 1) == 1; before = byte) {
        if (byte == '"') {
            quoted = !quoted;
            text_add_bytes(name, &byte, quoted && before == '"');
        } else if (!quoted && (byte == ',' || byte == '\n')) {
            return byte;
        } else if (quoted || byte != '\r') {
            text_add_bytes(name, &byte, 1);
        }
    }
    return 0;
}

/* Quotes a column's name, which can be any text that a user gave to a counter. */
static void add_sql_string(struct text *sql, const char *string)
{
    text_add(sql, "'");
    for (; *string; string++) {
        text_add_bytes(sql, "'", *string == '\'');
        text_add_bytes(sql, string, 1);
    }
    text_add(sql, "'");
}

/* False if the CSV ended within its heading; its writer has then said why. */
static bool build_statement(struct text *sql, int csv, const struct schema *schema, int parquet)
{
    text_add(sql, "COPY (SELECT * FROM read_csv('/dev/stdin', auto_detect = false, header = false, "
                  "delim = ',', quote = '\"', escape = '\"', new_line = '\\r\\n', "
                  "allow_quoted_nulls = false, columns = {");
    struct text name = {0};
    char end = ',';
    while (end == ',') {
        end = read_column_name(csv, &name);
        add_sql_string(sql, text_string(&name));
        text_printf(sql, ": '%s'%s", sql_type(schema, text_string(&name)), end == ',' ? ", " : "");
    }
    text_free(&name);
    text_printf(sql, "})) TO '/dev/fd/%d' (FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false)",
                parquet);
    return end == '\n';
}

static int await(pid_t pid)
{
    int status = W_EXITCODE(REPORT_TROUBLE, 0);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
}

static bool run_duckdb(const char *sql, int csv)
{
    /* Without the user's ~/.duckdbrc, which could change how it reads or writes. */
    const char *words[] = {DUCKDB, "-batch", "-bail", "-init", "/dev/null", "-c", sql, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, csv, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid;
    int error = posix_spawnp(&pid, DUCKDB, &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error == ENOENT) {
        log_error("Parquet needs DuckDB's command, and no `" DUCKDB "` is on PATH: get it from "
                  "https://duckdb.org, or use --format csv");
        return false;
    }
    if (error) {
        log_error("cannot run " DUCKDB ": %s", strerror(error));
        return false;
    }
    int status = await(pid);
    if (WIFSIGNALED(status)) {
        log_error(DUCKDB " was killed by signal %d", WTERMSIG(status));
    } else if (status != 0) {
        log_error(DUCKDB " could not write the Parquet (status %d)", WEXITSTATUS(status));
    }
    return status == 0;
}

/* Returns the pid of the child, and in `csv` the pipe that it writes; -1 on failure. */
static pid_t start_csv_writer(const struct report_request *request, int *csv)
{
    int ends[2] = {-1, -1};
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid == 0) {
        close(ends[0]);
        signal(SIGPIPE, SIG_DFL);
        struct report_request piped = *request;
        piped.out = fdopen(ends[1], "w");
        piped.verbatim = true;
        bool written = piped.out && report_export_csv(&piped) == REPORT_OK && !fclose(piped.out);
        _exit(written ? REPORT_OK : REPORT_TROUBLE);
    }
    if (pid < 0) {
        log_error("cannot start a process: %s", strerror(errno));
        fd_close(&ends[0]);
    }
    fd_close(&ends[1]);
    *csv = ends[0];
    return pid;
}

static bool convert(const struct report_request *request, const struct schema *schema, int parquet)
{
    int csv;
    /* If our parent left SIGCHLD ignored, the children's statuses would be lost. */
    signal(SIGCHLD, SIG_DFL);
    pid_t writer = start_csv_writer(request, &csv);
    if (writer < 0) {
        return false;
    }
    struct text sql = {0};
    bool converted = build_statement(&sql, csv, schema, parquet) && run_duckdb(sql.data, csv);
    text_free(&sql);
    close(csv);
    int status = await(writer);
    if (WIFSIGNALED(status) && (converted || WTERMSIG(status) != SIGPIPE)) {
        log_error("reading the recording was ended by signal %d", WTERMSIG(status));
    }
    return converted && status == 0;
}

/* The descriptor is not close-on-exec, because DuckDB writes to it. */
static int open_temporary_file(void)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    struct text path = {0};
    text_printf(&path, "%s/timem-XXXXXX", folder);
    int fd = mkstemp(path.data);
    if (fd < 0) {
        log_error("cannot make a temporary file in %s (set TMPDIR): %s", folder, strerror(errno));
    } else {
        unlink(path.data);
    }
    text_free(&path);
    return fd;
}

static bool copy_out(const struct report_request *request, int parquet)
{
    char block[1 << 16];
    ssize_t size = 0;
    off_t copied = 0;
    bool written = true;
    while (written && (size = pread(parquet, block, sizeof block, copied)) > 0) {
        written = fwrite(block, 1, (size_t)size, request->out) == (size_t)size;
        copied += size;
    }
    if (size < 0 || copied == 0) {
        log_error("cannot read what " DUCKDB " wrote: %s", size ? strerror(errno) : "it is empty");
    }
    return written && size == 0 && copied > 0;
}

enum report_status report_export_parquet(const struct report_request *request)
{
    struct schema schema = {.of_samples = strcmp(request->records, "sample") == 0,
                            .type = event_type_find(request->records)};
    bool has_types = true;
    for (size_t i = 0; !schema.of_samples && !schema.type && i < request->input_count; i++) {
        has_types =
            has_types && find_key_types(&schema.keys, &request->inputs[i], request->records);
    }
    int parquet = has_types ? open_temporary_file() : -1;
    bool done = parquet >= 0 && convert(request, &schema, parquet) && copy_out(request, parquet);
    tally_free(&schema.keys);
    fd_close(&parquet);
    return done ? REPORT_OK : REPORT_TROUBLE;
}
