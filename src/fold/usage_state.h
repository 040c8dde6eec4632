#ifndef TIMEM_FOLD_USAGE_STATE_H
#define TIMEM_FOLD_USAGE_STATE_H

#include "codec.h"

#include "timem/fold/usage.h"

void usage_fold_code(struct usage_fold *usage, struct codec *codec);

#endif
