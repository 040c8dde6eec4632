#include "cut_points.h"

#include <string.h>
#include <sys/types.h>

/* The start of the file and the end of its header. */
#define FIXED_POINTS 2

static off_t offset_of(const char *point)
{
    off_t offset;
    memcpy(&offset, point, sizeof offset);
    return offset;
}

size_t cut_points_thin(void *points, size_t count, size_t size)
{
    if (count < CUT_POINTS_MAX) {
        return count;
    }
    char *first = (char *)points + FIXED_POINTS * size;
    char *kept = (char *)points + (count - 1) * size;
    off_t end = offset_of(kept);
    size_t kept_count = 1;
    for (char *point = kept - size; point >= first; point -= size) {
        off_t gap_without = offset_of(kept) - offset_of(point - size);
        if (gap_without > (end - offset_of(kept)) / 2 &&
            FIXED_POINTS + kept_count + 1 < CUT_POINTS_MAX) {
            kept -= size;
            kept_count++;
            memmove(kept, point, size);
        }
    }
    memmove(first, kept, kept_count * size);
    return FIXED_POINTS + kept_count;
}
