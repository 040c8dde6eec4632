/* What the two halves of the scanner share. */
#ifndef TIMEM_JSON_SCANNER_BUFFER_H
#define TIMEM_JSON_SCANNER_BUFFER_H

#include "scanner.h"

/* Reads on, keeping all from `at` and the open record, which may move. False at the end. */
bool scanner_refill(struct scanner *scanner);

#endif
