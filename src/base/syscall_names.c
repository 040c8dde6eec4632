#include "timem/base/syscall_names.h"

#include "timem/base/number.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#define UNKNOWN_PREFIX "syscall_"

/* Arrays rather than pointers, which would each need a relocation at start-up. */
static const char names[][SYSCALL_NAME_SIZE] = {
#include "src/base/syscall_names.inc"
};

/* Since Linux 5.1 a new call has one number on all machines. A timem that is built with old
 * headers, so as to run anywhere, still meets these. */
#define FIRST_SHARED 424
/* clang-format off */
static const char shared_names[][SYSCALL_NAME_SIZE] = {
    "pidfd_send_signal", "io_uring_setup", "io_uring_enter", "io_uring_register", "open_tree",
    "move_mount", "fsopen", "fsconfig", "fsmount", "fspick", "pidfd_open", "clone3", "close_range",
    "openat2", "pidfd_getfd", "faccessat2", "process_madvise", "epoll_pwait2", "mount_setattr",
    "quotactl_fd", "landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self",
    "memfd_secret", "process_mrelease", "futex_waitv", "set_mempolicy_home_node", "cachestat",
    "fchmodat2", "map_shadow_stack", "futex_wake", "futex_wait", "futex_requeue", "statmount",
    "listmount", "lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
};
/* clang-format on */

const char *syscall_name(long number)
{
    if (number >= 0 && (size_t)number < ARRAY_LENGTH(names) && names[number][0]) {
        return names[number];
    }
    bool is_shared =
        number >= FIRST_SHARED && (size_t)number - FIRST_SHARED < ARRAY_LENGTH(shared_names);
    return is_shared ? shared_names[number - FIRST_SHARED] : NULL;
}

struct syscall_label syscall_label_of(long number)
{
    struct syscall_label label;
    const char *name = syscall_name(number);
    if (name) {
        memcpy(label.text, name, sizeof label.text);
    } else {
        snprintf(label.text, sizeof label.text, UNKNOWN_PREFIX "%ld", number);
    }
    return label;
}

struct syscall_label syscall_label_of_32_bit(long number)
{
    struct syscall_label label;
    snprintf(label.text, sizeof label.text, "syscall32_%ld", number);
    return label;
}

long syscall_number(const char *name)
{
    long end = (long)u64_max(ARRAY_LENGTH(names), FIRST_SHARED + ARRAY_LENGTH(shared_names));
    for (long number = 0; number < end; number++) {
        if (syscall_name(number) && strcmp(syscall_name(number), name) == 0) {
            return number;
        }
    }
    uint64_t number;
    bool is_label = strncmp(name, UNKNOWN_PREFIX, strlen(UNKNOWN_PREFIX)) == 0 &&
                    number_parse_u64(name + strlen(UNKNOWN_PREFIX), &number) && number <= INT_MAX;
    return is_label ? (long)number : -1;
}
