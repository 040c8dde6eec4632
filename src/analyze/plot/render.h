/* The outputs. Each says what it has room for, and appends a picture that was composed for it. */
#ifndef TIMEM_PLOT_RENDER_H
#define TIMEM_PLOT_RENDER_H

#include "picture.h"

#include "timem/analyze/commands.h"
#include "timem/base/terminal.h"

struct medium terminal_medium(const struct terminal *terminal);
void terminal_render(struct text *out, const struct picture *picture,
                     const struct terminal *terminal);

extern const struct medium svg_medium;
void svg_render(struct text *out, const struct picture *picture);

/* html_render may be called only if this build has dygraphs. */
extern const bool html_available;
extern const struct medium html_medium;

/* The page also has the summary of the request's inputs: see summary_read. False if none can be
 * read any more. */
struct summary;
bool html_render(struct text *out, const struct picture *picture, struct summary *summary,
                 const struct report_request *request);

#endif
