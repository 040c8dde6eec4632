/* What a run can record. */
#ifndef TIMEM_RUN_COLUMNS_H
#define TIMEM_RUN_COLUMNS_H

#include "timem/model/layout.h"

/* Adds every column that the process tree or a source declares; of a set, one stands for all. */
void run_list_columns(struct layout *layout);

#endif
