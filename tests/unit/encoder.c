#include "timem/recording/encoder.h"

#include "random.h"

#include "timem/base/number.h"
#include "timem/model/records.h"

#include <criterion/criterion.h>

Test(encoder, a_packed_event_reads_as_its_tree_does)
{
    static const struct event_field fields[] = {
        {"u", FIELD_U64, ""}, {"i", FIELD_I64, ""}, {"b", FIELD_BOOL, ""}, {"s", FIELD_TEXT, ""}};
    static const struct event_type type = {"test", fields, ARRAY_LENGTH(fields)};
    cJSON *header = header_create(&(struct layout){0});
    struct units units = units_default();
    struct encoder *encoder = encoder_create(FORMAT_JSONL, header, &units);
    uint64_t seed = 7;
    for (int round = 0; round < 5000; round++) {
        char text[4] = {(char)random_next(&seed), (char)random_next(&seed), 'x'};
        bool unknown = round % 10 == 0;
        struct event_value values[] = {
            {.u64 = unknown ? VALUE_UNKNOWN : random_next(&seed)},
            {.i64 = unknown ? I64_UNKNOWN : (int64_t)random_next(&seed)},
            {.boolean = round % 2},
            {.text = unknown ? NULL : text},
        };
        uint64_t packed[16];
        event_pack(&(struct event){&type, random_next(&seed), values}, packed);
        struct text direct = {0};
        struct text from_tree = {0};
        cJSON *tree = event_unpack(packed);
        cr_assert(encoder_packed_event(encoder, packed, &direct));
        cr_assert(encoder_event(encoder, tree, &from_tree));
        cr_assert_str_eq(direct.data, from_tree.data);
        cJSON_Delete(tree);
        text_free(&direct);
        text_free(&from_tree);
    }
    encoder_destroy(encoder);
    cJSON_Delete(header);
}
