/* What differs between architectures. Registers go by their DWARF numbers. */
#ifndef TIMEM_PROFILE_MACHINE_H
#define TIMEM_PROFILE_MACHINE_H

#include <stdint.h>

#if defined(__x86_64__)

#define REGISTER_COUNT 17
#define REGISTER_AX 0
#define REGISTER_CX 2
#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_PC 16
#define CODE_ADDRESS_MASK UINT64_MAX

/* The registers that a call preserves: bx, bp and r12 to r15. */
#define PRESERVED_REGISTERS UINT64_C(0xf048)

/* perf's ax, bx, cx, dx, si, di, bp, sp, ip and r8 to r15, and the DWARF number of each in turn. */
#define SAMPLED_REGISTERS UINT64_C(0xff01ff)
#define SAMPLED_SP 7
#define REGISTER_OF_SAMPLED(i)                                                                     \
    ((const uint8_t[]){0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15}[i])

#elif defined(__aarch64__)

#define REGISTER_COUNT 33
#define REGISTER_SYSCALL 8
#define REGISTER_FP 29
#define REGISTER_LINK 30
#define REGISTER_SP 31
#define REGISTER_PC 32
#define PRESERVED_REGISTERS (UINT64_C(0x7ff) << 19)

/* Pointer authentication signs return addresses in the bits above these. */
#define CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

/* x0 to x30, sp and pc, which perf and DWARF number alike. */
#define SAMPLED_REGISTERS ((UINT64_C(1) << REGISTER_COUNT) - 1)
#define SAMPLED_SP REGISTER_SP
#define REGISTER_OF_SAMPLED(i) (i)

#endif

#endif
