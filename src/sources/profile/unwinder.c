#include "unwinder.h"

#include "kernel.h"
#include "merge_stacks.h"
#include "snapshot.h"
#include "spaces.h"
#include "step.h"
#include "timem/model/sample.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct unwinder {
    const struct elfutils *dw;
    struct profile *profile;
    struct spaces spaces;
    struct kernel kernel;
    struct cpu_readers *cpu_readers;
    struct generated *generated;
    uint64_t python_dropped;
    struct text python_obstacle;
    struct tally unread_files; /* each one's name and fault */

    /* The frames of the sample that is being unwound. */
    struct frame *frames[STACK_DEPTH_MAX];
    struct native_stack native;
    uint64_t anonymous[STACK_DEPTH_MAX];
    size_t anonymous_count;
    struct python_marks python;
    uint64_t python_bias;
};

struct unwinder *unwinder_create(const struct elfutils *dw, struct profile *profile,
                                 struct cpu_readers *cpu_readers, struct stack_sink sink)
{
    struct unwinder *unwinder = calloc(1, sizeof *unwinder);
    struct images *images = unwinder ? images_create(dw, profile) : NULL;
    struct generated *generated = images ? generated_create(profile, sink) : NULL;
    if (!generated) {
        images_destroy(images);
        free(unwinder);
        return NULL;
    }
    unwinder->dw = dw;
    unwinder->cpu_readers = cpu_readers;
    unwinder->generated = generated;
    unwinder->profile = profile;
    unwinder->spaces.images = images;
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (unwinder) {
        spaces_free(&unwinder->spaces);
        images_destroy(unwinder->spaces.images);
        kernel_free(&unwinder->kernel);
        generated_destroy(unwinder->generated);
        text_free(&unwinder->python_obstacle);
        tally_free(&unwinder->unread_files);
        free(unwinder);
    }
}

void unwinder_note(struct unwinder *unwinder, const struct perf_record *record)
{
    spaces_update(&unwinder->spaces, record);
    const struct task_body *task = record->body;
    if ((record->type == PERF_RECORD_EXIT && !idmap_get(&unwinder->spaces.by_pid, task->pid)) ||
        (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))) {
        generated_end_process(unwinder->generated, (pid_t)task->pid);
    }
}

void unwinder_finish(struct unwinder *unwinder)
{
    generated_end_all(unwinder->generated);
}

uint64_t unwinder_python_dropped(const struct unwinder *unwinder)
{
    return unwinder->python_dropped;
}

const char *unwinder_python_obstacle(const struct unwinder *unwinder)
{
    return unwinder->python_obstacle.length > 0 ? unwinder->python_obstacle.data : NULL;
}

const char *unwinder_unread_file(struct unwinder *unwinder, uint64_t *samples)
{
    tally_sort(&unwinder->unread_files);
    const struct tally_entry *first =
        unwinder->unread_files.count ? *unwinder->unread_files.entries : NULL;
    *samples = first ? first->sum : 0;
    return first ? first->key : NULL;
}

static void note_obstacle(struct unwinder *unwinder, const char *words)
{
    if (unwinder->python_obstacle.length == 0) {
        text_add(&unwinder->python_obstacle, words);
    }
}

static void note_unread_file(struct unwinder *unwinder, const struct site *site)
{
    struct text words = {0};
    text_printf(&words, "%s %s", site->frame->shlib_name, site->fault);
    tally_add(&unwinder->unread_files, text_string(&words), 1);
    if (site->frame->runtime == RUNTIME_PYTHON) {
        note_obstacle(unwinder, text_string(&words));
    }
    text_free(&words);
}

static bool push(struct stack *stack, struct frame *frame)
{
    if (frame) {
        stack->frames[stack->depth++] = frame;
    }
    return frame != NULL;
}

static bool add_kernel_frames(struct unwinder *unwinder, const struct snapshot *snapshot,
                              struct stack *stack)
{
    for (size_t i = 0; i < snapshot->kernel_depth; i++) {
        struct frame *frame =
            kernel_frame(&unwinder->kernel, unwinder->profile, snapshot->words[i] - (i > 0));
        bool repeats_nameless = frame && !frame->function && stack->depth > 0 &&
                                stack->frames[stack->depth - 1] == frame;
        if (!repeats_nameless && !push(stack, frame)) {
            return false;
        }
    }
    return true;
}

static void note_site(struct unwinder *unwinder, const struct site *site,
                      const struct cursor *cursor, uint64_t address)
{
    struct native_stack *native = &unwinder->native;
    if (frame_is_anonymous(site->frame)) {
        unwinder->anonymous[unwinder->anonymous_count++] = address;
    }
    if (site->python && !native->interpreter) {
        native->interpreter = site->frame->shlib_name;
        unwinder->python = *site->python;
        unwinder->python_bias = address - site->address;
    }
    if (site->python && merge_is_loop(site->frame) && native->loops++ == 0) {
        native->first_loop = native->depth;
        native->at_first_loop = *cursor;
    }
    native->frames[native->depth] = site->frame;
    native->starts[native->depth++] = cursor->registers[REGISTER_SP];
}

