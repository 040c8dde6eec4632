#include "stack_input.h"

#include <inttypes.h>

enum report_status report_export_folded(const struct report_request *request)
{
    struct stacks *stacks = stack_input_read(request, NULL, NULL);
    if (!stacks) {
        return REPORT_TROUBLE;
    }
    struct tally folded = {0};
    stacks_fold(stacks, &folded);
    tally_sort(&folded);
    for (size_t i = 0; i < folded.count; i++) {
        fprintf(request->out, "%s %" PRIu64 "\n", folded.entries[i]->key, folded.entries[i]->sum);
    }
    tally_free(&folded);
    stacks_destroy(stacks);
    return REPORT_OK;
}
