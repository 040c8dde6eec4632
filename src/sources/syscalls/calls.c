#include "calls.h"

#include "timem/base/number.h"
#include "timem/base/syscall_names.h"

#include <string.h>

/* Lists hold names of every architecture, each followed by a space. One that ends in '*' stands for
 * all names that start that way. */

static const struct {
    const char *name;
    const char *calls;
} families[FAMILY_COUNT] = {
    [FAMILY_MISC] = {"Misc", ""},
    [FAMILY_FS] = {"FS",
                   "access cachestat chdir chmod chown chroot close close_range copy_file_range "
                   "creat dup* faccessat* fadvise* fallocate fanotify_* fchdir fchmod* fchown* "
                   "fcntl* fdatasync fgetxattr file_* flistxattr flock fremovexattr fsconfig "
                   "fsetxattr fsmount fsopen fspick fstat* fsync ftruncate* futimesat getcwd "
                   "getdents* getxattr* inotify_* ioctl lchown lgetxattr link linkat listmount "
                   "listxattr* llistxattr lremovexattr lseek lsetxattr lstat* mkdir* mknod* mount* "
                   "move_mount name_to_handle_at newfstatat open* pivot_root pread* pwrite* "
                   "quotactl* read* removexattr* rename* rmdir sendfile* setxattr* splice stat* "
                   "symlink* sync* sysfs tee truncate* umask umount* unlink* ustat utime* vmsplice "
                   "write* "},
    [FAMILY_NETWORK] = {"Network", "accept* bind connect getpeername getsockname getsockopt listen "
                                   "recv* send sendmmsg sendmsg sendto setsockopt shutdown "
                                   "socket* "},
    [FAMILY_IPC] = {"IPC", "eventfd* futex* get_robust_list ipc mq_* msg* pipe* process_vm_* sem* "
                           "set_robust_list shm* "},
    [FAMILY_MEMORY] = {"Memory",
                       "brk get_mempolicy madvise map_shadow_stack mbind membarrier memfd_* "
                       "migrate_pages mincore mlock* mmap* move_pages mprotect mremap mseal msync "
                       "munlock* munmap pkey_* process_madvise process_mrelease remap_file_pages "
                       "set_mempolicy* swapoff swapon userfaultfd "},
    [FAMILY_PROCESS] = {"Process",
                        "arch_prctl clone* execve* exit* fork get_thread_area getpgid getpgrp "
                        "getpid getppid getrlimit getrusage getsid gettid kcmp personality "
                        "pidfd_getfd pidfd_open prctl prlimit64 ptrace rseq set_thread_area "
                        "set_tid_address setns setpgid setrlimit setsid unshare vfork wait* "},
    [FAMILY_SIGNALS] = {"Signals", "kill pause pidfd_send_signal rt_* sig* tgkill tkill "},
    [FAMILY_TIME] = {"Time", "adjtimex alarm clock_* getitimer gettimeofday nanosleep setitimer "
                             "settimeofday time* "},
    [FAMILY_SCHED] = {"Sched", "getcpu getpriority ioprio_* sched_* setpriority "},
    [FAMILY_POLLING] = {"Polling", "epoll_* poll ppoll pselect6 select "},
    [FAMILY_AIO] = {"AIO", "io_* "},
    [FAMILY_SECURITY] = {"Security",
                         "add_key capget capset getegid geteuid getgid getgroups getrandom "
                         "getresgid getresuid getuid keyctl landlock_* lsm_* request_key seccomp "
                         "setfsgid setfsuid setgid setgroups setregid setresgid setresuid setreuid "
                         "setuid "},
};

/* The calls to which a subject or a detail applies, and the argument that holds it. */
struct rule {
    int kind;
    uint8_t argument;
    const char *calls;
};

