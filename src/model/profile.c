#include "timem/model/profile.h"

#include "timem/base/number.h"
#include "timem/base/tally.h"
#include "timem/base/utf8.h"
#include "timem/model/amount.h"
#include "timem/model/sample.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTIONS_LISTED 20

struct profile {
    struct tally frames; /* each entry's data is a frame, whose strings lie in the key */
    struct tally user_by_shlib;
    struct tally kernel_by_syscall;
    uint64_t samples;
    uint64_t truncated;
    uint64_t sampled_ns;
    uint64_t mpi_ns;
    uint64_t openmp_ns;
};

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

/* What a runtime calls while it spins. */
static const char *const pause_functions[] = {"*sched_yield", "syscall", "*clock_gettime*",
                                              "*gettimeofday"};

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; name && i < count; i++) {
        if (fnmatch(patterns[i], name, 0) == 0) {
            return true;
        }
    }
    return false;
}

struct profile *profile_create(void)
{
    return calloc(1, sizeof(struct profile));
}

void profile_destroy(struct profile *profile)
{
    if (profile) {
        tally_free(&profile->frames);
        tally_free(&profile->user_by_shlib);
        tally_free(&profile->kernel_by_syscall);
        free(profile);
    }
}

void frame_print_label(struct text *out, const char *function, const char *shlib_name,
                       uint64_t offset)
{
    text_add(out, function ? function : shlib_name);
    if (!function && offset != VALUE_UNKNOWN) {
        text_printf(out, "+0x%" PRIx64, offset);
    }
}

/* The key is the library, a NUL, the label, a NUL and the offset. */
static struct tally_entry *find_entry(struct profile *profile, const char *function,
                                      const char *shlib_name, uint64_t offset)
{
    char *valid_function = function ? utf8_repair(function) : NULL;
    char *valid_shlib = utf8_repair(shlib_name);
    struct tally_entry *entry = NULL;
    if (valid_shlib && (valid_function || !function)) {
        struct text key = {0};
        text_add_bytes(&key, valid_shlib, strlen(valid_shlib) + 1);
        frame_print_label(&key, valid_function, valid_shlib, offset);
        text_add_bytes(&key, "", 1);
        text_add_bytes(&key, (const char *)&offset, sizeof offset);
        entry = key.failed ? NULL : tally_add_bytes(&profile->frames, key.data, key.length, 0);
        text_free(&key);
    }
    free(valid_function);
    free(valid_shlib);
    return entry;
}

struct frame *profile_frame(struct profile *profile, const char *function, const char *shlib_name,
                            uint64_t offset)
{
    struct frame *frame = malloc(sizeof *frame);
    struct tally_entry *entry = frame ? find_entry(profile, function, shlib_name, offset) : NULL;
    if (!entry || entry->data) {
        free(frame);
        return entry ? entry->data : NULL;
    }
    const char *label = entry->key + strlen(entry->key) + 1;
    *frame = (struct frame){
        .id = entry->index + 1,
        .function = function ? label : NULL,
        .shlib_name = entry->key,
        .offset = offset,
        .label = label,
        .is_mpi = matches_any(shlib_name, mpi_libraries, ARRAY_LENGTH(mpi_libraries)) ||
                  matches_any(function, mpi_functions, ARRAY_LENGTH(mpi_functions)),
        .is_openmp = matches_any(shlib_name, openmp_libraries, ARRAY_LENGTH(openmp_libraries)) ||
                     matches_any(function, openmp_functions, ARRAY_LENGTH(openmp_functions)),
        .is_pause = strcmp(shlib_name, SHLIB_KERNEL) == 0 || strcmp(shlib_name, "[vdso]") == 0 ||
                    matches_any(function, pause_functions, ARRAY_LENGTH(pause_functions)),
    };
    entry->data = frame;
    return frame;
}

size_t profile_frame_count(const struct profile *profile)
{
    return profile->frames.count;
}

const struct frame *profile_frame_at(const struct profile *profile, uint64_t id)
{
    return profile->frames.entries[id - 1]->data;
}

const char *stack_attribute(const struct stack *stack)
{
    if (!stack->in_kernel) {
        return stack->frames[0]->shlib_name;
    }
    return stack->syscall_name ? stack->syscall_name : "[none]";
}

/* The runtime is among the callers of every parallel region, so only the innermost code counts. */
static bool is_in_openmp(const struct stack *stack)
{
    size_t at = 0;
    while (at + 1 < stack->depth && stack->frames[at]->is_pause) {
        at++;
    }
    return stack->frames[at]->is_openmp;
}

bool profile_add(struct profile *profile, const struct stack *stack, uint64_t weight_ns)
{
    struct tally *counts = stack->in_kernel ? &profile->kernel_by_syscall : &profile->user_by_shlib;
    if (!tally_add(counts, stack_attribute(stack), 1)) {
        return false;
    }
    profile->samples++;
    profile->truncated += stack->truncated;
    profile->sampled_ns += weight_ns;
    stack->frames[0]->self_ns += weight_ns;
    bool in_mpi = false;
    for (size_t i = 0; i < stack->depth; i++) {
        struct frame *frame = stack->frames[i];
        in_mpi |= frame->is_mpi;
        if (frame->last_sample != profile->samples) {
            frame->last_sample = profile->samples;
            frame->total_ns += weight_ns;
        }
    }
    profile->mpi_ns += in_mpi ? weight_ns : 0;
    profile->openmp_ns += !in_mpi && is_in_openmp(stack) ? weight_ns : 0;
    return true;
}

uint64_t profile_sample_count(const struct profile *profile)
{
    return profile->samples;
}

