/* Each recording makes and frees thousands of small JSON blocks. glibc keeps only seven of each
 * size at hand, and sorting the others takes a third of the time for 10,000 files. So freed blocks
 * are kept here for reuse, in a list for each size. Each is still a block of malloc's. */
#include "json_memory.h"

#include "timem/base/json.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>

/* The blocks in list i hold at least SMALLEST + i * STEP bytes. These are glibc's own sizes. */
#define SMALLEST 24
#define STEP 16
#define LIST_COUNT 6

/* AddressSanitizer must see each free, to find a use after it. */
#ifdef __SANITIZE_ADDRESS__
#define REUSES_BLOCKS false
#else
#define REUSES_BLOCKS true
#endif

/* A block starts with the address of the next. Each thread has its own lists, until it ends. */
static _Thread_local void *lists[LIST_COUNT];
static pthread_key_t thread_end;

static void free_lists(void *unused)
{
    (void)unused;
    for (size_t list = 0; list < LIST_COUNT; list++) {
        for (void *block; (block = lists[list]); free(block)) {
            lists[list] = *(void **)block;
        }
    }
}

static void *take_block(size_t size)
{
    size_t list = size <= SMALLEST ? 0 : (size - SMALLEST - 1) / STEP + 1;
    if (!REUSES_BLOCKS || list >= LIST_COUNT) {
        return malloc(size);
    }
    void *block = lists[list];
    if (!block) {
        pthread_setspecific(thread_end, lists);
        return malloc(SMALLEST + list * STEP);
    }
    lists[list] = *(void **)block;
    return block;
}

static void keep_block(void *block)
{
    size_t size = malloc_usable_size(block);
    if (!REUSES_BLOCKS || size < SMALLEST || size >= SMALLEST + LIST_COUNT * STEP) {
        free(block);
        return;
    }
    size_t list = (size - SMALLEST) / STEP;
    *(void **)block = lists[list];
    lists[list] = block;
}

void json_memory_install(void)
{
    /* glibc's heap for each thread takes 64 MiB of a login node's `ulimit -v`. */
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY) {
        mallopt(M_ARENA_MAX, 1);
    }
    pthread_key_create(&thread_end, free_lists);
    cJSON_InitHooks(&(cJSON_Hooks){.malloc_fn = take_block, .free_fn = keep_block});
}
