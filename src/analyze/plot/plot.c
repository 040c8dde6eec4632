#include "compose.h"
#include "render.h"

#include <string.h>
#include <strings.h>

enum output {
    OUTPUT_TERMINAL,
    OUTPUT_SVG,
    OUTPUT_HTML,
    OUTPUT_REFUSED
};

static enum output choose_output(const char *path)
{
    if (!path) {
        return OUTPUT_TERMINAL;
    }
    const char *suffix = strrchr(path, '.');
    suffix = suffix ? suffix : "";
    if (strcasecmp(suffix, ".svg") == 0) {
        return OUTPUT_SVG;
    }
    if (strcasecmp(suffix, ".txt") == 0) {
        return OUTPUT_TERMINAL;
    }
    if (strcasecmp(suffix, ".html") != 0 && strcasecmp(suffix, ".htm") != 0) {
        log_error("%s: a plot's name must end in .svg, .html or .txt", path);
        return OUTPUT_REFUSED;
    }
    if (!html_available) {
        log_error("HTML plots need dygraphs, which this build left out. Plot to FILE.svg, or "
                  "configure with --with-dygraphs=DIR");
        return OUTPUT_REFUSED;
    }
    return OUTPUT_HTML;
}

enum report_status report_plot(const struct report_request *request)
{
    enum output output = choose_output(request->output_path);
    if (output == OUTPUT_REFUSED) {
        return REPORT_TROUBLE;
    }
    struct terminal terminal = terminal_detect(fileno(request->out));
    struct medium medium = output == OUTPUT_SVG    ? svg_medium
                           : output == OUTPUT_HTML ? html_medium
                                                   : terminal_medium(&terminal);
    struct picture picture = {0};
    struct text text = {0};
    size_t unreadable;
    bool done = compose_picture(&picture, request, &medium, &unreadable);
    if (done && output == OUTPUT_SVG) {
        svg_render(&text, &picture);
    } else if (done && output == OUTPUT_HTML) {
        html_render(&text, &picture);
    } else if (done) {
        terminal_render(&text, &picture, &terminal);
    }
    done = done && report_write(request, &text);
    text_free(&text);
    picture_free(&picture);
    return report_conclude(request, done ? REPORT_OK : REPORT_TROUBLE, unreadable);
}
