#include "timem/recording/load.h"

#include <errno.h>

int run_records_load(struct run_records *run, const struct input *input,
                     const struct window *window, enum fold_detail detail)
{
    *run = (struct run_records){0};
    struct reader *reader;
    int status = reader_open(input, window, &reader);
    if (status < 0) {
        return status;
    }
    run->summary = reader_fold(reader, detail);
    run->header = reader_close_for_header(reader);
    if (!run->summary) {
        run_records_free(run);
        return -EBADMSG;
    }
    return 0;
}

void run_records_free(struct run_records *run)
{
    cJSON_Delete(run->header);
    cJSON_Delete(run->summary);
    *run = (struct run_records){0};
}
