/* What the parts of the SVG output share. Lengths are in the drawing's own units. */
#ifndef TIMEM_PLOT_SVG_H
#define TIMEM_PLOT_SVG_H

#include "picture.h"

#define SVG_WIDTH 760
#define SVG_MARGIN 14
#define SVG_RIGHT (SVG_WIDTH - SVG_MARGIN - 6)

/* No font can be counted on, so text is measured as if in a wide one. */
#define SVG_CHARACTER 6.6

#define SVG_INK "#1c2128"
#define SVG_MUTED "#59636e"
#define SVG_RULE "#dde1e6"
#define SVG_SIGNAL "#c1121f"

extern const char *const svg_colours[RUNS_MAX];

struct sheet {
    struct text *out;
    const struct picture *picture;
    struct axis time;
    double left; /* of the charts */
    double y;    /* all above is drawn */
};

double svg_x(const struct sheet *sheet, double seconds);

/* Cuts the text to `room`. `attributes` are ours, and are not escaped. */
void svg_text(struct sheet *sheet, double x, double y, const char *attributes, const char *text,
              double room);
void svg_line(struct sheet *sheet, double x1, double y1, double x2, double y2,
              const char *attributes);

/* A legend's entry that starts at `x`. */
void svg_key(struct sheet *sheet, double x, double y, size_t colour, const char *text, double room);
double svg_key_width(const char *text);

/* Draws a chart or heat map with its heading, and moves down. */
void svg_draw_panel(struct sheet *sheet, const struct panel *panel);

#endif
