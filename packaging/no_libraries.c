/* For the static programs, by the linker's --wrap. glibc's own functions would load the libraries
 * of whatever image the program runs in, and work only with those of the same glibc. */
#include <stddef.h>

void *__wrap_dlopen(const char *file, int flags)
{
    (void)file;
    (void)flags;
    return NULL;
}

const char *__wrap_dlerror(void)
{
    return "the static timem loads no libraries";
}

void *__wrap_getpwuid(unsigned uid)
{
    (void)uid;
    return NULL;
}
