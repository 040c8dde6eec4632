#include "binary.h"

#include "symbols.h"
#include "timem/base/number.h"

#include <dwarf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define SEGMENTS_MAX 8
#define DEBUG_FOLDER "/usr/lib/debug/.build-id/"

/* A row of the sorted table in .eh_frame_hdr; both count from the start of that section. */
struct index_row {
    int32_t function;
    int32_t rules;
};

struct binary {
    const struct elfutils *dw;
    Elf *elf;
    char *memory; /* the vDSO's copy */
    Dwarf_CFI *cfi;
    struct build_id build_id;
    GElf_Phdr code[SEGMENTS_MAX];
    size_t code_count;
    const char *index; /* index_rows, perhaps unaligned */
    size_t index_count;
    uint64_t index_address;
    struct symbols symbols;
    struct python_marks python;
};

static Elf_Data *read_segment(const struct binary *binary, const GElf_Phdr *segment, Elf_Type type)
{
    return binary->dw->elf_getdata_rawchunk(binary->elf, (int64_t)segment->p_offset,
                                            segment->p_filesz, type);
}

static void read_build_id(struct binary *binary, const GElf_Phdr *segment)
{
    Elf_Data *data = read_segment(binary, segment, ELF_T_NHDR);
    GElf_Nhdr note;
    size_t name;
    size_t content;
    for (size_t at = 0;
         data && (at = binary->dw->gelf_getnote(data, at, &note, &name, &content));) {
        const char *bytes = data->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= BUILD_ID_MAX &&
            note.n_namesz == sizeof "GNU" && memcmp(bytes + name, "GNU", sizeof "GNU") == 0) {
            binary->build_id.size = (uint8_t)note.n_descsz;
            memcpy(binary->build_id.bytes, bytes + content, note.n_descsz);
        }
    }
}

/* Reads the index in .eh_frame_hdr. libdw searches it too, but does not tell where the function
 * that it found begins. */
static void read_index(struct binary *binary, const GElf_Phdr *segment)
{
    static const uint8_t usual_encodings[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                              DW_EH_PE_datarel | DW_EH_PE_sdata4};
    struct {
        uint8_t encodings[4];
        int32_t rules;
        uint32_t count;
    } head;
    Elf_Data *data = read_segment(binary, segment, ELF_T_BYTE);
    if (!data || data->d_size < sizeof head) {
        return;
    }
    memcpy(&head, data->d_buf, sizeof head);
    if (memcmp(head.encodings, usual_encodings, sizeof usual_encodings) == 0) {
        binary->index = (const char *)data->d_buf + sizeof head;
        binary->index_count =
            u64_min(head.count, (data->d_size - sizeof head) / sizeof(struct index_row));
        binary->index_address = segment->p_vaddr;
    }
}

static void read_segments(struct binary *binary)
{
    size_t count = 0;
    binary->dw->elf_getphdrnum(binary->elf, &count);
    GElf_Phdr segment;
    for (size_t i = 0; i < count && binary->dw->gelf_getphdr(binary->elf, (int)i, &segment); i++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
            binary->code_count < SEGMENTS_MAX) {
            binary->code[binary->code_count++] = segment;
        } else if (segment.p_type == PT_NOTE) {
            read_build_id(binary, &segment);
        } else if (segment.p_type == PT_GNU_EH_FRAME) {
            read_index(binary, &segment);
        }
    }
}

/* Reads the table of that type, if there is one, and ends `elf`, which may be NULL. */
static void take_symbols(struct binary *binary, Elf *elf, GElf_Word type)
{
    const struct elfutils *dw = binary->dw;
    for (Elf_Scn *section = NULL; elf && (section = dw->elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!dw->gelf_getshdr(section, &header) || header.sh_type != type) {
            continue;
        }
        Elf_Data *data = dw->elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; data && dw->gelf_getsym(data, i, &symbol); i++) {
            int kind = GELF_ST_TYPE(symbol.st_info);
            if ((kind != STT_FUNC && kind != STT_OBJECT) || symbol.st_shndx == SHN_UNDEF) {
                continue;
            }
            const char *name = dw->elf_strptr(elf, header.sh_link, symbol.st_name);
            if (name) {
                python_marks_note(&binary->python, name, symbol.st_value);
            }
            if (name && *name && kind == STT_FUNC) {
                symbols_add(&binary->symbols, symbol.st_value, symbol.st_size, name);
            }
        }
    }
    dw->elf_end(elf);
}

static void read_debug_file(struct binary *binary)
{
    struct text path = {0};
    text_add(&path, DEBUG_FOLDER);
    for (size_t i = 0; i < binary->build_id.size; i++) {
        text_printf(&path, "%s%02x", i == 1 ? "/" : "", binary->build_id.bytes[i]);
    }
    text_add(&path, ".debug");
    int fd = open(text_string(&path), O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        take_symbols(binary, binary->dw->elf_begin(fd, ELF_C_READ, NULL), SHT_SYMTAB);
        close(fd);
    }
    text_free(&path);
}

