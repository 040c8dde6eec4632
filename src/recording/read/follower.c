#include "timem/recording/follower.h"

#include "frozen.h"
#include "summary_check.h"
#include "tail.h"

#include "timem/base/clock.h"
#include "timem/recording/load.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A write that is under way looks like damage, but not this many times in a row. */
#define FAILURES_MAX 4

struct follower {
    const char *path;
    struct follow_listener listener;
    const cJSON *model;
    uint64_t recent_ns; /* 0 if the listener wants every record */
    enum follow_state state;
    struct stat seen;
    struct text problem;
    unsigned failures;
    bool has_unread; /* the last look stopped before the file's end */

    /* While the file is open. A parser is large, and thousands of files may be followed. */
    struct parser *parser;
    struct fold *fold;

    /* Once it has ended; see frozen.h. */
    char *header;
    char *summary;
};

struct follower *follower_create(const char *path, struct follow_listener listener)
{
    struct follower *follower = calloc(1, sizeof *follower);
    if (follower) {
        follower->path = path;
        follower->listener = listener;
    }
    return follower;
}

void follower_keep_only_recent(struct follower *follower, uint64_t recent_ns)
{
    follower->recent_ns = recent_ns;
}

void follower_share_header(struct follower *follower, const cJSON *model)
{
    follower->model = model;
}

static void close_parser(struct follower *follower)
{
    if (follower->parser) {
        parser_close(follower->parser);
    }
    free(follower->parser);
    fold_destroy(follower->fold);
    follower->parser = NULL;
    follower->fold = NULL;
}

static void forget(struct follower *follower)
{
    if (follower->parser || follower->header) {
        follower->listener.forget(follower->listener.context);
    }
    close_parser(follower);
    free(follower->header);
    free(follower->summary);
    follower->header = follower->summary = NULL;
    follower->state = FOLLOW_WAITING;
}

void follower_destroy(struct follower *follower)
{
    if (follower) {
        forget(follower);
        text_free(&follower->problem);
        free(follower);
    }
}

/* `line` may be 0. */
static void note_failure(struct follower *follower, uint64_t line, const char *problem)
{
    if (line > 0) {
        text_printf(&follower->problem, "line %" PRIu64 ": ", line);
    }
    text_add_printable(&follower->problem, problem);
    follower->has_unread = ++follower->failures < FAILURES_MAX;
    follower->state = follower->has_unread ? follower->state : FOLLOW_FAILED;
}

static void share_header(struct parser *parser, const cJSON *model)
{
    for (cJSON *part = parser->header->child; part; part = part->next) {
        const cJSON *same = part->child ? json_get(model, part->string) : NULL;
        if (same && cJSON_Compare(part, same, true)) {
            cJSON_Delete(part->child);
            part->child = same->child;
            part->type |= cJSON_IsReference;
        }
    }
    parser_decode_layout(parser);
}

/* Takes over `fd`. */
static void begin(struct follower *follower, int fd)
{
    struct bytes *bytes;
    int status = bytes_open(fd, 0, &bytes);
    struct parser *parser = status < 0 ? NULL : malloc(sizeof *parser);
    if (status == 0 && !parser) {
        bytes_close(bytes);
        status = -ENOMEM;
    }
    if (status < 0) {
        note_failure(follower, 0, strerror(-status));
        return;
    }
    struct scanner *scanner = &parser->scanner;
    follower->parser = parser;
    struct document_index index = {0};
    status = parser_open(parser, bytes, &index, 0);
    document_index_free(&index);
    if (status == 0 && !parser->document.entries.is_original) {
        share_header(parser, follower->model);
        parser->follows = true;
        follower->state = FOLLOW_OPEN;
        follower->fold = follower->recent_ns > 0 ? parser_resume(parser, follower->recent_ns)
                                                 : fold_create(parser->header, &parser->layout);
        follower->listener.begin(follower->listener.context, parser->header, &parser->layout);
        struct record mark = {.event = follower->fold ? fold_last_mark(follower->fold) : NULL};
        if (mark.event) {
            follower->listener.add(follower->listener.context, &mark);
        }
        return;
    }
    bool is_cut = scanner->buffer && scanner->buffer[scanner->at] == '\0' &&
                  (scanner->state == SCANNER_MALFORMED || scanner->at == 0) &&
                  !bytes_problem(bytes);
    if (status == 0) {
        text_add(&follower->problem, "timemory's timem writes only at the end: use summary");
        follower->state = FOLLOW_FAILED;
    } else if (is_cut) {
        follower->has_unread = true;
    } else if (parser->is_foreign) {
        text_add(&follower->problem, "not a timem recording");
        follower->state = FOLLOW_FOREIGN;
    } else {
        note_failure(follower, 0, scanner->problem);
    }
    close_parser(follower);
}

