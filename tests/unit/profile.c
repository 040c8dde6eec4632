#include "random.h"

#include "../../src/analyze/export/stacks.h"
#include "../../src/recording/write/channels.h"
#include "../../src/sources/profile/announce.h"
#include "../../src/sources/profile/kernel.h"
#include "../../src/sources/profile/spaces.h"
#include "../../src/sources/profile/step.h"
#include "timem/base/number.h"

#include "timem/tables/profile.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <dwarf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/lsan_interface.h>
#endif

Test(profile, a_recursion_counts_once_and_one_mpi_frame_is_enough)
{
    struct profile *profile = profile_create();
    struct frame *copy = profile_frame(profile, "memcpy", "libc.so.6", 1);
    struct frame *send = profile_frame(profile, NULL, "libucp.so.0", 2);
    struct frame *solve = profile_frame(profile, "solve", "app", 3);
    cr_assert_eq(profile_frame(profile, "solve", "app", 3), solve);
    profile_add(profile, &(struct stack){.frames = (struct frame *[]){copy, send, solve}, 3}, 10);
    profile_add(profile, &(struct stack){.frames = (struct frame *[]){solve, solve}, 2}, 7);
    cr_assert(solve->self_ns == 7 && solve->total_ns == 17);
    cJSON *whole = cJSON_CreateObject();
    const cJSON *summary = profile_summarize(profile, false, whole);
    cr_assert_eq(json_get_u64(summary, "mpi_ns"), 10);
    cr_assert_eq(json_get_u64(summary, "application_ns"), 7);
    cr_assert_null(json_get(json_get(summary, "samples"), "kernel"));
    cJSON_Delete(whole);
    profile_destroy(profile);
}

Test(profile, knows_mpi_libraries_from_their_namesakes)
{
    static const char *const mpi[] = {
        "libmpi.so.40.30.4", "libmpi_mpifh.so.40", "libmpich.so.12",   "libmpi_gnu_123.so.12",
        "mca_btl_vader.so",  "libopen-pal.so.40",  "libuct_ib.so.0",   "libfabric.so.1",
        "libpsmx2-fi.so",    "libpmix.so.2",       "libmpifort.so.12",
    };
    static const char *const others[] = {"libmpfr.so.6", "libmpir.so.23", "libmpc.so.3",
                                         "libucontext.so.1", "mpi_app"};
    struct profile *profile = profile_create();
    for (size_t i = 0; i < ARRAY_LENGTH(mpi); i++) {
        cr_expect(profile_frame(profile, NULL, mpi[i], 0)->is_mpi, "%s", mpi[i]);
    }
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++) {
        cr_expect_not(profile_frame(profile, NULL, others[i], 0)->is_mpi, "%s", others[i]);
    }
    cr_expect(profile_frame(profile, "MPI_Allreduce", "static_app", 0)->is_mpi);
    profile_destroy(profile);
}

Test(profile, no_stack_precedes_its_frames_however_many_events_are_dropped)
{
    struct channels channels = {0};
    struct channel *channel = channel_open(&channels, 0, 2);
    struct profile *profile = profile_create();
    struct stacks *stacks = stacks_create();
    uint64_t seed = 1;
    uint64_t sent = 0;
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 30; i++) {
            struct frame *frames[3];
            for (size_t depth = 0; depth < ARRAY_LENGTH(frames); depth++) {
                frames[depth] = profile_frame(profile, NULL, "app", random_below(&seed, 2000));
            }
            sent += announce_stack(channel, &(struct stack){.frames = frames, ARRAY_LENGTH(frames)},
                                   &(struct stack_origin){.weight_ns = 1});
        }
        for (const struct channel_record *record; (record = ring_take(channel->ring));) {
            cJSON *event = event_unpack(record->packed);
            cr_assert(stacks_add_event(stacks, event));
            cJSON_Delete(event);
        }
    }
    cr_assert(sent > 0 && sent < 3000);
    cr_assert_eq(profile_counts((struct profile *)(uintptr_t)stacks_profile(stacks))->samples,
                 sent);
    stacks_destroy(stacks);
    profile_destroy(profile);
    channels_free(&channels);
}

