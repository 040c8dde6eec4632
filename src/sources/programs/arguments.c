#include "arguments.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"
#include "timem/base/secrets.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct arguments *arguments_create(const char *bytes, size_t size, bool is_whole)
{
    size -= size > 0 && bytes[size - 1] == '\0';
    size_t gap = is_whole && size < ARGUMENTS_BYTES_MAX ? 0 : strlen(ARGUMENTS_GAP);
    size_t kept = u64_min(size, ARGUMENTS_BYTES_MAX - 1 - gap);
    size_t tail = gap && is_whole ? kept / 2 : 0;
    size_t head = kept - tail;
    struct arguments *arguments = calloc(1, sizeof *arguments + kept + gap + 1);
    if (arguments) {
        arguments->holders = 1;
        arguments->size = kept + gap + 1;
        memcpy(arguments->words, bytes, head);
        snprintf(arguments->words + head, gap + 1, "%s", gap ? ARGUMENTS_GAP : "");
        memcpy(arguments->words + head + gap, bytes + size - tail, tail);
    }
    return arguments;
}

/* The folder is opened first, since a process that has gone would seem to lack every file. */
static bool may_be_file(void *pid, const char *word)
{
    int folder = open(procfs_path(*(pid_t *)pid, "cwd").text, O_PATH | O_CLOEXEC);
    if (folder < 0) {
        return true;
    }
    struct stat status;
    bool is_absent = fstatat(folder, word, &status, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT;
    close(folder);
    return !is_absent;
}

struct arguments *arguments_read(pid_t pid, const char *program,
                                 char buffer[ARGUMENTS_BUFFER_BYTES])
{
    char name[2 * PROGRAM_NAME_SIZE];
    ssize_t size = fd_read_file(procfs_path(pid, "cmdline").text, buffer, ARGUMENTS_BUFFER_BYTES);
    ssize_t name_size =
        size > 0 ? fd_read_file(procfs_path(pid, "comm").text, name, sizeof name) : 0;
    if (name_size <= 0) {
        return NULL;
    }
    /* Secrets are masked before the middle is cut out, which could part a secret from its name. */
    struct text words = {0};
    enum word_role role = WORD_SCRIPT;
    for (const char *word = buffer; word < buffer + size; word += strlen(word) + 1) {
        role = secrets_add_word(&words, word, role);
        text_add_bytes(&words, "", 1);
    }
    bool is_whole = (size_t)size < ARGUMENTS_BUFFER_BYTES - 1;
    struct arguments *arguments =
        words.failed ? NULL : arguments_create(text_string(&words), words.length, is_whole);
    if (arguments) {
        memcpy(arguments->name, name, u64_min((size_t)name_size, PROGRAM_NAME_SIZE) - 1);
        struct invocation invocation = {program, words.data, words.length, may_be_file, &pid};
        step_name_choose(&invocation, arguments->step);
    }
    text_free(&words);
    return arguments;
}

struct arguments *arguments_share(struct arguments *arguments)
{
    if (arguments) {
        arguments->holders++;
    }
    return arguments;
}

void arguments_drop(struct arguments **arguments)
{
    if (*arguments && --(*arguments)->holders == 0) {
        free(*arguments);
    }
    *arguments = NULL;
}
