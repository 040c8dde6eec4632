#include "timem/job/findings.h"