/* Behind a document's last entry lies a summary that each flush replaces. It is worth reading once
 * the samples have stopped. */
static bool can_put_off(struct parser *parser, const struct record *record)
{
    return parser->is_document && record->sample && record->sample->trigger != TRIGGER_EXIT &&
           scanner_peek(&parser->scanner) == ']';
}

static void keep_only_records(struct follower *follower)
{
    struct parser *parser = follower->parser;
    if (follower->fold) {
        fold_summarize(follower->fold, parser->pass.yield.summary);
    }
    follower->header = frozen_create(parser->header);
    follower->summary = frozen_create(parser->pass.yield.summary);
    close_parser(follower);
}

static void read_on(struct follower *follower, bool is_first)
{
    struct parser *parser = follower->parser;
    struct scanner *scanner = &parser->scanner;
    struct record record;
    int status;
    bool is_put_off = false;
    parser->pass.is_paused = parser->pass.is_cut_off = parser->pass.is_damaged = false;
    while ((status = parser_next(parser, &record)) > 0) {
        record_fold(&record, follower->fold);
        follower->listener.add(follower->listener.context, &record);
        follower->failures = 0;
        parser->pass.is_paused = is_put_off = !is_first && can_put_off(parser, &record);
    }
    follower->state = status == 0 && !parser->pass.is_paused ? FOLLOW_ENDED : FOLLOW_OPEN;
    follower->has_unread = is_put_off || parser->pass.is_cut_off;
    if (status < 0 || parser->pass.is_damaged) {
        note_failure(follower, scanner->failed_line, scanner->problem);
    } else {
        follower->failures = 0;
    }
    scanner_rest(scanner);
    bytes_detach(parser->bytes, scanner_tell(scanner).offset);
    if (follower->state == FOLLOW_ENDED) {
        keep_only_records(follower);
    }
}

static bool is_unchanged(const struct stat *before, const struct stat *now)
{
    return before->st_ino == now->st_ino && before->st_size == now->st_size &&
           before->st_mtim.tv_sec == now->st_mtim.tv_sec &&
           before->st_mtim.tv_nsec == now->st_mtim.tv_nsec;
}

/* A file that is gone may come back: timem restores its recording at the end. */
static int open_file(struct follower *follower, struct stat *about)
{
    int fd = open(follower->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0 && fstat(fd, about) == 0) {
        return fd;
    }
    int error = errno;
    if (fd >= 0) {
        close(fd);
    }
    if (follower->state != FOLLOW_ENDED && follower->state != FOLLOW_FOREIGN) {
        text_truncate(&follower->problem, 0);
        text_add(&follower->problem, error == ENOENT ? "the file is gone" : strerror(error));
        follower->state = error == EACCES ? FOLLOW_FAILED : follower->state;
        follower->has_unread = true;
    }
    return -1;
}

bool follower_look(struct follower *follower)
{
    struct stat about;
    int fd = open_file(follower, &about);
    if (fd < 0) {
        return false;
    }
    bool has_changed = !is_unchanged(&follower->seen, &about);
    if (!has_changed && !follower->has_unread) {
        close(fd);
        return false;
    }
    follower->seen = about;
    follower->has_unread = false;
    text_truncate(&follower->problem, 0);
    bool goes_on = follower->parser != NULL;
    if (goes_on && bytes_attach(follower->parser->bytes, fd, &about)) {
        read_on(follower, false);
        return has_changed;
    }
    /* The old bytes have taken the descriptor, and close it. */
    fd = goes_on ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : fd;
    forget(follower);
    begin(follower, fd);
    if (follower->parser) {
        read_on(follower, true);
    }
    return has_changed;
}

enum follow_state follower_state(const struct follower *follower)
{
    return follower->state;
}

const char *follower_problem(const struct follower *follower)
{
    return text_string(&follower->problem);
}

uint64_t follower_changed_unix_ns(const struct follower *follower)
{
    return (uint64_t)follower->seen.st_mtim.tv_sec * NS_PER_S;
}

cJSON *follower_create_header(const struct follower *follower)
{
    const struct parser *parser = follower->parser;
    return parser ? cJSON_CreateObjectReference(parser->header->child)
                  : frozen_thaw(follower->header);
}

cJSON *follower_create_summary(const struct follower *follower)
{
    const struct parser *parser = follower->parser;
    if (!parser) {
        return frozen_thaw(follower->summary);
    }
    cJSON *summary =
        summary_from_samples(&parser->layout, &parser->pass.totals, &parser->pass.counts);
    if (follower->fold) {
        fold_summarize(follower->fold, summary);
    }
    return summary;
}
