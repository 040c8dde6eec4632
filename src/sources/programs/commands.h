/* Single commands: a process from its fork or exec to its next exec or its exit. What they use goes
 * into `command` events, for killed runs and windows, and the costliest are kept for the summary.
 */
#ifndef TIMEM_PROGRAMS_COMMANDS_H
#define TIMEM_PROGRAMS_COMMANDS_H

#include "arguments.h"
#include "timem/model/event.h"
#include "timem/tables/commands.h"

/* At most this many running commands are reported at a time, so that the file grows at a bounded
 * rate. */
#define COMMANDS_REPORTED_MAX 8

struct command {
    pid_t pid;
    char name[PROGRAM_NAME_SIZE];
    struct arguments *arguments; /* held; NULL if they were missed */
    uint64_t started_ns;
    uint64_t cpu_ns;
    uint64_t peak_rss_bytes; /* 0 until a sample has seen it */

    /* The time of the command's last event, and its memory since. While it is idle, the time moves
     * on. */
    uint64_t reported_ns;
    uint64_t reported_cpu_ns;
    uint64_t recent_peak_bytes;
};

/* Set the first two members and zero the rest. */
struct commands {
    void (*send)(void *context, const struct event *event);
    void *context;
    struct costliest costliest;
    struct tally steps_by_program;
    struct command *due[COMMANDS_REPORTED_MAX]; /* by falling CPU time since their last events */
    size_t due_count;
};

/* The account of the command's step or, if its arguments were missed or there are too many steps,
 * of its program. */
struct account *commands_choose_account(struct commands *commands, struct accounts *accounts,
                                        const struct command *command);

/* Offer each running command; commands_report then sends events for those that have used the most
 * since their last. */
void commands_offer(struct commands *commands, struct command *command, uint64_t t_ns);
void commands_report(struct commands *commands, uint64_t t_ns);

/* Reports a command for the last time, because it or the recording has ended. */
void commands_close(struct commands *commands, struct command *command, uint64_t t_ns,
                    bool has_ended);
void commands_free(struct commands *commands);

/* The command's arguments, as the value of an event's FIELD_WORDS. */
struct event_value command_arguments_value(const struct command *command);

#endif
