#include "../../src/sources/files/servers.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    server_parser *const parsers[] = {nfs_parse, lustre_parse_stats, lustre_parse_md_stats,
                                      lustre_parse_rpc_stats, lustre_parse_import};
    FILE *file = size ? fmemopen((void *)(uintptr_t)data, size, "r") : NULL;
    if (!file) {
        return 0;
    }
    for (size_t i = 0; i < sizeof parsers / sizeof *parsers; i++) {
        rewind(file);
        parsers[i](file, &(struct mountinfo){.source = "a:/b"}, &(struct file_server){0});
    }
    fclose(file);
    char *line = strndup((const char *)data, size);
    mountinfo_parse(line, &(struct mountinfo){0});
    free(line);
    return 0;
}