static bool merge_counts(struct tally *counts, const cJSON *by_name)
{
    bool merged = true;
    for (const cJSON *item = cJSON_IsObject(by_name) ? by_name->child : NULL; item;
         item = item->next) {
        merged &= tally_add(counts, item->string, amount_as(item)) != NULL;
    }
    return merged;
}

static bool merge_frame(struct profile *profile, const struct frame *other)
{
    struct frame *frame = profile_frame(profile, other->function, other->shlib_name, other->offset);
    if (frame) {
        frame->self_ns = amount_sum(frame->self_ns, other->self_ns);
        frame->total_ns = amount_sum(frame->total_ns, other->total_ns);
    }
    return frame != NULL;
}

bool profile_merge(struct profile *profile, const cJSON *part, const struct profile *whole)
{
    const cJSON *samples = json_get(part, "samples");
    profile->samples = amount_sum(profile->samples, amount_get(samples, "count"));
    profile->truncated = amount_sum(profile->truncated, amount_get(part, "truncated_samples"));
    profile->sampled_ns = amount_sum(profile->sampled_ns, amount_get(part, "sampled_ns"));
    profile->mpi_ns =
        u64_min(amount_sum(profile->mpi_ns, amount_get(part, "mpi_ns")), profile->sampled_ns);
    profile->openmp_ns = u64_min(amount_sum(profile->openmp_ns, amount_get(part, "openmp_ns")),
                                 profile->sampled_ns - profile->mpi_ns);
    bool merged = merge_counts(&profile->user_by_shlib,
                               json_get(json_get(samples, "user"), "by_shlib_name")) &&
                  merge_counts(&profile->kernel_by_syscall,
                               json_get(json_get(samples, "kernel"), "by_syscall_name"));
    for (size_t i = 0; whole && i < whole->frames.count; i++) {
        merged &= merge_frame(profile, whole->frames.entries[i]->data);
    }
    const cJSON *rows = whole ? NULL : json_get(part, "functions");
    for (const cJSON *row = rows ? rows->child : NULL; row; row = row->next) {
        const char *shlib_name = json_get_text(row, "shlib_name");
        merged &= merge_frame(profile, &(struct frame){
                                           .function = json_get_text(row, "function"),
                                           .shlib_name = shlib_name ? shlib_name : SHLIB_UNKNOWN,
                                           .offset = json_get_u64(row, "offset"),
                                           .self_ns = amount_get(row, "self_ns"),
                                           .total_ns = amount_get(row, "total_ns"),
                                       });
    }
    return merged;
}

static void add_counts(cJSON *mode, const char *key, struct tally *counts)
{
    uint64_t total = 0;
    for (size_t i = 0; i < counts->count; i++) {
        total += counts->entries[i]->sum;
    }
    json_set(mode, "count", json_u64(total));
    cJSON *by_name = json_object_at(mode, key);
    tally_sort(counts);
    for (size_t i = 0; i < counts->count; i++) {
        /* json_set would search the object each time, and a build can run 100,000 programs. */
        char *name = utf8_repair(counts->entries[i]->key);
        cJSON *count = json_u64(counts->entries[i]->sum);
        if (!cJSON_AddItemToObject(by_name, name, count)) {
            cJSON_Delete(count);
        }
        free(name);
    }
}

static bool ranks_before(const struct frame *a, const struct frame *b)
{
    return a->self_ns != b->self_ns ? a->self_ns > b->self_ns : strcmp(a->label, b->label) < 0;
}

static void add_top_functions(cJSON *list, const struct profile *profile)
{
    const struct frame *top[FUNCTIONS_LISTED + 1];
    size_t count = 0;
    for (size_t i = 0; i < profile->frames.count; i++) {
        const struct frame *frame = profile->frames.entries[i]->data;
        if (frame->self_ns == 0) {
            continue;
        }
        size_t at = count;
        for (; at > 0 && ranks_before(frame, top[at - 1]); at--) {
            top[at] = top[at - 1];
        }
        top[at] = frame;
        count += count < FUNCTIONS_LISTED;
    }
    for (size_t i = 0; i < count; i++) {
        cJSON *row = json_append(list, cJSON_CreateObject());
        json_set(row, "function", json_text(top[i]->function));
        json_set(row, "shlib_name", json_text(top[i]->shlib_name));
        json_set(row, "offset", json_u64(top[i]->offset));
        json_set(row, "self_ns", json_u64(top[i]->self_ns));
        json_set(row, "total_ns", json_u64(top[i]->total_ns));
    }
}

cJSON *profile_summarize(struct profile *profile, bool kernel_sampled)
{
    cJSON *summary = cJSON_CreateObject();
    cJSON *samples = json_object_at(summary, "samples");
    json_set(samples, "count", json_u64(profile->samples));
    add_counts(json_object_at(samples, "user"), "by_shlib_name", &profile->user_by_shlib);
    if (kernel_sampled || profile->kernel_by_syscall.count > 0) {
        add_counts(json_object_at(samples, "kernel"), "by_syscall_name",
                   &profile->kernel_by_syscall);
    }
    json_set(summary, "truncated_samples", json_u64(profile->truncated));
    json_set(summary, "sampled_ns", json_u64(profile->sampled_ns));
    json_set(summary, "mpi_ns", json_u64(profile->mpi_ns));
    json_set(summary, "openmp_ns", json_u64(profile->openmp_ns));
    json_set(summary, "application_ns",
             json_u64(profile->sampled_ns - profile->mpi_ns - profile->openmp_ns));
    add_top_functions(json_set(summary, "functions", cJSON_CreateArray()), profile);
    return summary;
}
