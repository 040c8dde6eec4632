/* The perf event that samples stacks, and the thread that empties its rings. That thread only
 * copies, so that the rings have room while the unwinder waits for a slow file system. */
#ifndef TIMEM_PROFILE_CAPTURE_H
#define TIMEM_PROFILE_CAPTURE_H

#include "machine.h"
#include "timem/sources/perf.h"

#define CAPTURED_STACK_BYTES 16384
#define KERNEL_DEPTH_MAX 127

/* The body of a PERF_RECORD_SAMPLE as capture_next hands it on. */
struct snapshot {
    uint64_t abi; /* PERF_SAMPLE_REGS_ABI_...; without one, there are no registers */
    uint64_t registers[REGISTER_COUNT];
    size_t kernel_depth;
    size_t stack_bytes;
    uint64_t words[]; /* the kernel's addresses, leaf first; then the user stack, from sp up */
};

struct capture;

/* Sampling begins at the exec of `pid`, in the kernel too if that is allowed. Errors are for
 * perf_explain. */
int capture_open(pid_t pid, uint64_t period_ns, struct capture **capture);
void capture_close(struct capture *capture);
bool capture_has_kernel(const struct capture *capture);

int capture_start(struct capture *capture);

/* Ends the sampling and joins the thread. What was captured can still be taken. */
void capture_stop(struct capture *capture);

/* Waits for records and visits them in time order. False after the last. */
bool capture_next(struct capture *capture, perf_visitor *visit, void *context);

/* After the stop. See perf_rings_lost. */
uint64_t capture_lost(const struct capture *capture, bool *exact);

#endif
