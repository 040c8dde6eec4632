#include "replacement.h"

#include "timem/base/clock.h"
#include "timem/base/procfs.h"
#include "timem/model/job_identity.h"
#include "timem/model/sample.h"
#include "timem/recording/existing_file.h"
#include "timem/recording/gzip.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Each try that fails means that another run took or freed the name at that moment. */
#define TRIES_MAX 100

/* A part of a job in words, "step 2 of this job", and as a piece of a file's name, ".step2". */
struct part {
    char words[64];
    char tag[48];
};

static bool are_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* `number` may be from another's file, so only letters and digits get into a name. */
static struct part name_part(const char *kind, const char *number, const char *whole)
{
    static const char plain[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    struct part part = {0};
    if (number && strlen(number) <= 20 && strspn(number, plain) == strlen(number)) {
        snprintf(part.words, sizeof part.words, "%s %.20s of this %s", kind, number, whole);
        snprintf(part.tag, sizeof part.tag, ".%s%.20s", kind, number);
    } else {
        snprintf(part.words, sizeof part.words, "another %s of this %s", kind, whole);
    }
    return part;
}

static struct part name_numbered_part(const char *kind, uint64_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, number);
    return name_part(kind, number == VALUE_UNKNOWN ? NULL : digits, "job");
}

/* Whether `job` is another attempt, step, rank or array task than `other`, of the same job. */
static bool find_difference(const struct job_identity *job, const struct job_identity *other,
                            struct part *part)
{
    if (!are_equal(job->id, other->id)) {
        *part = name_part("task", job->array_task, "array");
        return job->array_id && are_equal(job->array_id, other->array_id);
    }
    if (job->attempt != other->attempt) {
        *part = name_numbered_part("attempt", job->attempt);
    } else if (job_identity_compare_launches(job, other) != 0) {
        *part = name_part("step", are_equal(job->step, other->step) ? NULL : job->step, "job");
    } else if (job->rank != other->rank) {
        *part = name_numbered_part("rank", job->rank);
    } else {
        return false;
    }
    return true;
}

/* A scheduler starts a session for each attempt, so a run that began before our session did cannot
 * be an earlier command of this script. When in doubt, it is taken for another attempt's. */
static bool began_in_our_session(const cJSON *old_header, const cJSON *header)
{
    struct procfs_stat leader;
    if (!are_equal(json_get_text(old_header, "host"), json_get_text(header, "host")) ||
        !procfs_read_stat(getsid(0), &leader)) {
        return false;
    }
    uint64_t leader_boot_ns = leader.start_ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
    uint64_t began_ns = json_get_u64(old_header, "started_unix_ns");
    return began_ns != VALUE_UNKNOWN &&
           began_ns >= clock_unix_ns() - clock_boot_ns() + leader_boot_ns;
}

/* With a lock of fcntl's kind, every close would wait for a dead NFS server; see sink_abandon. */
void replacement_mark_in_use(int fd)
{
    flock(fd, LOCK_SH | LOCK_NB);
}

/* Without locks the answer is no. The writer then goes on, in a file that was renamed. */
static bool is_in_use(const char *path)
{
    int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC); /* NFS locks need the right to write */
    bool is_locked = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (fd >= 0) {
        close(fd);
    }
    return is_locked;
}

enum action {
    ACTION_REPLACE,
    ACTION_RENAME_OLD,
    ACTION_RENAME_NEW,
    ACTION_REFUSE
};

struct plan {
    enum action action;
    const char *refusal;
    struct part old_part;
    struct part new_part;
};

static struct plan plan_for_recording(const cJSON *header, const cJSON *old_header,
                                      const char *path)
{
    struct job_identity job = job_identity_decode(header);
    struct job_identity old = job_identity_decode(old_header);
    struct plan plan = {.action = ACTION_REPLACE};
    if (!job.id || !old.id) {
        return plan;
    }
    bool is_other_part = find_difference(&old, &job, &plan.old_part);
    find_difference(&job, &old, &plan.new_part);
    if (!is_other_part && !are_equal(old.id, job.id)) {
        return plan;
    }
    if (!is_other_part) {
        plan.old_part = name_part("run", NULL, "job");
        is_other_part = job.attempt == VALUE_UNKNOWN && !began_in_our_session(old_header, header);
    }
    plan.action = is_in_use(path) ? ACTION_RENAME_NEW
                  : is_other_part ? ACTION_RENAME_OLD
                                  : ACTION_REPLACE;
    return plan;
}

static struct plan make_plan(const cJSON *header, const struct existing_file *old, const char *path)
{
    struct plan plan = {.action = ACTION_REPLACE};
    if (old->error) {
        plan.refusal = strerror(-old->error);
    } else if (header && old->content != CONTENT_NOTHING && old->content != CONTENT_RECORDING) {
        plan.refusal = "it exists and is not a recording";
    } else if (!header && old->content != CONTENT_NOTHING && old->content != CONTENT_SAMPLE_LOG) {
        plan.refusal = "it exists and is not a log of samples";
    } else {
        plan = plan_for_recording(header, old->header, path);
    }
    if (!plan.refusal && plan.action != ACTION_RENAME_NEW && old->is_read_only) {
        plan.refusal = "it is read-only";
    }
    plan.action = plan.refusal ? ACTION_REFUSE : plan.action;
    return plan;
}

