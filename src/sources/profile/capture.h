/* The perf event that samples stacks, and the thread that empties its rings. That thread only
 * copies, so that the rings have room while the unwinder waits for a slow file system. */
#ifndef TIMEM_PROFILE_CAPTURE_H
#define TIMEM_PROFILE_CAPTURE_H

#include "cpu_readers.h"
#include "snapshot.h"

struct capture;

/* Sampling begins at the exec of `pid`, in the kernel too if that is allowed. The rings get
 * `percent` of the locked memory. Stacks are followed to `stack_bytes`, unless that is 0. Errors
 * are for perf_explain. */
int capture_open(pid_t pid, uint64_t period_ns, unsigned percent, size_t stack_bytes,
                 struct capture **capture);
void capture_close(struct capture *capture);
bool capture_has_kernel(const struct capture *capture);

/* How much of a stack a sample holds, on the CPUs that the job starts with. */
uint32_t capture_stack_bytes(const struct capture *capture);

/* The CPU readers, which the unwinder tells about Python processes. */
struct cpu_readers *capture_cpu_readers(const struct capture *capture);

int capture_start(struct capture *capture);

/* Ends the sampling and joins the thread. What was captured can still be taken. */
void capture_stop(struct capture *capture);

/* Waits for records and visits them in time order. False after the last. */
bool capture_next(struct capture *capture, perf_visitor *visit, void *context);

/* What was lost or never sampled; call these after capture_stop. See perf_rings_lost and
 * perf_rings_unwatched_ns. */
uint64_t capture_lost(const struct capture *capture, bool *exact);
uint64_t capture_unwatched_ns(const struct capture *capture);

#endif
