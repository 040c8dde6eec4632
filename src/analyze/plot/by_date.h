/* The time and memory of repeated runs, with a point for each at the date when it started. */
#ifndef TIMEM_PLOT_BY_DATE_H
#define TIMEM_PLOT_BY_DATE_H

#include "picture.h"

#include "timem/job/run_set.h"

/* Makes the whole picture. Returns false, and leaves it alone, unless the set is such a history:
 * one user's runs of the same names, one after another. */
bool by_date_draw(struct picture *picture, const struct run_set *set);

#endif
