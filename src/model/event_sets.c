#include "timem/model/event_sets.h"

#include <string.h>
#include <strings.h>

#define COUNT(its_name, its_help)                                                                  \
    {                                                                                              \
        .name = (its_name), .help = (its_help), .unit = UNIT_COUNT                                 \
    }

const struct column set_columns[SET_COLUMNS] = {
    COUNT("core_cycles", "CPU cycles (with any set of -e)"),
    COUNT("core_instructions", "Instructions (with any set of -e)"),
    COUNT("flop", "Floating-point operations (-e flops)"),
    COUNT("scalar_instructions", "Scalar arithmetic instructions (-e flops)"),
    COUNT("vector_instructions", "Vector arithmetic instructions (-e flops)"),
    COUNT("slots", "Slots: chances to start an operation (-e stalls)"),
    COUNT("work_slots", "Slots that did work (-e stalls)"),
    COUNT("front_end_slots", "Slots that waited for instructions (-e stalls)"),
    COUNT("back_end_slots", "Slots that waited for data or a free unit (-e stalls)"),
    COUNT("wrong_guess_slots", "Slots lost to wrong guesses at branches (-e stalls)"),
    COUNT("memory_stall_cycles", "Cycles spent waiting for memory (-e memory)"),
    COUNT("last_cache_misses", "Misses in the last cache before memory (-e memory)"),
    {.name = "memory_traffic_bytes", .help = "Traffic with memory (-e memory)", .unit = UNIT_BYTES},
};

const char *event_set_name(unsigned set)
{
    return set == SET_FLOPS ? "flops" : set == SET_STALLS ? "stalls" : "memory";
}

unsigned event_set_find(const char *name)
{
    for (unsigned set = 1; set & SET_ALL; set <<= 1) {
        if (strcasecmp(name, event_set_name(set)) == 0) {
            return set;
        }
    }
    return 0;
}

unsigned event_sets_of(enum set_column column)
{
    return column < SET_FLOP            ? SET_ALL
           : column < SET_SLOTS         ? SET_FLOPS
           : column < SET_MEMORY_STALLS ? SET_STALLS
                                        : SET_MEMORY;
}

bool column_is_of_set(const struct column *column)
{
    for (size_t i = 0; !column->is_event && i < SET_COLUMNS; i++) {
        if (strcmp(column->name, set_columns[i].name) == 0) {
            return true;
        }
    }
    return false;
}
