/* From recordings to a picture. */
#ifndef TIMEM_PLOT_COMPOSE_H
#define TIMEM_PLOT_COMPOSE_H

#include "../common/load.h"
#include "picture.h"

#include "timem/analyze/commands.h"

/* Fills a zeroed picture, which must be freed either way. Logs what fails, and sets the
 * flag of each input that was left out for it. */
bool compose_picture(struct picture *picture, const struct loaded *loaded,
                     const struct medium *medium, bool *is_unreadable);

#endif
