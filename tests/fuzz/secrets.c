#include "timem/base/secrets.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char option[] = "--password=known";

/* Lines are words. Whatever they are, each stays one word, and a secret after them is masked. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    char **words = (char **)calloc(size + 3, sizeof *words);
    size_t count = 0;
    for (char *rest = text; rest; count++) {
        words[count] = strdup(strsep(&rest, "\n"));
    }
    words[count] = option;
    char **masked = secrets_mask_list(words);
    if (masked[count + 1] || strcmp(masked[count], "--password=" SECRET_MASK) != 0) {
        abort();
    }
    for (size_t i = 0; i < count; i++) {
        if (strcmp(words[i], masked[i]) != 0 && !strstr(masked[i], SECRET_MASK)) {
            abort();
        }
        free(words[i]);
    }
    free((void *)masked);
    free((void *)words);
    free(text);
    return 0;
}
