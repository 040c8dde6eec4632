/* One run. command.c (with loop.c) and attach.c are the two ways to start it, follow the job and
 * see it end; run.c has the steps that they share, and report.c tells the user. */
#ifndef TIMEM_RUN_STATE_H
#define TIMEM_RUN_STATE_H

#include "cpu_limit.h"
#include "report_file.h"
#include "scheduler.h"
#include "setting.h"
#include "steering.h"

#include "timem/base/clock.h"
#include "timem/base/signame.h"
#include "timem/model/ending.h"
#include "timem/supervise/relay.h"
#include "timem/supervise/supervise.h"

/* A command that ends within this time is spared all that only a lasting job needs. */
#define SHORT_COMMAND_NS (5 * NS_PER_MS)

struct run {
    const struct config *config;
    struct job_identity job;
    struct scheduler_strings job_strings;
    struct setting setting;
    sigset_t blocked;
    bool is_warm;
    enum detachment detachment;

    /* The members below are used only when timem starts the command. */
    int front; /* see split_off_recorder */
    struct child child;
    bool was_released_early;
    struct reaper reaper;
    struct relay relay;
    uint64_t signal_counts[SIGNAL_MAX + 1]; /* of those from outside the job */

    struct layout layout;
    struct source_context context;
    struct sources sources;
    void *tracer;
    struct sampler sampler;
    struct cpu_limit cpu_limit;

    cJSON *header;
    struct text output_name;
    struct writer *writer; /* NULL without a recording */
    struct writer *failed_writer;
    struct control *control; /* until the steering takes it over */
    struct steering *steering;
    struct report_file report_file;
};

/* The steps before the job, in this order; each returns false if the run is refused. The first
 * needs `config`, `setting` and blocked signals, and the second the context's `pid`. */
bool run_open(struct run *run);
bool run_prepare(struct run *run);

/* Like run_command. With `exec`, which then starts the command, the run is one that the site has
 * asked for: it needs --best-effort, and the command does not wait for the GPUs' driver. */
int run_site_command(const struct config *config, void (*exec)(char *const *words));

/* Makes the header, which run_prepare does only for a recording. */
void run_describe(struct run *run);

/* Takes the last sample, ends the recording and reports. Gives timem's wait status. */
int run_finish(struct run *run);
void run_free(struct run *run);

/* Sets up what only a lasting job needs. Unless a source has held the command, this comes after a
 * few milliseconds. */
void run_warm_up(struct run *run);

/* Samples and relays signals until the command has ended. */
void run_loop(struct run *run);

/* Checks of the report's options before the job; each returns false if the run is refused. Open the
 * file after the recording, and warn after the sources are open. */
bool run_check_report(const struct config *config);
bool run_open_report_file(struct run *run);
void run_warn_of_absent_totals(const struct run *run);

void run_report(struct run *run, const cJSON *summary, bool recording_is_whole);

#endif
