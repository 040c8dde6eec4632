#ifndef TIMEM_GUEST_LOOP_H
#define TIMEM_GUEST_LOOP_H

/* Executes that many million instructions: two for each turn. */
static inline void loop(unsigned long millions)
{
    unsigned long turns = millions * 500000;
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
}

#endif
