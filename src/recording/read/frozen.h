/* A JSON tree in a tenth of its memory, for records that are kept by the thousand. */
#ifndef TIMEM_READ_FROZEN_H
#define TIMEM_READ_FROZEN_H

#include "timem/base/json.h"

/* Its numbers must be exact ones, as json.h and the scanner make them. A reference stays one, so
 * its target must last. Release the result with free(). NULL without memory. */
char *frozen_create(const cJSON *tree);

/* A new tree, or NULL for NULL. */
cJSON *frozen_thaw(const char *frozen);

#endif
