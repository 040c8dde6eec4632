#include "registers.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

/* PTRACE_GET_SYSCALL_INFO, which the headers that we build with may be too old to declare. */
#define GET_SYSCALL_INFO 0x420e
#define INFO_ENTRY 1
#define INFO_EXIT 2

struct syscall_info {
    uint8_t operation;
    uint32_t architecture;
    uint64_t instruction_pointer;
    uint64_t stack_pointer;
    uint64_t number_or_result;
    uint64_t arguments[CALL_ARGUMENTS];
};

static bool get_info(pid_t tid, struct syscall_info *info)
{
    *info = (struct syscall_info){0};
    return ptrace(GET_SYSCALL_INFO, tid, sizeof *info, info) > 0;
}

static bool read_info(const struct register_access *access, pid_t tid, struct call_stop *stop)
{
    struct syscall_info info;
    if (!get_info(tid, &info)) {
        return false;
    }
    stop->is_entry = info.operation == INFO_ENTRY;
    stop->is_32_bit = info.architecture != access->native_architecture;
    stop->number = (int32_t)info.number_or_result;
    stop->result = (int64_t)info.number_or_result;
    memcpy(stop->arguments, info.arguments, sizeof stop->arguments);
    return info.operation == INFO_ENTRY || info.operation == INFO_EXIT;
}

#if defined(__x86_64__) || defined(__aarch64__)

/* A thread's registers. A 32-bit thread has a shorter set. */
union registers {
    struct user_regs_struct native;
    uint32_t narrow[18];
};

#ifdef __x86_64__

#define NARROW_NUMBER 11 /* orig_eax */
#define NARROW_RESULT 6  /* eax */
#define INT_0X80 0x80cd

/* 64-bit code can make 32-bit calls too, and only the instruction shows it. The `syscall`
 * instruction leaves its return address in rcx, which saves looking at most calls. */
static bool came_by_interrupt(pid_t tid, const struct user_regs_struct *set)
{
    return set->rcx != set->rip &&
           (ptrace(PTRACE_PEEKTEXT, tid, set->rip - 2, NULL) & 0xffff) == INT_0X80;
}

static void take_native(pid_t tid, const struct user_regs_struct *set, struct call_stop *stop)
{
    const uint64_t arguments[] = {set->rdi, set->rsi, set->rdx, set->r10, set->r8, set->r9};
    memcpy(stop->arguments, arguments, sizeof stop->arguments);
    stop->is_entry = stop->is_entry && (int64_t)set->rax == -ENOSYS;
    stop->is_32_bit = stop->is_entry && came_by_interrupt(tid, set);
    stop->number = (int32_t)set->orig_rax;
    stop->result = (int64_t)set->rax;
}

#else

#define NARROW_NUMBER 7
#define NARROW_RESULT 0

static void take_native(pid_t tid, const struct user_regs_struct *set, struct call_stop *stop)
{
    (void)tid;
    memcpy(stop->arguments, set->regs, sizeof stop->arguments);
    stop->is_entry = set->regs[7] == 0; /* the kernel borrows x7 to say so */
    stop->number = (int32_t)set->regs[8];
    stop->result = (int64_t)set->regs[0];
}

#endif

static bool read_register_set(pid_t tid, struct call_stop *stop)
{
    union registers set = {0};
    struct iovec room = {&set, sizeof set};
    if (ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &room) != 0) {
        return false;
    }
    if (room.iov_len == sizeof set.native) {
        take_native(tid, &set.native, stop);
        return true;
    }
    uint32_t result = set.narrow[NARROW_RESULT];
    stop->is_32_bit = true;
    stop->number = (int32_t)set.narrow[NARROW_NUMBER];
    stop->result = result >= (uint32_t)-ERRNO_MAX ? (int64_t)(int32_t)result : (int64_t)result;
    return true;
}

#else

static bool read_register_set(pid_t tid, struct call_stop *stop)
{
    (void)tid;
    (void)stop;
    return false;
}

#endif

bool registers_probe(struct register_access *access, pid_t tid)
{
    struct syscall_info info;
    access->has_syscall_info = get_info(tid, &info);
    access->native_architecture = info.architecture;
    return access->has_syscall_info || read_register_set(tid, &(struct call_stop){0});
}

bool registers_read(const struct register_access *access, pid_t tid, bool in_call,
                    struct call_stop *stop)
{
    *stop = (struct call_stop){.is_entry = !in_call};
    return access->has_syscall_info ? read_info(access, tid, stop) : read_register_set(tid, stop);
}
