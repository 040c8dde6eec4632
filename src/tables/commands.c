/* The costliest single commands: summed by process from `command` events. */
#include "timem/tables/commands.h"

#include "table_type.h"
#include "timem/model/command_brief.h"

#define STORED_MAX ((size_t)20)
#define COMMAND_COLUMNS 50

static const struct row_type command_type;

static uint64_t cpu_of(const void *row)
{
    return ((const struct command_row *)row)->cpu_ns;
}

static bool is_open(const void *row)
{
    return ((const struct command_row *)row)->is_open;
}

static void show_wall(struct cell *cell)
{
    const struct command_row *row = cell->row;
    text_printf(&cell->text, "%s%s", row->ended ? "" : ">",
                human_duration((double)u64_excess(row->t_ns, row->from_ns)).text);
}

/* Cutting off its end would lose the source file, which says the most. */
static void show_command(struct cell *cell)
{
    struct command_row row = *(const struct command_row *)cell->row;
    cJSON *record = row_write(&command_type, &row, cJSON_CreateObject());
    command_add_brief(&cell->text, record,
                      COMMAND_COLUMNS - (row.rank != VALUE_UNKNOWN ? sizeof " rank" : 0));
    cJSON_Delete(record);
}

static const struct row_field command_fields[] = {
    {FIELD(command_row, arguments, FIRST), SHOWN_BY(5, "command", LEFT, show_command)},
    {FIELD(command_row, name, FIRST)},
    {FIELD(command_row, pid, KEY)},
    {FIELD(command_row, from_ns, KEY)},
    {FIELD(command_row, t_ns, MAX), SHOWN_BY(3, "wall", RIGHT, show_wall)},
    {FIELD(command_row, cpu_ns, SUM), SHOWN(2, "CPU", NS)},
    {FIELD(command_row, peak_rss_bytes, MAX), .absence = NULL_IF_ZERO, SHOWN(4, "peak RSS", BYTES)},
    {FIELD(command_row, ended, MAX)},
    {FIELD(command_row, rank, RANK), .absence = OMIT_IF_UNKNOWN, SHOWN(1, "rank", COUNT)},
};
static const struct row_type command_type = {ROW_TYPE(command_row, command_fields),
                                             .sizes = {cpu_of},
                                             .held_max = 4 * STORED_MAX,
                                             .stored_max = STORED_MAX,
                                             .shown_max = 5,
                                             .is_open = is_open};

static const struct row_field fields[] = {
    {FIELD(costliest, commands, SUM), .rows = &command_type},
};
const struct row_type costliest_type = {ROW_TYPE(costliest, fields)};

bool costliest_admits(const struct costliest *costliest, uint64_t cpu_ns)
{
    const struct row_list *list = &costliest->commands;
    return cpu_ns > (list->count < STORED_MAX ? 0 : cpu_of(list->entries[STORED_MAX - 1].row));
}

void costliest_add(struct costliest *costliest, const struct command_row *row)
{
    row_list_append(&costliest->commands, &command_type, row);
    row_list_cut(&costliest->commands, &command_type, STORED_MAX);
}

/* Of an event that began before the window, the window gets its share of the time. */
static void fit_to_window(struct costliest *costliest, struct command_row *part, uint64_t origin_ns)
{
    if (part->from_ns < origin_ns) {
        uint64_t inside_ns = u64_excess(part->t_ns, origin_ns);
        double share = (double)inside_ns / (double)(inside_ns + origin_ns - part->from_ns);
        part->cpu_ns = u64_of_real((double)part->cpu_ns * share);
        part->peak_rss_bytes = 0;
        costliest->any_estimated |= inside_ns > 0;
    }
}

/* A row's `from_ns` is the event's `started_ns`, and its name and arguments are the latest. */
static bool fold(void *state, const struct folding *run, const char *type, const cJSON *event)
{
    (void)type;
    struct costliest *costliest = state;
    struct command_row part;
    bool is_read = row_read(&command_type, &part, event);
    fit_to_window(costliest, &part, run->origin_ns);
    part.from_ns = u64_max(amount_get(event, "started_ns"), run->origin_ns);
    part.is_open = !part.ended;
    struct command_row blank = {.pid = part.pid, .from_ns = part.from_ns, .rank = part.rank};
    struct command_row *row = row_list_get(&costliest->commands, &command_type, &blank);
    if (row) {
        struct command_row before = *row;
        *row = part;
        row_add(&command_type, row, &before);
        part = before;
    }
    row_free(&command_type, &part);
    return is_read && row;
}

static const char *summarize(void *state, const struct folding *run, cJSON *summary)
{
    (void)run;
    row_write(&costliest_type, state, summary);
    return ((struct costliest *)state)->any_estimated
               ? "CPU time is estimated where a command crosses the window's start"
               : NULL;
}

static void tabulate(struct table *table, void *state, const cJSON *summary)
{
    (void)summary;
    const struct row_list *commands = &((struct costliest *)state)->commands;
    if (commands->count > 0) {
        table_title(table, "Costliest commands:");
        row_view_add_all(&(struct row_view){table, &command_type, commands, NULL}, false);
    }
}

const struct table_type commands_table = {
    .key = "commands",
    .label = "Commands",
    .state = &costliest_type,
    .option = "commands",
    .events = {"command"},
    .fold = fold,
    .resume = cannot_resume, /* a running command may be below the stored ones */
    .summarize = summarize,
    .tabulate = tabulate,
};
