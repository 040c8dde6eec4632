#include "../../src/sources/programs/arguments.h"
#include "timem/model/command_brief.h"
#include "timem/model/event.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool may_be_file(void *context, const char *word)
{
    (void)context;
    return *word == 'f';
}

/* Lines are words, and the first is also the program. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *words = calloc(size + 1, 1);
    for (size_t i = 0; i < size; i++) {
        words[i] = (char)(data[i] == '\n' ? 0 : data[i]);
    }
    struct arguments *arguments = arguments_create(words, size, size % 2);
    step_name_choose(&(struct invocation){words, words, size, may_be_file, NULL}, arguments->step);
    cJSON *command = cJSON_CreateObject();
    json_set(command, "arguments", event_create_words(arguments->words, arguments->size));
    struct text brief = {0};
    command_add_brief(&brief, command, 30);
    text_free(&brief);
    cJSON_Delete(command);
    arguments_drop(&arguments);
    free(words);
    return 0;
}
