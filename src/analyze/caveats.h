#include "timem/report/caveats.h"
