#include "kernels.h"

#include <sys/mman.h>

#define LINE_WORDS (64 / sizeof(size_t))
#define WORDS (KERNEL_BYTES / sizeof(size_t))

/* Makes the compiler work out a value, alone and in a register of its kind. */
#if defined(__x86_64__)
#define KEEP_REAL(value) __asm__ volatile("" : "+x"(value))
#define EVICT(line) __asm__ volatile("clflush %0" : : "m"(line))
#elif defined(__aarch64__)
#define KEEP_REAL(value) __asm__ volatile("" : "+w"(value))
#define EVICT(line) __asm__ volatile("dc civac, %0" : : "r"(&(line)) : "memory")
#else
#define KEEP_REAL(value) __asm__ volatile("" : "+m"(value))
#define EVICT(line) (void)(line)
#endif

/* The constants make a linear congruential generator that visits every line once. */
size_t *kernel_map_memory(void)
{
    size_t *memory =
        mmap(NULL, KERNEL_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        return NULL;
    }
    madvise(memory, KERNEL_BYTES, MADV_HUGEPAGE);
    for (size_t line = 0; line < WORDS / LINE_WORDS; line++) {
        memory[line * LINE_WORDS] = (line * 1664525 + 1013904223) * LINE_WORDS % WORDS;
    }
    return memory;
}

void kernel_evict(const size_t *memory)
{
    for (size_t at = 0; at < WORDS; at += LINE_WORDS) {
        EVICT(memory[at]);
    }
    __sync_synchronize();
}

/* Four sums side by side, so that the adders are kept busy. */
#define ADD_UP(type, start)                                                                        \
    type step = (start), a = step, b = step, c = step, d = step;                                   \
    for (size_t done = 0; done < KERNEL_FLOP; done += 4 * sizeof step / 8) {                       \
        a += step;                                                                                 \
        KEEP_REAL(a);                                                                              \
        b += step;                                                                                 \
        KEEP_REAL(b);                                                                              \
        c += step;                                                                                 \
        KEEP_REAL(c);                                                                              \
        d += step;                                                                                 \
        KEEP_REAL(d);                                                                              \
    }

void kernel_scalar(const size_t *memory)
{
    ADD_UP(double, (double)memory[0])
}

void kernel_vector(const size_t *memory)
{
    typedef double pair __attribute__((vector_size(2 * sizeof(double))));
    ADD_UP(pair, ((pair){(double)memory[0], 1}))
}

void kernel_chase(const size_t *memory)
{
    const volatile size_t *words = memory;
    for (size_t i = 0, at = 0; i < KERNEL_LOADS; i++) {
        at = words[at];
    }
}

void kernel_stream(const size_t *memory)
{
    const volatile size_t *words = memory;
    for (size_t at = 0; at < WORDS; at += LINE_WORDS) {
        (void)words[at];
    }
}
