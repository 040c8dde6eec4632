#include "describe.h"

#include "timem/base/wording.h"
#include "timem/model/records.h"

#define COMMAND_WIDTH_MAX 200

void describe_command(struct text *out, const cJSON *header)
{
    size_t start = out->length;
    header_print_command(out, header);
    wording_shorten(out, start, COMMAND_WIDTH_MAX);
}
