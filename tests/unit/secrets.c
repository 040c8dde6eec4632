#include "timem/base/secrets.h"

#include "timem/base/number.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

/* In these, a tab parts the words. */
static void check(const char *given, const char *expected)
{
    char *copy = strdup(given);
    char *words[16] = {0};
    char *rest = copy;
    for (size_t i = 0; rest; i++) {
        words[i] = strsep(&rest, "\t");
    }
    char **masked = secrets_mask_list(words);
    struct text joined = {0};
    for (char **word = masked; *word; word++) {
        text_printf(&joined, "%s%s", word == masked ? "" : "\t", *word);
    }
    cr_expect_str_eq(text_string(&joined), expected, "%s became %s", given, text_string(&joined));
    text_free(&joined);
    free((void *)masked);
    free(copy);
}

Test(secrets, credentials_are_masked_and_nothing_around_them)
{
    static const char *const pairs[][2] = {
        {"a\t--password\ttwo words\tin", "a\t--password\t***\tin"},
        {"a\t--api-key=two words\t-v", "a\t--api-key=***\t-v"},
        {"a\t--token\t-Zq9\t--clientSecret\tx", "a\t--token\t***\t--clientSecret\t***"},
        {"env\tPGPASSWORD=a b\tHF_TOKEN_2=c\tN=1", "env\tPGPASSWORD=***\tHF_TOKEN_2=***\tN=1"},
        {"env\tAWS_SECRET_ACCESS_KEY=a\tMYSQL_PWD=b",
         "env\tAWS_SECRET_ACCESS_KEY=***\tMYSQL_PWD=***"},
        {"java\t-Ddb.password=x\t--env=TOKEN=a b", "java\t-Ddb.password=***\t--env=TOKEN=***"},
        {"srun\t--export=ALL,DB_PASS=x", "srun\t--export=ALL,DB_PASS=***"},
        {"TOKEN=x ./run --pass y in", "TOKEN=*** ./run --pass *** in"},
        {"sh\t-ec\tTOKEN='a b' run; SECRET=\"c\\\" d\"; ls",
         "sh\t-ec\tTOKEN=*** run; SECRET=***; ls"},
        {"sh\t-c\tTOKEN=$(get a b) run --token \\\n c|wc",
         "sh\t-c\tTOKEN=*** run --token \\\n ***|wc"},
        {"sh\t-c\t# don't\nTOKEN='a b'", "sh\t-c\t# don't\nTOKEN=***"},
        {"sh\t-c\trun \"--token=a b\" in", "sh\t-c\trun \"--token=***\" in"},
        {"sh\t-c\trun '--token' 'a b' in", "sh\t-c\trun '--token' *** in"},
        {"psql\tpostgres://me:p@ss@db/x", "psql\tpostgres://me:***@db/x"},
        {"a\tftp://me:p/w@h/f\tredis://:pw@h", "a\tftp://me:***@h/f\tredis://:***@h"},
        {"git\thttps://ghp_01234567890123456789@h/r", "git\thttps://***@h/r"},
        {"curl\thttps://h/?access_token=x&page=2", "curl\thttps://h/?access_token=***&page=2"},
        {"curl\t-H\tAuthorization: Bearer x\th", "curl\t-H\tAuthorization: ***\th"},
        {"sh\t-c\tcurl -H 'X-Api-Key: x' h", "sh\t-c\tcurl -H 'X-Api-Key: ***' h"},
        {"a\t{\"password\": \"x,y\", \"n\": 1}", "a\t{\"password\": ***, \"n\": 1}"},
        {"python\t-c\tpassword = 'a b'; go()", "python\t-c\tpassword = ***; go()"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++) {
        check(pairs[i][0], pairs[i][1]);
        check(pairs[i][1], pairs[i][1]);
    }
}

Test(secrets, look_alikes_stay)
{
    static const char *const lines[] = {
        "sort\t--key=2\t--key\t3\t-k\t1",
        "llm\t--max-tokens\t512\t--max_new_tokens=9\tMAX_TOKENS=1\t--tokenizer\tbpe",
        "llm\t--token-budget=3",
        "llm\t--eos-token\t</s>\t--pad_token_id=0\tTOKENIZERS_PARALLELISM=false",
        "a\t--password-file\tf\tTOKEN_PATH=/p\t--no-password\tdb\t--password-stdin\thost",
        "psql\t--password\t-h\tdb\t--token\t--verbose\t--secret=\t--password",
        "ffmpeg\t-pass\t1\t--two-pass\tin\t--bypass=1\tPWD=/w\tOLDPWD=/x\t--pwd\t/y",
        "grep\tpassword\t/etc/passwd\tsecretome=3\ttoken:latest",
        "a\thttp://h:8080/u@x\tssh://git@h:22/r\tdocker://os:new@sha256:0a\thttp://[::1]:80/@",
        "\t\t",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
        check(lines[i], lines[i]);
    }
}

Test(secrets, a_record_is_masked_at_any_depth)
{
    cJSON *record = cJSON_Parse("{\"command\":[\"a\",\"--token\",\"x\",7],\"cwd\":\"token=y\","
                                "\"rows\":[{\"arguments\":[\"b\",\"SECRET=z\"]}]}");
    secrets_mask_record(record);
    char *text = cJSON_PrintUnformatted(record);
    cr_assert_str_eq(text, "{\"command\":[\"a\",\"--token\",\"***\",7],\"cwd\":\"token=y\","
                           "\"rows\":[{\"arguments\":[\"b\",\"SECRET=***\"]}]}");
    free(text);
    cJSON_Delete(record);
}
