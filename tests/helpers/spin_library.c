/* For `spin library`. */
#include "spin.h"

void library_entry(double seconds);

/* The C++ name of solver::Grid<double>::relax(double). */
static void relax(double seconds) __asm__("_ZN6solver4GridIdE5relaxEd");

OWN_FRAME static void relax(double seconds)
{
    burn(seconds);
    NO_TAIL_CALL();
}

void library_entry(double seconds)
{
    relax(seconds);
    NO_TAIL_CALL();
}
