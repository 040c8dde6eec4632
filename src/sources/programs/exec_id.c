#include "exec_id.h"

#include "timem/base/fd.h"
#include "timem/base/number.h"
#include "timem/base/procfs.h"

#include <string.h>

/* The auxiliary vector holds the addresses that the exec chose for the code and the stack. */
uint64_t exec_id_read(pid_t pid, const char *name)
{
    uint64_t words[128] = {0};
    char name_now[32];
    ssize_t length = name ? (ssize_t)strlen(name) : 0;
    if (fd_read_file(procfs_path(pid, "auxv").text, (char *)words, sizeof words) <= 0 ||
        (name &&
         (fd_read_file(procfs_path(pid, "comm").text, name_now, sizeof name_now) != length + 1 ||
          memcmp(name_now, name, (size_t)length) != 0))) {
        return 0;
    }
    uint64_t identity = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        identity = identity * 31 + words[i];
    }
    return identity;
}
