#include "random.h"

#include "timem/base/json.h"
#include "timem/base/number.h"
#include "timem/base/signame.h"
#include "timem/base/tally.h"
#include "timem/base/utf8.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

Test(number, ratios_read_back_as_the_quotient)
{
    static const uint64_t divisors[] = {1, 1000, 1024, 1000000, 1000000000, 60000000000};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        uint64_t value = random_next(&seed) >> (11 + random_below(&seed, 53));
        uint64_t divisor = divisors[random_below(&seed, ARRAY_LENGTH(divisors))];
        char text[NUMBER_SIZE];
        size_t length = number_format_ratio(text, value, divisor);
        cr_assert(length == strlen(text) && strpbrk(text, ".e"), "%s", text);
        cr_assert_eq(strtod(text, NULL), (double)value / (double)divisor, "%s", text);
    }
}

Test(number, takes_whole_strings_only)
{
    static const char *const bad[] = {"", " 1", "1 ", "2,5", "nan", "inf", "0x10", "1e999", "1e"};
    double real;
    uint64_t integer;
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++) {
        cr_assert(!number_parse_real(bad[i], &real) && !number_parse_u64(bad[i], &integer));
    }
    cr_assert(!number_parse_u64("18446744073709551616", &integer));
    cr_assert(number_parse_u64("18446744073709551615", &integer) && integer == UINT64_MAX);
}

Test(json, integers_keep_every_digit)
{
    cJSON *object = cJSON_CreateObject();
    json_set(object, "big", json_u64(UINT64_C(1798176537164327931)));
    json_set(object, "low", json_i64(INT64_MIN));
    json_set(object, "text", json_text("\x7f\xc2\x9b\xff"));
    struct text out = {0};
    json_print(&out, object);
    cr_assert_str_eq(out.data, "{\"big\":1798176537164327931,\"low\":-9223372036854775808,"
                               "\"text\":\"\\u007f\\u009b\xef\xbf\xbd\"}");
    cr_assert_eq(json_get_u64(object, "big"), UINT64_C(1798176537164327931));
    text_free(&out);
    cJSON_Delete(object);
}

Test(utf8, any_bytes_become_valid_and_printable)
{
    uint64_t seed = 2;
    for (int round = 0; round < 5000; round++) {
        char bytes[12] = {0};
        for (size_t i = 0; i + 1 < sizeof bytes; i++) {
            bytes[i] = (char)(1 + random_below(&seed, 255));
        }
        char *valid = utf8_repair(bytes);
        struct text printable = {0};
        text_add_printable(&printable, bytes);
        uint32_t code;
        for (size_t at = 0, length; valid[at]; at += length) {
            length = utf8_decode(valid + at, &code);
            cr_assert_gt(length, 0);
        }
        for (size_t at = 0, length; at < printable.length; at += length) {
            length = utf8_decode(printable.data + at, &code);
            cr_assert(length > 0 && code >= ' ' && (code < 0x7f || code >= 0xa0));
        }
        text_free(&printable);
        free(valid);
    }
}

Test(idmap, agrees_with_a_plain_array)
{
    static char values[300];
    void *expected[sizeof values] = {0};
    struct idmap map = {0};
    uint64_t seed = 3;
    for (int round = 0; round < 50000; round++) {
        uint64_t id = random_below(&seed, sizeof values);
        cr_assert_eq(idmap_get(&map, id), expected[id]);
        if (random_below(&seed, 2)) {
            expected[id] = &values[id];
            cr_assert(idmap_put(&map, id, expected[id]));
        } else {
            cr_assert_eq(idmap_take(&map, id), expected[id]);
            expected[id] = NULL;
        }
    }
    idmap_free(&map, NULL);
}

Test(tally, sums_by_key_and_sorts)
{
    struct tally tally = {0};
    tally_add(&tally, "a", 1);
    tally_add(&tally, "b", 5);
    tally_add(&tally, "a", 2);
    tally_sort(&tally);
    cr_assert_eq(tally.count, 2);
    cr_assert_str_eq(tally.entries[0]->key, "b");
    cr_assert(tally_find(&tally, "a")->sum == 3 && tally_find(&tally, "a")->count == 2);
    tally_free(&tally);
}

Test(signame, every_name_reads_back)
{
    for (int number = 1; number <= SIGNAL_MAX; number++) {
        cr_assert_eq(signame_parse(signame_of(number).text), number);
    }
    cr_assert_eq(signame_parse("SIGTERM"), 15);
    cr_assert_eq(signame_parse("kill"), -1);
}