/* Each table is read through a handle of its own, so that libelf's copy does not stay. */
static void read_symbols(struct binary *binary, int fd)
{
    take_symbols(binary, binary->dw->elf_begin(fd, ELF_C_READ, NULL), SHT_SYMTAB);
    if (binary->symbols.count == 0 && binary->build_id.size > 0) {
        read_debug_file(binary);
    }
    if (binary->symbols.count == 0) {
        take_symbols(binary, binary->dw->elf_begin(fd, ELF_C_READ, NULL), SHT_DYNSYM);
    }
    symbols_sort(&binary->symbols);
}

struct binary *binary_read(const struct elfutils *dw, int fd, const struct build_id *expected)
{
    struct binary *binary = calloc(1, sizeof *binary);
    if (!binary) {
        return NULL;
    }
    binary->dw = dw;
    binary->elf = dw->elf_begin(fd, ELF_C_READ, NULL);
    read_segments(binary);
    if (binary->code_count == 0 ||
        (expected->size > 0 && memcmp(expected, &binary->build_id, sizeof *expected) != 0)) {
        binary_free(binary);
        return NULL;
    }
    binary->cfi = dw->dwarf_getcfi_elf(binary->elf);
    dw->elf_cntl(binary->elf, ELF_C_FDDONE);
    read_symbols(binary, fd);
    return binary;
}

struct binary *binary_read_vdso(const struct elfutils *dw)
{
    const Elf64_Ehdr *ours = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!ours) {
        return NULL;
    }
    size_t size = ours->e_shoff + (size_t)ours->e_shnum * ours->e_shentsize;
    struct binary *binary = calloc(1, sizeof *binary);
    char *memory = malloc(size);
    if (!binary || !memory) {
        free(binary);
        free(memory);
        return NULL;
    }
    binary->dw = dw;
    binary->memory = memcpy(memory, ours, size);
    binary->elf = dw->elf_memory(memory, size);
    read_segments(binary);
    binary->cfi = dw->dwarf_getcfi_elf(binary->elf);
    take_symbols(binary, dw->elf_memory(memory, size), SHT_DYNSYM);
    symbols_sort(&binary->symbols);
    return binary;
}

void binary_free(struct binary *binary)
{
    if (binary) {
        if (binary->cfi) {
            binary->dw->dwarf_cfi_end(binary->cfi);
        }
        binary->dw->elf_end(binary->elf);
        symbols_free(&binary->symbols);
        free(binary->memory);
        free(binary);
    }
}

size_t binary_bytes(const struct binary *binary)
{
    const size_t rule_bytes_per_function = 64;
    return binary->symbols.capacity * sizeof(struct symbol) + binary->symbols.names.length +
           binary->index_count * rule_bytes_per_function;
}

const struct python_marks *binary_python(const struct binary *binary)
{
    return binary->python.has_loop ? &binary->python : NULL;
}

bool binary_address(const struct binary *binary, uint64_t file_offset, uint64_t *address)
{
    for (size_t i = 0; i < binary->code_count; i++) {
        const GElf_Phdr *segment = &binary->code[i];
        if (file_offset - segment->p_offset < segment->p_filesz) {
            *address = segment->p_vaddr + file_offset - segment->p_offset;
            return true;
        }
    }
    return false;
}

Dwarf_Frame *binary_rules(const struct binary *binary, uint64_t address)
{
    Dwarf_Frame *rules;
    if (!binary->cfi || binary->dw->dwarf_cfi_addrframe(binary->cfi, address, &rules) != 0) {
        return NULL;
    }
    return rules;
}

static uint64_t indexed_start(const struct binary *binary, uint64_t address)
{
    uint64_t found = address;
    for (size_t low = 0, high = binary->index_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        struct index_row row;
        memcpy(&row, binary->index + middle * sizeof row, sizeof row);
        uint64_t start = binary->index_address + (uint64_t)(int64_t)row.function;
        if (start <= address) {
            found = start;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

const char *binary_function(const struct binary *binary, uint64_t address, bool has_rules,
                            uint64_t *start)
{
    *start = has_rules ? indexed_start(binary, address) : address;
    /* The nearest symbol is not good enough: in a stripped file it is another function's. */
    const struct symbol *symbol = symbols_before(&binary->symbols, address);
    if (!symbol || (address - symbol->start >= symbol->size && symbol->start != *start)) {
        return NULL;
    }
    *start = symbol->start;
    return symbols_name(&binary->symbols, symbol);
}
