#include "timem/job/task.h"

#include "timem/base/number.h"
#include "timem/model/launchers.h"

#include <string.h>

#define DESCRIPTION_MAX 1024
#define COUNT_MAX (1 << 24)

enum meaning {
    MEANS_THREADS,
    MEANS_RANKS,
    MEANS_RANKS_TO_LAUNCHER /* to other programs it is as likely the size of the problem */
};

/* The count follows in the same word, after an optional '=', or is the next word. timem-report(1)
 * lists them. */
static const struct {
    const char *text;
    enum meaning meaning;
} options[] = {{"-np", MEANS_RANKS_TO_LAUNCHER},  {"-n", MEANS_RANKS_TO_LAUNCHER},
               {"--ntasks", MEANS_RANKS},         {"-j", MEANS_THREADS},
               {"--jobs", MEANS_THREADS},         {"--threads", MEANS_THREADS},
               {"--cores", MEANS_THREADS},        {"-ntomp", MEANS_THREADS},
               {"OMP_NUM_THREADS", MEANS_THREADS}};

static const char *const variables[] = {"OMP_NUM_THREADS", "JULIA_NUM_THREADS", "RAYON_NUM_THREADS",
                                        "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"};

static uint32_t parse_count(const char *text)
{
    uint64_t count;
    return text && number_parse_u64(text, &count) && count < COUNT_MAX ? (uint32_t)count : 0;
}

const char *task_program(const cJSON *header)
{
    const char *first = cJSON_GetStringValue(cJSON_GetArrayItem(json_get(header, "command"), 0));
    const char *slash = first ? strrchr(first, '/') : NULL;
    return slash ? slash + 1 : first;
}

static bool is_launcher(const char *program)
{
    const struct launcher_program *known = program ? launcher_program_find(program) : NULL;
    return known && known->kind == LAUNCHER_MPI;
}

/* Gives how many words a count took, if one starts at `word`. Only the first of a kind counts. */
static size_t take_count(const cJSON *word, bool of_launcher, struct width *width)
{
    for (size_t i = 0; i < ARRAY_LENGTH(options); i++) {
        size_t length = strlen(options[i].text);
        uint32_t *count = options[i].meaning == MEANS_THREADS ? &width->threads : &width->ranks;
        if (*count > 0 || strncmp(word->valuestring, options[i].text, length) != 0 ||
            (options[i].meaning == MEANS_RANKS_TO_LAUNCHER && !of_launcher)) {
            continue;
        }
        const char *rest = word->valuestring + length;
        *count = parse_count(*rest ? rest + (*rest == '=') : cJSON_GetStringValue(word->next));
        if (*count > 0) {
            return *rest ? 1 : 2;
        }
    }
    return 0;
}

static void add_word(struct text *out, const char *word)
{
    text_add_printable(out, word ? word : "");
    text_add(out, "\n");
}

struct width task_describe(struct text *out, const cJSON *header)
{
    uint64_t allowed = json_get_u64(json_get(header, "machine"), "allowed_cpus");
    struct width width = {.allowed_cpus = allowed < COUNT_MAX ? (uint32_t)allowed : 0};
    const char *program = task_program(header);
    size_t start = out->length;
    add_word(out, json_get_text(header, "user"));
    add_word(out, json_get_text(header, "cwd"));
    for (const cJSON *word = cJSON_GetArrayItem(json_get(header, "command"), 0);
         cJSON_IsString(word); word = word->next) {
        size_t taken = take_count(word, is_launcher(program), &width);
        if (taken == 0) {
            add_word(out, word->valuestring);
        }
        word = taken == 2 ? word->next : word;
    }
    if (!out->failed && (!program || out->length - start > DESCRIPTION_MAX)) {
        text_truncate(out, start);
    }
    for (size_t i = 0; width.threads == 0 && i < ARRAY_LENGTH(variables); i++) {
        width.threads = parse_count(json_get_text(json_get(header, "threading"), variables[i]));
    }
    return width;
}