static bool unwind_native(struct unwinder *unwinder, const struct space *space,
                          const struct snapshot *snapshot, size_t depth_max)
{
    struct native_stack *native = &unwinder->native;
    native->depth = native->loops = unwinder->anonymous_count = 0;
    native->interpreter = NULL;
    struct cursor cursor = {
        .known = UINT64_MAX,
        .interrupted = true,
        .stack = snapshot_stack(snapshot),
        .stack_address = snapshot->registers[REGISTER_SP],
        .stack_bytes = snapshot->stack_bytes,
    };
    memcpy(cursor.registers, snapshot->registers, sizeof cursor.registers);
    enum step_result result = STEP_MOVED;
    bool met_unread_file = false;
    while (result == STEP_MOVED && native->depth < depth_max) {
        /* A return address may lie past the end of the function that made the call. */
        uint64_t address = cursor.registers[REGISTER_PC] - !cursor.interrupted;
        const struct mapping *mapping = space_mapping(space, address);
        if (!mapping) {
            break;
        }
        struct site site = images_find_site(unwinder->spaces.images, mapping->image, space->pid,
                                            mapping_file_offset(mapping, address));
        if (!site.frame) {
            return false;
        }
        note_site(unwinder, &site, &cursor, address);
        if (site.fault && !met_unread_file) {
            met_unread_file = true;
            note_unread_file(unwinder, &site);
        }
        if (snapshot->abi != PERF_SAMPLE_REGS_ABI_64) {
            break;
        }
        bool may_be_stub = !site.frame->function && site.frame->offset != VALUE_UNKNOWN;
        result = site.rules ? step_by_rules(&cursor, unwinder->dw, site.rules)
                            : step_without_rules(&cursor, may_be_stub);
    }
    native->starts[native->depth] = cursor.registers[REGISTER_SP];
    native->truncated = result != STEP_OUTERMOST;
    return true;
}

/* Asks for Python's frames to be read for the process's next samples. Returns false if they never
 * can be. */
static bool follow_python(struct unwinder *unwinder, pid_t pid, const struct python_stack *python)
{
    if (python && python->runtime == unwinder->python_bias + unwinder->python.runtime &&
        python->error != -EPERM) {
        return true;
    }
    struct python_interpreter interpreter;
    struct text obstacle = {0};
    if (python_interpreter_find(&unwinder->python, pid, unwinder->python_bias, &interpreter,
                                &obstacle)) {
        cpu_readers_introduce(unwinder->cpu_readers, pid, &interpreter);
    }
    bool is_hopeless = obstacle.length > 0;
    if (is_hopeless) {
        note_obstacle(unwinder, obstacle.data);
    }
    text_free(&obstacle);
    return !is_hopeless;
}

static bool add_user_frames(struct unwinder *unwinder, const struct space *space,
                            const struct snapshot *snapshot, struct stack *stack)
{
    const struct native_stack *native = &unwinder->native;
    const struct python_stack *python = snapshot_python(snapshot);
    if (!unwind_native(unwinder, space, snapshot, STACK_DEPTH_MAX - stack->depth)) {
        return false;
    }
    bool is_readable = native->interpreter && snapshot->abi == PERF_SAMPLE_REGS_ABI_64 &&
                       follow_python(unwinder, space->pid, python);
    if (python && merge_is_in_subinterpreter(native, python)) {
        note_obstacle(unwinder, "timem cannot read those that run in a subinterpreter");
        is_readable = false;
    } else if (python && merge_fits(native, python)) {
        return merge_stacks(native, python, unwinder->profile, stack);
    }
    unwinder->python_dropped += is_readable && native->loops > 0;
    memcpy(stack->frames + stack->depth, native->frames, native->depth * sizeof *native->frames);
    stack->depth += native->depth;
    stack->truncated = native->truncated;
    return true;
}

static const char *name_call(const struct space *space, const struct snapshot *snapshot,
                             struct frame *const *frames, size_t depth)
{
    struct kernel_entry entry = {.frames = frames, .depth = depth};
    uint64_t pc = snapshot->registers[REGISTER_PC];
    const struct mapping *mapping = space_mapping(space, pc - 1);
    if (mapping && snapshot->abi == PERF_SAMPLE_REGS_ABI_64) {
        entry.registers = snapshot->registers;
        entry.code =
            image_code_before(mapping->image, space->pid, mapping_file_offset(mapping, pc));
    }
    return kernel_call_of(&entry);
}

static bool make_stack(struct unwinder *unwinder, const struct space *space,
                       const struct perf_record *sample, struct stack *stack)
{
    const struct snapshot *snapshot = sample->body;
    *stack = (struct stack){
        .frames = unwinder->frames,
        .comm = space->comm[0] ? space->comm : NULL,
        .in_kernel = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER,
    };
    if (!add_kernel_frames(unwinder, snapshot, stack)) {
        return false;
    }
    size_t kernel_depth = stack->depth;
    if (!add_user_frames(unwinder, space, snapshot, stack)) {
        return false;
    }
    if (stack->in_kernel) {
        stack->syscall_name = name_call(space, snapshot, stack->frames, kernel_depth);
    }
    const char *place = stack->in_kernel ? SHLIB_KERNEL : SHLIB_UNKNOWN;
    return stack->depth > 0 ||
           push(stack, profile_frame(unwinder->profile, NULL, place, VALUE_UNKNOWN));
}

bool unwinder_unwind(struct unwinder *unwinder, const struct perf_record *sample)
{
    const struct space *space = spaces_find(&unwinder->spaces, (pid_t)sample->pid);
    struct unnamed_stack unnamed = {.addresses = unwinder->anonymous};
    if (!space || !make_stack(unwinder, space, sample, &unnamed.stack)) {
        return false;
    }
    unnamed.address_count = unwinder->anonymous_count;
    unnamed.process_start_ns = space->start_ns;
    generated_add(unwinder->generated, &unnamed,
                  &(struct sample_origin){sample->pid, sample->tid, sample->boot_ns});
    return true;
}
