/* A site's folder of recordings: SPOOL/USER/JOB/. It is usually on a file server, which may hang,
 * so these functions leave the work to a helper process that they can give up on. */
#ifndef TIMEM_RUN_SITE_SPOOL_H
#define TIMEM_RUN_SITE_SPOOL_H

#include "timem/base/text.h"

struct job_folder {
    const char *spool;
    struct text user_path;
    struct text path;
};

/* Makes the folder, and tries a write. Returns NULL, or why the job cannot be recorded there. */
const char *spool_prepare(struct job_folder *folder);

/* Adds the text of `timem-report summary` for the folder. Returns NULL, or why there is none. */
const char *spool_summarize(struct job_folder *folder, struct text *report);

#endif
