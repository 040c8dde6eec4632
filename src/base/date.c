#include "timem/base/date.h"

#include "timem/base/clock.h"
#include "timem/base/duration.h"
#include "timem/base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static uint64_t ns_of(time_t seconds)
{
    return seconds < 0 ? 0 : u64_min((uint64_t)seconds, INT64_MAX / NS_PER_S) * NS_PER_S;
}

static uint64_t midnight_ns(struct tm date, int days_later)
{
    return ns_of(mktime(&(struct tm){.tm_year = date.tm_year,
                                     .tm_mon = date.tm_mon,
                                     .tm_mday = date.tm_mday + days_later,
                                     .tm_isdst = -1}));
}

/* A bare number is refused: it may be meant as days, or as a year. */
static bool parse_age(const char *text, uint64_t *age_ns)
{
    char amount[NUMBER_SIZE];
    text += *text == '-';
    size_t length = strlen(text) - (text_has_suffix(text, " ago") ? strlen(" ago") : 0);
    snprintf(amount, sizeof amount, "%.*s", (int)u64_min(length, sizeof amount), text);
    return length > 0 && length < sizeof amount && isalpha((unsigned char)amount[length - 1]) &&
           duration_parse(amount, age_ns);
}

static bool parse_time_of_day(const char *text, struct tm date, struct date_span *span)
{
    const char *rest = *text == ' ' || *text == 'T' ? strptime(text + 1, "%H:%M", &date) : NULL;
    rest = rest && *rest == ':' ? strptime(rest, ":%S", &date) : rest;
    if (rest && *rest == '.') {
        rest += 1 + strspn(rest + 1, "0123456789");
    }
    bool has_zone = rest && *rest;
    if (has_zone && strcmp(rest, " UTC") != 0) {
        rest = strptime(rest, " %z", &date);
        rest = rest && !*rest ? rest : NULL;
    }
    long offset = date.tm_gmtoff;
    date.tm_isdst = -1;
    span->from_ns = span->to_ns = ns_of(has_zone ? timegm(&date) - offset : mktime(&date));
    return rest != NULL;
}

bool date_parse(const char *text, uint64_t now_ns, struct date_span *span)
{
    struct tm date = {0};
    uint64_t age_ns;
    if (parse_age(text, &age_ns)) {
        span->from_ns = span->to_ns = u64_excess(now_ns, age_ns);
        return true;
    }
    int days = strcasecmp(text, "yesterday") == 0 ? -1 : 0;
    if (days < 0 || strcasecmp(text, "today") == 0) {
        localtime_r(&(time_t){(time_t)(now_ns / NS_PER_S)}, &date);
    } else {
        const char *rest = strspn(text, "0123456789") == 4 ? strptime(text, "%F", &date) : NULL;
        /* strptime takes 30 February, which timegm turns into a day in March. */
        struct tm checked = date;
        if (!rest || timegm(&checked) == -1 || checked.tm_mday != date.tm_mday) {
            return false;
        }
        if (*rest) {
            return parse_time_of_day(rest, date, span);
        }
    }
    *span = (struct date_span){midnight_ns(date, days), midnight_ns(date, days + 1)};
    return true;
}

struct human human_date(uint64_t unix_ns, const char *format)
{
    struct human date = {""};
    struct tm fields;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    if (!localtime_r(&(time_t){(time_t)(unix_ns / NS_PER_S)}, &fields) ||
        strftime(date.text, sizeof date.text, format, &fields) == 0) {
        date.text[0] = '\0';
    }
#pragma GCC diagnostic pop
    return date;
}
