#include "../summary/summary.h"
#include "compose.h"
#include "render.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum output {
    OUTPUT_TERMINAL,
    OUTPUT_SVG,
    OUTPUT_HTML,
    OUTPUT_REFUSED
};

bool report_names_page(const char *path)
{
    return path && (text_has_suffix(path, ".html") || text_has_suffix(path, ".htm") ||
                    text_has_suffix(path, ".html.gz"));
}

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
    if (!report_names_page(path)) {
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

/* The inputs that failed have been reported once, so the summary is not given them. */
static bool render_page(struct text *out, const struct picture *picture, struct summary *summary,
                        const bool *is_unreadable)
{
    const struct report_request *request = summary->loaded.request;
    struct input *inputs = calloc(request->input_count, sizeof *inputs);
    struct report_request readable = *request;
    readable.inputs = inputs;
    readable.input_count = 0;
    for (size_t i = 0; i < request->input_count; i++) {
        if (!is_unreadable[i]) {
            inputs[readable.input_count++] = request->inputs[i];
        }
    }
    if (readable.input_count < request->input_count) {
        summary_free(summary);
        *summary = (struct summary){0};
    }
    bool done = html_render(out, picture, summary, &readable);
    free(inputs);
    return done;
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
    bool *is_unreadable = calloc(request->input_count, sizeof *is_unreadable);
    struct summary summary = {0};
    (output == OUTPUT_HTML ? load_inputs : load_totals)(&summary.loaded, request);
    bool done = compose_picture(&picture, &summary.loaded, &medium, is_unreadable);
    if (done && output == OUTPUT_SVG) {
        svg_render(&text, &picture);
    } else if (done && output == OUTPUT_HTML) {
        done = render_page(&text, &picture, &summary, is_unreadable);
    } else if (done) {
        terminal_render(&text, &picture, &terminal);
    }
    done = done && report_write(request, &text);
    size_t unreadable = 0;
    for (size_t i = 0; i < request->input_count; i++) {
        unreadable += is_unreadable[i];
    }
    free(is_unreadable);
    summary_free(&summary);
    text_free(&text);
    picture_free(&picture);
    return report_conclude(request, done ? REPORT_OK : REPORT_TROUBLE, unreadable);
}
