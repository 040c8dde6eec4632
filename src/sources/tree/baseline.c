/* The baseline: what a job had used before timem attached. The tree keeps each process's counters
 * for its whole life, because that is what a parent gains when it reaps. The baseline is subtracted
 * only from what others see: the sums, and the views between two passes. */
#include "tree.h"

#include "timem/base/number.h"

void baseline_set(struct proctree *tree, struct process *process)
{
    struct process_view *view = &process->view;
    view->predates_attach = true;
    process->baseline->earlier = (struct process_counters){view->own, view->children};
    process->baseline_peak_bytes = view->peak_rss_bytes;
    tree->baseline_peak_bytes = u64_max(tree->baseline_peak_bytes, view->peak_rss_bytes);
    tree->lacks_baseline_io |= process->io_denied;
    view->peak_rss_bytes = view->rss_bytes;
    for (size_t i = 0; i < view->thread_count; i++) {
        struct thread *thread = &process->threads[i];
        thread->baseline_cpu_ns = thread->view.cpu_ns == VALUE_UNKNOWN ? 0 : thread->view.cpu_ns;
        thread->baseline_wait_ns = thread->view.runqueue_wait_ns;
    }
}

void baseline_check_newcomer(struct proctree *tree, struct process *process)
{
    if (process->view.start_ns + tree->pass.tick_ns < tree->attached_ns) {
        baseline_set(tree, process);
        usage_add(&tree->baseline, &process->baseline->earlier.own);
        usage_add(&tree->baseline, &process->baseline->earlier.children);
    }
}

void baseline_pass_on(const struct process *child, struct process *parent)
{
    struct usage io = {0};
    usage_set_io(&io, usage_io(&child->baseline->earlier.own));
    usage_add(&parent->baseline->earlier.own, &io);
    usage_add(&parent->baseline->earlier.children, &child->baseline->earlier.own);
    usage_add(&parent->baseline->earlier.children, &child->baseline->earlier.children);
}

void baseline_hide(struct proctree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        struct process *process = tree->processes[i];
        struct process_view *view = &process->view;
        process->baseline->whole = (struct process_counters){view->own, view->children};
        process->baseline->is_hidden = true;
        view->own = usage_excess(&view->own, &process->baseline->earlier.own);
        view->children = usage_excess(&view->children, &process->baseline->earlier.children);
        for (size_t k = 0; view->predates_attach && k < view->thread_count; k++) {
            struct thread *thread = &process->threads[k];
            /* A thread that calls exec takes over the first one's id, but not its times. */
            thread->baseline_cpu_ns = u64_min(thread->baseline_cpu_ns, thread->view.cpu_ns);
            thread->baseline_wait_ns =
                u64_min(thread->baseline_wait_ns, thread->view.runqueue_wait_ns);
            thread->view.cpu_ns -= thread->baseline_cpu_ns;
            thread->view.runqueue_wait_ns -= thread->baseline_wait_ns;
        }
    }
}

void baseline_restore(struct proctree *tree)
{
    for (size_t i = 0; i < tree->count && tree->processes[i]->baseline->is_hidden; i++) {
        struct process *process = tree->processes[i];
        struct process_view *view = &process->view;
        view->own = process->baseline->whole.own;
        view->children = process->baseline->whole.children;
        for (size_t k = 0; view->predates_attach && k < view->thread_count; k++) {
            struct thread *thread = &process->threads[k];
            thread->view.cpu_ns += thread->baseline_cpu_ns;
            thread->view.runqueue_wait_ns += thread->baseline_wait_ns;
        }
    }
}