/* Names the draft run.TAG.json, or else run.TAG.2.json and so on, for a `path` of run.json. The
 * suffix stays last, so that timem-report finds the file in its folder. */
static int publish_beside(struct draft *draft, int fd, const char *path, const char *tag,
                          struct text *taken)
{
    const char *suffix = text_has_suffix(path, GZIP_RECORDING_SUFFIX)
                             ? path + strlen(path) - strlen(GZIP_RECORDING_SUFFIX)
                             : strrchr(path, '.');
    int error = -EEXIST;
    for (unsigned number = *tag ? 1 : 2; error == -EEXIST; number++) {
        text_truncate(taken, 0);
        text_printf(taken, "%.*s%s", (int)(suffix - path), path, tag);
        if (number > 1) {
            text_printf(taken, ".%u", number);
        }
        text_add(taken, suffix);
        error = taken->failed ? -ENOMEM : draft_publish_if_free(draft, fd, taken->data);
    }
    return error;
}

static int rename_new(const struct plan *plan, struct draft *draft, int fd, struct text *path,
                      size_t shown_from)
{
    struct text taken = {0};
    int error = publish_beside(draft, fd, path->data, plan->new_part.tag, &taken);
    if (error) {
        text_free(&taken);
        return error;
    }
    const char *wanted = path->data + shown_from;
    if (plan->refusal) {
        log_warning("cannot record to '%s': %s; recording to '%s'", wanted, plan->refusal,
                    taken.data + shown_from);
    } else {
        log_warning("'%s' is being written by %s; recording to '%s'", wanted, plan->old_part.words,
                    taken.data + shown_from);
    }
    text_free(path);
    *path = taken;
    return 0;
}

/* Gives a withdrawn file a name beside `path`, and says so. */
static int set_aside(struct draft *withdrawn, const struct part *part, const char *path,
                     size_t shown_from)
{
    struct text taken = {0};
    int error = publish_beside(withdrawn, -1, path, part->tag, &taken);
    if (!error) {
        log_warning("'%s' held %s, which is now '%s'", path + shown_from, part->words,
                    taken.data + shown_from);
    }
    text_free(&taken);
    return error;
}

void replacement_put_back(struct draft *withdrawn, const char *path, size_t shown_from)
{
    int error = draft_publish_if_free(withdrawn, -1, path);
    if (error == -EEXIST) {
        error = set_aside(withdrawn, &(struct part){.words = "another run"}, path, shown_from);
    }
    if (error) {
        log_warning("cannot put '%s' back: %s; it is now '%s'", path + shown_from, strerror(-error),
                    withdrawn->temporary);
        draft_abandon(withdrawn);
    }
}

/* Frees the name. Another run may have taken it since the file was examined, even with the same
 * inode number, so the file's fate is decided under its hidden name, where no other run can reach
 * it. */
static int move_old(struct replacement *replacement, bool is_in_job, const char *path,
                    size_t shown_from)
{
    struct draft moved = {0};
    int error = draft_withdraw(&moved, path);
    if (error) {
        return error == -ENOENT ? 0 : error;
    }
    struct existing_file old;
    existing_file_examine_moved(&old, moved.temporary, path, is_in_job);
    struct plan plan = make_plan(replacement->header, &old, moved.temporary);
    existing_file_free(&old);
    if (plan.action == ACTION_REPLACE) {
        draft_discard(&replacement->replaced);
        replacement->replaced = moved;
        return 0;
    }
    if (plan.action == ACTION_RENAME_OLD) {
        error = set_aside(&moved, &plan.old_part, path, shown_from);
    }
    if (moved.temporary) {
        replacement_put_back(&moved, path, shown_from);
    }
    return error;
}

const char *replacement_publish(struct replacement *replacement, struct draft *draft, int fd,
                                struct text *path, size_t shown_from)
{
    /* Only a run within a job cares whose recording it replaces. */
    bool is_in_job = job_identity_decode(replacement->header).id != NULL;
    replacement_mark_in_use(fd);
    int error = draft_publish_if_free(draft, fd, path->data);
    for (int tries = 1; error == -EEXIST; tries++) {
        struct existing_file old;
        existing_file_examine(&old, path->data, is_in_job);
        struct plan plan = make_plan(replacement->header, &old, path->data);
        if (plan.action == ACTION_REFUSE && !replacement->accepts_other_name) {
            existing_file_free(&old);
            return plan.refusal;
        }
        if (plan.action != ACTION_REFUSE && old.is_regular && !old.is_read_only) {
            draft_inherit_access(fd, &old.status);
        }
        if (plan.action == ACTION_REFUSE || plan.action == ACTION_RENAME_NEW || tries > TRIES_MAX) {
            plan.refusal = tries > TRIES_MAX ? "other runs keep taking it" : plan.refusal;
            error = rename_new(&plan, draft, fd, path, shown_from);
        } else {
            error = move_old(replacement, is_in_job, path->data, shown_from);
            error = error ? error : draft_publish_if_free(draft, fd, path->data);
        }
        existing_file_free(&old);
    }
    return error ? strerror(-error) : NULL;
}
