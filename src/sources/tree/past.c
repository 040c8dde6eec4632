/* For a job that was running before timem came. The tree's books stay those of each process's whole
 * life, because that is what a parent gains when it reaps. The past is taken off only what others
 * get to see: the sums, and the views between two passes. */
#include "tree.h"

#include "timem/base/number.h"

void past_set(struct proctree *tree, struct process *process)
{
    struct process_view *view = &process->view;
    view->has_past = true;
    process->past->earlier = (struct tallied){view->own, view->children};
    process->past_peak_bytes = view->peak_rss_bytes;
    tree->past_peak_bytes = u64_max(tree->past_peak_bytes, view->peak_rss_bytes);
    tree->lacks_past_io |= process->io_denied;
    view->peak_rss_bytes = view->rss_bytes;
    for (size_t i = 0; i < view->thread_count; i++) {
        struct thread *thread = &process->threads[i];
        thread->past_cpu_ns = thread->view.cpu_ns == VALUE_UNKNOWN ? 0 : thread->view.cpu_ns;
        thread->past_wait_ns = thread->view.runqueue_wait_ns;
    }
}

void past_check_newcomer(struct proctree *tree, struct process *process)
{
    if (process->view.start_ns + tree->pass.tick_ns < tree->attached_ns) {
        past_set(tree, process);
        usage_add(&tree->past, &process->past->earlier.own);
        usage_add(&tree->past, &process->past->earlier.children);
    }
}

void past_pass_on(const struct process *child, struct process *parent)
{
    struct usage io = {0};
    usage_set_io(&io, usage_io(&child->past->earlier.own));
    usage_add(&parent->past->earlier.own, &io);
    usage_add(&parent->past->earlier.children, &child->past->earlier.own);
    usage_add(&parent->past->earlier.children, &child->past->earlier.children);
}

void past_hide(struct proctree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        struct process *process = tree->processes[i];
        struct process_view *view = &process->view;
        process->past->whole = (struct tallied){view->own, view->children};
        process->past->is_hidden = true;
        view->own = usage_excess(&view->own, &process->past->earlier.own);
        view->children = usage_excess(&view->children, &process->past->earlier.children);
        for (size_t k = 0; view->has_past && k < view->thread_count; k++) {
            struct thread *thread = &process->threads[k];
            /* A thread that calls exec takes over the first one's id, but not its times. */
            thread->past_cpu_ns = u64_min(thread->past_cpu_ns, thread->view.cpu_ns);
            thread->past_wait_ns = u64_min(thread->past_wait_ns, thread->view.runqueue_wait_ns);
            thread->view.cpu_ns -= thread->past_cpu_ns;
            thread->view.runqueue_wait_ns -= thread->past_wait_ns;
        }
    }
}

void past_restore(struct proctree *tree)
{
    for (size_t i = 0; i < tree->count && tree->processes[i]->past->is_hidden; i++) {
        struct process *process = tree->processes[i];
        struct process_view *view = &process->view;
        view->own = process->past->whole.own;
        view->children = process->past->whole.children;
        for (size_t k = 0; view->has_past && k < view->thread_count; k++) {
            struct thread *thread = &process->threads[k];
            thread->view.cpu_ns += thread->past_cpu_ns;
            thread->view.runqueue_wait_ns += thread->past_wait_ns;
        }
    }
}