Test(profile, evaluates_the_rule_of_a_plt_stub)
{
    static const Dwarf_Op rule[] = {
        {.atom = DW_OP_breg0 + REGISTER_SP, 8},
        {.atom = DW_OP_bregx, REGISTER_PC},
        {.atom = DW_OP_lit15},
        {.atom = DW_OP_and},
        {.atom = DW_OP_lit11},
        {.atom = DW_OP_ge},
        {.atom = DW_OP_lit3},
        {.atom = DW_OP_shl},
        {.atom = DW_OP_plus},
    };
    struct cursor cursor = {.known = UINT64_MAX, .registers[REGISTER_SP] = 1000};
    for (uint64_t pc = 0x400; pc < 0x410; pc++) {
        uint64_t cfa;
        cursor.registers[REGISTER_PC] = pc;
        cr_assert(step_evaluate(&cursor, 0, rule, ARRAY_LENGTH(rule), &cfa));
        cr_assert_eq(cfa, pc < 0x40b ? 1008 : 1016);
    }
}

Test(profile, an_expression_reads_nothing_but_the_copied_stack)
{
    const uint64_t stack[] = {11, 22};
    const struct cursor cursor = {.stack = stack, .stack_address = 96, .stack_bytes = sizeof stack};
    for (uint64_t address = 80; address < 128; address++) {
        const Dwarf_Op rule[] = {{.atom = DW_OP_constu, address}, {.atom = DW_OP_deref}};
        uint64_t value;
        cr_assert_eq(step_evaluate(&cursor, 0, rule, 2, &value), address >= 96 && address <= 104);
        cr_assert(address != 104 || value == 22);
    }
}

static void note_mapping(struct spaces *spaces, uint64_t start, uint64_t length, uint64_t offset)
{
    const uint64_t pid_and_tid = (uint64_t)1 << 32 | 1;
    const uint64_t body[9] = {pid_and_tid, start, length, offset};
    spaces_update(spaces, &(struct perf_record){.type = PERF_RECORD_MMAP2, .body = body});
}

Test(profile, each_address_belongs_to_the_latest_mapping_over_it)
{
    struct spaces spaces = {.images = images_create(NULL, NULL)};
    const uint32_t exec[4] = {1, 1};
    spaces_update(&spaces, &(struct perf_record){.type = PERF_RECORD_COMM,
                                                 .misc = PERF_RECORD_MISC_COMM_EXEC,
                                                 .body = exec});
    uint64_t offsets[300] = {0};
    uint64_t seed = 2;
    for (uint64_t round = 1; round < 500; round++) {
        uint64_t start = random_below(&seed, 250);
        uint64_t length = 1 + random_below(&seed, 50);
        note_mapping(&spaces, start, length, round * 1000);
        for (uint64_t i = 0; i < length; i++) {
            offsets[start + i] = round * 1000 + i;
        }
        for (uint64_t address = 0; address < ARRAY_LENGTH(offsets); address++) {
            const struct mapping *mapping = space_mapping(spaces_find(&spaces, 1), address);
            if ((mapping ? mapping_file_offset(mapping, address) : 0) != offsets[address]) {
                cr_assert_fail("round %d", (int)round);
            }
        }
    }
    const uint32_t exit_body[4] = {1, 0, 1, 0};
    spaces_update(&spaces, &(struct perf_record){.type = PERF_RECORD_EXIT, .body = exit_body});
    cr_assert_eq(spaces.by_pid.count, 0);
    spaces_free(&spaces);
    images_destroy(spaces.images);
}

static const char *call_of(const char *leaf, const char *root, const uint64_t *registers,
                           const char *code)
{
    struct frame *frames[] = {&(struct frame){.function = leaf}, &(struct frame){.function = root}};
    struct kernel_entry entry = {frames, ARRAY_LENGTH(frames), registers, 0};
    memcpy(&entry.code, code, sizeof entry.code);
    const char *name = kernel_call_of(&entry);
    return name ? name : "";
}

