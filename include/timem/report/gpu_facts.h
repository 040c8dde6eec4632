#include "timem/job/gpu_facts.h"
