#include "commands.h"

#include "timem/base/clock.h"
#include "timem/base/number.h"
#include "timem/model/sample.h"

/* Limits on the number of step names. Past them, a word is more likely an input's name than a
 * step's. */
#define STEPS_OF_PROGRAM_MAX 32
#define STEPS_MAX (PROGRAMS_MAX / 2)

/* A command that used less CPU time than this gets an event only if it is among the costliest so
 * far. */
#define TRIFLE_NS (10 * NS_PER_MS)

struct account *commands_choose_account(struct commands *commands, struct accounts *accounts,
                                        const struct command *command)
{
    const char *name = command->arguments ? command->arguments->step : command->name;
    if (command->arguments && !tally_find(&accounts->by_name, name)) {
        const struct tally_entry *steps =
            accounts->by_name.count < STEPS_MAX
                ? tally_add(&commands->steps_by_program, command->name, 0)
                : NULL;
        name = steps && steps->count <= STEPS_OF_PROGRAM_MAX ? name : command->name;
    }
    return accounts_get(accounts, name);
}

struct event_value command_arguments_value(const struct command *command)
{
    const struct arguments *arguments = command->arguments;
    return arguments ? (struct event_value){.text = arguments->words, .count = arguments->size}
                     : (struct event_value){0};
}

static uint64_t unreported_ns(const struct command *command)
{
    return command->cpu_ns - command->reported_cpu_ns;
}

static uint64_t known_bytes(uint64_t bytes)
{
    return bytes > 0 ? bytes : VALUE_UNKNOWN;
}

static void report(const struct commands *commands, struct command *command, uint64_t t_ns,
                   bool has_ended)
{
    const struct event_value values[] = {
        {.u64 = (uint64_t)command->pid},
        {.text = command->name},
        {.u64 = command->started_ns},
        {.u64 = u64_max(command->started_ns, command->reported_ns)},
        {.u64 = unreported_ns(command)},
        {.u64 = known_bytes(command->recent_peak_bytes)},
        {.boolean = has_ended},
        command_arguments_value(command),
    };
    commands->send(commands->context, &(struct event){&command_event, t_ns, values});
    command->reported_ns = t_ns;
    command->reported_cpu_ns = command->cpu_ns;
    command->recent_peak_bytes = 0;
}

void commands_offer(struct commands *commands, struct command *command, uint64_t t_ns)
{
    if (unreported_ns(command) == 0) {
        command->reported_ns = t_ns;
        return;
    }
    size_t place = commands->due_count;
    for (; place > 0 && unreported_ns(commands->due[place - 1]) < unreported_ns(command); place--) {
        if (place < COMMANDS_REPORTED_MAX) {
            commands->due[place] = commands->due[place - 1];
        }
    }
    if (place < COMMANDS_REPORTED_MAX) {
        commands->due[place] = command;
        commands->due_count = u64_min(commands->due_count + 1, COMMANDS_REPORTED_MAX);
    }
}

void commands_report(struct commands *commands, uint64_t t_ns)
{
    for (size_t i = 0; i < commands->due_count; i++) {
        report(commands, commands->due[i], t_ns, false);
    }
    commands->due_count = 0;
}

static void add_to_costliest(struct commands *commands, const struct command *command,
                             uint64_t t_ns, bool has_ended)
{
    struct event_value words = command_arguments_value(command);
    struct command_row row = {.arguments = event_create_words(words.text, words.count),
                              .name = command->name,
                              .pid = (uint64_t)command->pid,
                              .from_ns = command->started_ns,
                              .t_ns = t_ns,
                              .cpu_ns = command->cpu_ns,
                              .peak_rss_bytes = command->peak_rss_bytes,
                              .ended = has_ended,
                              .rank = VALUE_UNKNOWN};
    costliest_add(&commands->costliest, &row);
    cJSON_Delete(row.arguments);
}

void commands_close(struct commands *commands, struct command *command, uint64_t t_ns,
                    bool has_ended)
{
    t_ns = u64_max(t_ns, command->started_ns);
    command->reported_ns = u64_min(command->reported_ns, t_ns);
    bool is_costly = costliest_admits(&commands->costliest, command->cpu_ns);
    if (is_costly) {
        add_to_costliest(commands, command, t_ns, has_ended);
    }
    if (is_costly || command->cpu_ns >= TRIFLE_NS || command->reported_cpu_ns > 0) {
        report(commands, command, t_ns, has_ended);
    }
}

void commands_free(struct commands *commands)
{
    row_free(&costliest_type, &commands->costliest);
    tally_free(&commands->steps_by_program);
}
