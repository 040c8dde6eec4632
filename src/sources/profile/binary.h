/* What unwinding needs of one ELF file. It is read, not mapped, and the file is not kept open: the
 * job may truncate or delete it at any time. Addresses here are the file's own, as nm prints them.
 */
#ifndef TIMEM_PROFILE_BINARY_H
#define TIMEM_PROFILE_BINARY_H

#include "elfutils.h"
#include "python/interpreter.h"

#include <stdbool.h>
#include <stdint.h>

#define BUILD_ID_MAX 20

struct build_id {
    uint8_t size; /* 0 for none */
    uint8_t bytes[BUILD_ID_MAX];
};

struct binary;

/* Reads an ELF file. Returns NULL if it is not one, or if `expected` is a build id other than the
 * file's. */
struct binary *binary_read(const struct elfutils *dw, int fd, const struct build_id *expected);

/* The vDSO, which is the same in every 64-bit process. */
struct binary *binary_read_vdso(const struct elfutils *dw);
void binary_free(struct binary *binary);

/* Roughly how much memory the binary takes. */
size_t binary_bytes(const struct binary *binary);

/* The symbols that mark the file as CPython, or NULL if it is not. */
const struct python_marks *binary_python(const struct binary *binary);

/* Turns an offset in the file into an address. Returns false if that part of the file is not
 * code. */
bool binary_address(const struct binary *binary, uint64_t file_offset, uint64_t *address);

/* The rules that find the caller's registers, for free(); or NULL. */
Dwarf_Frame *binary_rules(const struct binary *binary, uint64_t address);

/* The name of the function around `address`, or NULL. `*start` becomes its first address, which is
 * known even in a stripped file if `has_rules`; failing that, `address`. */
const char *binary_function(const struct binary *binary, uint64_t address, bool has_rules,
                            uint64_t *start);

#endif
