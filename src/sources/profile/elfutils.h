/* The parts of libdw and libelf that we use. They only parse what they are given: libdwfl, which
 * searches for files and may ask a debuginfod server, is never called. */
#ifndef TIMEM_PROFILE_ELFUTILS_H
#define TIMEM_PROFILE_ELFUTILS_H

#include "timem/base/dynlib.h"

#include <elfutils/libdw.h>
#include <gelf.h>

/* clang-format off */
#define ELFUTILS_FUNCTIONS(ROW) \
    ROW(elf_version) ROW(elf_begin) ROW(elf_memory) ROW(elf_cntl) ROW(elf_end) \
    ROW(elf_getphdrnum) ROW(elf_nextscn) ROW(elf_getdata) ROW(elf_getdata_rawchunk) \
    ROW(elf_strptr) ROW(gelf_getphdr) ROW(gelf_getshdr) ROW(gelf_getsym) ROW(gelf_getnote) \
    ROW(dwarf_getcfi_elf) ROW(dwarf_cfi_end) ROW(dwarf_cfi_addrframe) ROW(dwarf_frame_info) \
    ROW(dwarf_frame_cfa) ROW(dwarf_frame_register)
/* clang-format on */

#define ELFUTILS_MEMBER(function) DYNLIB_MEMBER(function);
struct elfutils {
    ELFUTILS_FUNCTIONS(ELFUTILS_MEMBER)
};

/* Loads the libraries. Returns NULL, or why it failed. */
const char *elfutils_load(struct elfutils *dw);

#endif
