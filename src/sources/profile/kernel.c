#include "kernel.h"

#include "machine.h"
#include "timem/base/number.h"
#include "timem/base/syscall_names.h"
#include "timem/model/sample.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SYSCALL_NUMBER_MAX 1024

/* /proc/kallsyms gives no sizes. An address this far past a symbol lies in code that has no
 * symbol. */
#define FUNCTION_BYTES_MAX 65536

/* Lines are "ADDRESS TYPE NAME", and then perhaps a module. */
static void read_symbols(struct symbols *symbols)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    if (!file) {
        return;
    }
    char line[1024];
    while (fgets(line, sizeof line, file)) {
        char *rest;
        uint64_t address = strtoull(line, &rest, 16);
        if (address != 0 && strlen(rest) > 3 && strchr("tTwW", rest[1])) {
            char *name = rest + 3;
            name[strcspn(name, " \t\n")] = '\0';
            symbols_add(symbols, address, 0, name);
        }
    }
    fclose(file);
    symbols_sort(symbols);
}

struct frame *kernel_frame(struct kernel *kernel, struct profile *profile, uint64_t address)
{
    if (!kernel->symbols_sought) {
        kernel->symbols_sought = true;
        read_symbols(&kernel->symbols);
    }
    const struct symbol *symbol = symbols_before(&kernel->symbols, address);
    if (!symbol || address - symbol->start > FUNCTION_BYTES_MAX) {
        return profile_frame(profile, NULL, SHLIB_KERNEL, VALUE_UNKNOWN);
    }
    struct frame *frame = idmap_get(&kernel->frames, symbol->start);
    if (!frame) {
        /* The frame gets no offset, because the kernel's addresses are a secret and recordings get
         * passed around. */
        const char *name = symbols_name(&kernel->symbols, symbol);
        frame = profile_frame(profile, name, SHLIB_KERNEL, VALUE_UNKNOWN);
        if (frame) {
            idmap_put(&kernel->frames, symbol->start, frame);
        }
    }
    return frame;
}

void kernel_free(struct kernel *kernel)
{
    symbols_free(&kernel->symbols);
    idmap_free(&kernel->frames, NULL);
}

/* What follows the first of the prefixes that `name` has, or NULL. The list ends with NULL. */
static const char *after_prefix(const char *name, const char *const *prefixes)
{
    for (; name && *prefixes; prefixes++) {
        if (strncmp(name, *prefixes, strlen(*prefixes)) == 0) {
            return name + strlen(*prefixes);
        }
    }
    return NULL;
}

static const char *known_call(const char *name)
{
    for (long number = 0; number < SYSCALL_NUMBER_MAX; number++) {
        const char *known = syscall_name(number);
        if (known && strcmp(known, name) == 0) {
            return known;
        }
    }
    return NULL;
}

/* The call that a function such as __x64_sys_openat or __do_sys_newfstat carries out. */
static const char *call_handled_by(const char *function)
{
    static const char *const handlers[] = {"__x64_sys_", "__arm64_sys_", "__do_sys_", "__se_sys_",
                                           NULL};
    const char *name = after_prefix(function, handlers);
    if (!name) {
        return NULL;
    }
    const char *known = known_call(name);
    return known || strncmp(name, "new", 3) != 0 ? known : known_call(name + 3);
}

#if defined(__x86_64__)

/* The system call that the user's code asked for. A sample does not hold its number, but nearly
 * every caller loads that in the instruction just before `syscall`. A prefix byte would make that a
 * load of another register. */
static const char *call_asked_for(const struct kernel_entry *entry, bool entered_by_call)
{
    const uint64_t *registers = entry->registers;
    uint8_t code[8];
    memcpy(code, &entry->code, sizeof code);
    /* `syscall` copies the pc to cx, and the kernel presets the result. */
    if (registers[REGISTER_CX] != registers[REGISTER_PC] || memcmp(code + 6, "\x0f\x05", 2) != 0 ||
        (!entered_by_call && registers[REGISTER_AX] != (uint64_t)-ENOSYS)) {
        return NULL;
    }
    if (code[1] == 0xb8 && code[4] == 0 && code[5] == 0 && (code[0] & 0xf1) != 0x41) {
        return syscall_name(code[2] | code[3] << 8); /* mov $NUMBER, %eax */
    }
    if (code[4] == 0x31 && code[5] == 0xc0 && (code[3] & 0xf0) != 0x40) {
        return syscall_name(0); /* xor %eax, %eax */
    }
    return NULL;
}

#else

static const char *call_asked_for(const struct kernel_entry *entry, bool entered_by_call)
{
    const uint32_t svc_0 = 0xd4000001;
    bool is_call = entered_by_call && entry->code >> 32 == svc_0;
    return is_call ? syscall_name((long)entry->registers[REGISTER_SYSCALL]) : NULL;
}

#endif

const char *kernel_call_of(const struct kernel_entry *entry)
{
    static const char *const interrupts[] = {
        "asm_sysvec_", "asm_common_interrupt", "common_interrupt", "ret_from_intr", "irq_exit",
        "__irq_exit",  "apic_timer_interrupt", "el1_irq",          "el1h_64_irq",   NULL};
    static const char *const call_entries[] = {"do_syscall_64", "entry_SYSCALL_64", "el0_svc",
                                               NULL};
    const char *handled = NULL;
    bool entered_by_call = false;
    for (size_t i = 0; i < entry->depth; i++) {
        const char *function = entry->frames[i]->function;
        if (after_prefix(function, interrupts)) {
            return NULL;
        }
        const char *call = call_handled_by(function);
        handled = call ? call : handled;
        entered_by_call |= after_prefix(function, call_entries) != NULL;
    }
    /* The handler is missing from the stack on the way in and out, and after a tail call. */
    return handled || !entry->registers ? handled : call_asked_for(entry, entered_by_call);
}