Test(profile, a_handler_names_its_call_unless_it_was_interrupted)
{
    const char no_code[8] = "";
    cr_expect_str_eq(call_of("vfs_read", "__x64_sys_pread64", NULL, no_code), "pread64");
    cr_expect_str_eq(call_of("vfs_fstat", "__do_sys_newfstat", NULL, no_code), "fstat");
    cr_expect_str_eq(call_of("__arm64_sys_futex", "el0_svc", NULL, no_code), "futex");
    cr_expect_str_eq(call_of("asm_sysvec_call_function", "__x64_sys_read", NULL, no_code), "");
    cr_expect_str_eq(call_of("handle_mm_fault", "asm_exc_page_fault", NULL, no_code), "");
    cr_expect_str_eq(call_of(NULL, "__x64_sys_no_such_call", NULL, no_code), "");
}

#if defined(__x86_64__)
Test(profile, the_caller_s_code_names_a_call_only_when_it_is_plain)
{
    uint64_t registers[REGISTER_COUNT] = {[REGISTER_AX] = (uint64_t)-ENOSYS};
    cr_expect_str_eq(call_of(NULL, NULL, registers, "\x90\xb8\x01\0\0\0\x0f\x05"), "write");
    cr_expect_str_eq(call_of(NULL, NULL, registers, "\0\0\x74\x17\x31\xc0\x0f\x05"), "read");
    /* These load r8d, and the last loads eax from a register. */
    cr_expect_str_eq(call_of(NULL, NULL, registers, "\x41\xb8\x01\0\0\0\x0f\x05"), "");
    cr_expect_str_eq(call_of(NULL, NULL, registers, "\0\0\0\x45\x31\xc0\x0f\x05"), "");
    cr_expect_str_eq(call_of(NULL, NULL, registers, "\0\0\0\0\x89\xf8\x0f\x05"), "");
    /* A fault at the instruction after a call that has returned. */
    registers[REGISTER_AX] = 0;
    cr_expect_str_eq(call_of(NULL, "asm_exc_page_fault", registers, "\x90\xb8\x01\0\0\0\x0f\x05"),
                     "");
}
#endif

/* Looks up every 16th byte of the file, and counts those that have a name. */
static size_t count_named(const struct elfutils *dw, int fd, size_t size)
{
    struct binary *binary = binary_read(dw, fd, &(struct build_id){0});
    size_t named = 0;
    for (uint64_t offset = 0, address; binary && offset < size; offset += 16) {
        if (binary_address(binary, offset, &address)) {
            Dwarf_Frame *rules = binary_rules(binary, address);
            named += binary_function(binary, address, rules != NULL, &address) != NULL;
            free(rules);
        }
    }
    binary_free(binary);
    return named;
}

Test(profile, a_damaged_library_is_survived)
{
    struct elfutils dw;
    Dl_info library;
    cr_assert_null(elfutils_load(&dw));
    cr_assert(dladdr(cJSON_Version(), &library));
    static char bytes[1 << 20];
    int original = open(library.dli_fname, O_RDONLY | O_CLOEXEC);
    ssize_t size = read(original, bytes, sizeof bytes);
    if (size == sizeof bytes) {
        cr_skip_test("cJSON is no small shared library here");
    }
    cr_assert_gt(count_named(&dw, original, (size_t)size), 0);
    cr_assert_null(binary_read(&dw, original, &(struct build_id){.size = 4}));
    close(original);

#if defined(__SANITIZE_ADDRESS__)
    __lsan_disable(); /* libelf itself leaks a damaged table of section names */
#endif
    uint64_t seed = 3;
    for (int round = 0; round < 200; round++) {
        int fd = memfd_create("damaged", MFD_CLOEXEC);
        size_t kept = round % 4 ? (size_t)size : random_below(&seed, (uint64_t)size);
        cr_assert_eq(write(fd, bytes, kept), (ssize_t)kept);
        for (int i = 0; i < 40; i++) {
            char byte = (char)random_next(&seed);
            off_t at = (off_t)random_below(&seed, i < 3 ? 1024 : (uint64_t)size);
            cr_assert_eq(pwrite(fd, &byte, 1, at), 1);
        }
        count_named(&dw, fd, (size_t)size);
        close(fd);
    }
#if defined(__SANITIZE_ADDRESS__)
    __lsan_enable();
#endif
}