static const struct rule subjects[] = {
    {SUBJECT_FD, 0,
     "accept* bind cachestat close connect copy_file_range dup* epoll_ctl epoll_pwait* epoll_wait "
     "fadvise64 fallocate fanotify_mark fchdir fchmod fchown fcntl fdatasync fgetxattr "
     "finit_module flistxattr flock fremovexattr fsconfig fsetxattr fsmount fstat fstatfs fsync "
     "ftruncate getdents* getpeername getsockname getsockopt inotify_add_watch inotify_rm_watch "
     "io_uring_enter io_uring_register ioctl landlock_add_rule landlock_restrict_self listen lseek "
     "mq_getsetattr mq_notify mq_timedreceive mq_timedsend pidfd_getfd pidfd_send_signal pread* "
     "process_madvise process_mrelease pwrite* quotactl_fd read readahead readv recv* send* setns "
     "setsockopt shutdown signalfd* splice sync_file_range syncfs tee timerfd_gettime "
     "timerfd_settime vmsplice write* "},
    {SUBJECT_PATH, 0,
     "access acct chdir chmod chown chroot creat execve getxattr lchown lgetxattr link listxattr "
     "llistxattr lremovexattr lsetxattr lstat mkdir mknod open pivot_root readlink removexattr "
     "rename rmdir setxattr stat statfs swapoff swapon truncate umount2 unlink utime utimes "},
    {SUBJECT_PATH, 1, "mount symlink "},
    {SUBJECT_PATH_AT, 0,
     "execveat faccessat* fchmodat* fchownat file_* fspick futimesat getxattrat linkat listxattrat "
     "mkdirat mknodat mount_setattr move_mount name_to_handle_at newfstatat open_tree* openat* "
     "readlinkat removexattrat renameat* setxattrat statx unlinkat utimensat "},
    {SUBJECT_PATH_AT, 1, "symlinkat "},
    {SUBJECT_MAPPED, 4, "mmap "},
};

static const struct rule details[] = {
    {DETAIL_BYTES_RETURNED, 0,
     "copy_file_range mq_timedreceive msgrcv pread* process_vm_* pwrite* read readv recvmsg send "
     "sendfile sendmsg sendto splice tee vmsplice write* "},
    {DETAIL_BYTES_IN_BUFFER, 2, "recv recvfrom "},
    {DETAIL_BYTES_GIVEN, 2, "mq_timedsend msgsnd "},
    {DETAIL_BYTES_OF_MESSAGES, 1, "recvmmsg sendmmsg "},
    {DETAIL_EXTENT, 1,
     "madvise map_shadow_stack mbind mincore mlock mlock2 mmap mprotect mseal msync munlock munmap "
     "pkey_mprotect remap_file_pages set_mempolicy_home_node "},
    {DETAIL_EXTENT, 2, "mremap "},
    {DETAIL_BREAK, 0, "brk "},
    {DETAIL_SLEEP, 0, "nanosleep "},
    {DETAIL_CLOCK_SLEEP, 2, "clock_nanosleep "},
    {DETAIL_EPOLL, 0, "epoll_ctl "},
};

static const char opening[] =
    "creat epoll_create* eventfd* fanotify_init fsopen fspick inotify_init* io_uring_setup "
    "memfd_* mq_open open* perf_event_open pidfd_open signalfd* socket timerfd_create userfaultfd ";

static bool is_listed(const char *list, const char *name)
{
    size_t name_length = strlen(name);
    for (const char *end; (end = strchr(list, ' ')); list = end + 1) {
        bool is_prefix = end[-1] == '*';
        size_t length = (size_t)(end - list) - is_prefix;
        if (*list == *name && (is_prefix || length == name_length) &&
            strncmp(list, name, length) == 0) {
            return true;
        }
    }
    return false;
}

static struct rule find_rule(const struct rule *rules, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (is_listed(rules[i].calls, name)) {
            return rules[i];
        }
    }
    return (struct rule){0};
}

static enum family family_of(const char *name)
{
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (is_listed(families[family].calls, name)) {
            return family;
        }
    }
    return FAMILY_MISC;
}

static struct call_shape shape_of(const char *name)
{
    struct rule subject = find_rule(subjects, ARRAY_LENGTH(subjects), name);
    struct rule detail = find_rule(details, ARRAY_LENGTH(details), name);
    return (struct call_shape){
        .family = family_of(name),
        .subject = (enum call_subject)subject.kind,
        .subject_argument = subject.argument,
        .detail = (enum call_detail)detail.kind,
        .detail_argument = detail.argument,
        .opens = is_listed(opening, name),
    };
}

void calls_describe(struct call_shape shapes[CALL_NUMBER_LIMIT])
{
    for (long number = 0; number < CALL_NUMBER_LIMIT; number++) {
        const char *name = syscall_name(number);
        shapes[number] = name ? shape_of(name) : (struct call_shape){0};
    }
}

const char *family_name(enum family family)
{
    return families[family].name;
}
