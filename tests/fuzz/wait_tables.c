#include "../../src/sources/waits/tables.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *table = size ? fmemopen((void *)(uintptr_t)data, size, "r") : NULL;
    if (table) {
        char address[64];
        tables_find_lock(table, 12);
        rewind(table);
        tables_find_socket(table, 77, address, sizeof address);
        fclose(table);
    }
    return 0;
}
