#include "frame_kinds.h"

#include "timem/base/number.h"

#include <fnmatch.h>
#include <string.h>

/* clang-format off */
static const char *const mpi_libraries[] = {
    "libmpi[._-]*", "libmpich*", "libmpifort*", "libmpicxx*",                /* any MPI */
    "libopen-pal*", "libopen-rte*", "libmca_*", "mca_*.so", "libompi*",      /* Open MPI */
    "libuc[pstmc][._]*", "libucx_*", "libhcoll*",                            /* UCX, collectives */
    "libfabric.*", "lib*-fi.so*", "libpsm2.*", "libpsm_infinipath.*", "libcxi.*", /* fabrics */
    "libpmix*", "pmix_mca_*", "libpmi.*", "libpmi2.*",                       /* start-up */
};
/* clang-format on */

/* The standard reserves these names, which finds an MPI that is linked statically. */
static const char *const mpi_functions[] = {"MPI_*", "PMPI_*", "pmpi_*"};

/* GNU's, LLVM's and Intel's, also as Python's wheels rename them; and their functions, which a
 * static program has. The regions that a compiler outlines are named in other ways. */
static const char *const openmp_libraries[] = {"libgomp[.-]*", "libomp[.-]*", "libiomp5[.-]*"};
static const char *const openmp_functions[] = {"gomp_*", "GOMP_*", "__kmp_*", "__kmpc_*",
                                               "*kmp_flag*"};

/* The functions that a runtime calls while it spins. */
static const char *const pause_functions[] = {"*sched_yield", "syscall", "*clock_gettime*",
                                              "*gettimeofday"};

/* Python's standard library, installed packages and frozen modules. */
static const char *const library_scripts[] = {"*/lib/python3.*/*", "*/lib64/python3.*/*",
                                              "*/site-packages/*", "*/dist-packages/*",
                                              "<frozen *"};

static const struct {
    const char *name;
    const char *files[3];
    const char *program; /* which tells whose generated code it is */
} runtimes[] = {
    [RUNTIME_NATIVE] = {"native", {NULL}, NULL},
    [RUNTIME_PYTHON] = {"python", {"python", "python[23]*", "libpython[23]*"}, NULL},
    [RUNTIME_R] = {"r", {"libR.so", "R"}, NULL},
    [RUNTIME_JAVA] = {"java", {"libjvm.so"}, "java"},
    [RUNTIME_NODE] = {"node", {"node", "libnode.so*"}, "node"},
    [RUNTIME_JULIA] = {"julia", {"libjulia*"}, "julia"},
    [RUNTIME_OTHER] = {"other", {NULL}, NULL},
};

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; name && i < count && patterns[i]; i++) {
        if (fnmatch(patterns[i], name, 0) == 0) {
            return true;
        }
    }
    return false;
}

#define MATCHES(name, patterns) matches_any(name, patterns, ARRAY_LENGTH(patterns))

void frame_classify(struct frame *frame)
{
    const char *shlib_name = frame->shlib_name;
    if (frame->place.file) {
        frame->runtime = RUNTIME_PYTHON;
        frame->is_users = !MATCHES(frame->place.file, library_scripts);
        return;
    }
    for (enum runtime runtime = 0; runtime < RUNTIME_OTHER; runtime++) {
        frame->runtime = MATCHES(shlib_name, runtimes[runtime].files) ? runtime : frame->runtime;
    }
    if (strcmp(shlib_name, SHLIB_ANONYMOUS) == 0 || strcmp(shlib_name, SHLIB_GENERATED) == 0) {
        frame->runtime = RUNTIME_OTHER;
    }
    frame->is_mpi = MATCHES(shlib_name, mpi_libraries) || MATCHES(frame->function, mpi_functions);
    frame->is_openmp =
        MATCHES(shlib_name, openmp_libraries) || MATCHES(frame->function, openmp_functions);
    frame->is_pause = strcmp(shlib_name, SHLIB_KERNEL) == 0 || strcmp(shlib_name, "[vdso]") == 0 ||
                      MATCHES(frame->function, pause_functions);
}

bool frame_is_anonymous(const struct frame *frame)
{
    return frame->runtime == RUNTIME_OTHER && !frame->function;
}

const char *stack_runtime(const struct stack *stack)
{
    enum runtime found = RUNTIME_NATIVE;
    for (size_t i = 0; i < stack->depth && (found == RUNTIME_NATIVE || found == RUNTIME_OTHER);
         i++) {
        found = stack->frames[i]->runtime == RUNTIME_NATIVE ? found : stack->frames[i]->runtime;
    }
    for (enum runtime each = 0; found == RUNTIME_OTHER && stack->comm && each < RUNTIME_OTHER;
         each++) {
        if (runtimes[each].program && strcmp(stack->comm, runtimes[each].program) == 0) {
            found = each;
        }
    }
    return runtimes[found].name;
}

/* The runtime is among the callers of every parallel region, so only the innermost code counts. */
bool stack_is_in_openmp(const struct stack *stack)
{
    size_t at = 0;
    while (at + 1 < stack->depth && stack->frames[at]->is_pause) {
        at++;
    }
    return stack->frames[at]->is_openmp;
}
