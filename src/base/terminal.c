#include "timem/base/terminal.h"

#include "timem/base/log.h"
#include "timem/base/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#define WIDTH_DEFAULT 80
#define WIDTH_MIN 30

static bool locale_is_utf8(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        const char *value = getenv(names[i]);
        if (value && *value) {
            return strcasestr(value, "utf-8") || strcasestr(value, "utf8");
        }
    }
    return false;
}

struct terminal terminal_detect(int fd)
{
    const char *columns = getenv("COLUMNS");
    struct winsize size;
    uint64_t width;
    if (!columns || !number_parse_u64(columns, &width) || width == 0) {
        width = ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : WIDTH_DEFAULT;
    }
    return (struct terminal){.width = u64_min(u64_max(width, WIDTH_MIN), TERMINAL_WIDTH_MAX),
                             .utf8 = locale_is_utf8(),
                             .colour = log_colour_on(fd)};
}

const char *terminal_bar(double height, bool utf8)
{
    static const char *const bars[2][8] = {{"_", ".", ":", "-", "=", "+", "*", "#"},
                                           {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}};
    return isnan(height) ? " "
                         : bars[utf8][height <= 0   ? 0
                                      : height >= 1 ? 7
                                                    : (int)(7 * height + 0.5)];
}
