#include "timem/base/number.h"

#include <math.h>
#include <stdio.h>

static struct human scaled(double value, double step, const char *const *suffixes, size_t count)
{
    struct human result = {"n/a"};
    if (!isfinite(value)) {
        return result;
    }
    size_t level = 0;
    for (; fabs(value) >= 999.5 && level + 1 < count; level++) {
        value /= step;
    }
    double size = fabs(value);
    bool whole = size >= 99.95 || (level == 0 && value == (double)(int)value);
    snprintf(result.text, sizeof result.text, "%.*f%s",
             whole           ? 0
             : size >= 9.995 ? 1
                             : 2,
             value, suffixes[level]);
    return result;
}

struct human human_bytes(double bytes)
{
    static const char *const suffixes[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    return scaled(bytes, 1024, suffixes, ARRAY_LENGTH(suffixes));
}

struct human human_count(double count)
{
    static const char *const suffixes[] = {"", " k", " M", " G", " T", " P", " E"};
    return scaled(count, 1000, suffixes, ARRAY_LENGTH(suffixes));
}

struct human human_duration(double ns)
{
    static const char *const suffixes[] = {" ns", " us", " ms", " s"};
    if (ns == 0) {
        return (struct human){"0 s"};
    }
    if (!(ns >= 100e9 && ns < 1e24)) {
        return scaled(ns, 1000, suffixes, ARRAY_LENGTH(suffixes));
    }
    struct human result;
    unsigned long long seconds = (unsigned long long)((ns + 0.5e9) / 1e9);
    if (seconds < 3600) {
        snprintf(result.text, sizeof result.text, "%llum %02llus", seconds / 60, seconds % 60);
    } else if (seconds < 48 * 3600) {
        snprintf(result.text, sizeof result.text, "%lluh %02llum", seconds / 3600,
                 seconds / 60 % 60);
    } else {
        snprintf(result.text, sizeof result.text, "%llud %02lluh", seconds / 86400,
                 seconds / 3600 % 24);
    }
    return result;
}
