#include "timem/job/needs.h"
