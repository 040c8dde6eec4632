#include "code.h"

#include "timem/base/number.h"

#include <stdlib.h>

/* At this size the cache starts afresh. */
#define CACHE_BYTES_MAX ((size_t)2 << 20)

#define STRING_LENGTH_KEPT 1024
#define TABLE_BYTES_MAX ((uint64_t)1 << 20)

/* Bits of a Python string's state. The kind is the number of bytes in a character; a compact string
 * holds its characters itself. */
#define STRING_KIND(state) ((state) >> 2 & 7)
#define STRING_IS_COMPACT 32
#define STRING_IS_ASCII 64

static void free_code(void *item)
{
    struct python_code *code = item;
    text_free(&code->data);
    free(code);
}

void python_codes_free(struct python_codes *codes)
{
    idmap_free(&codes->by_address, free_code);
    codes->bytes = 0;
}

void python_codes_begin(struct python_codes *codes)
{
    if (codes->bytes > CACHE_BYTES_MAX) {
        python_codes_free(codes);
    }
    codes->round++;
}

static size_t head_bytes(const struct python_layout *layout)
{
    return layout->code_lines + sizeof(uint64_t);
}

struct python_code *python_codes_request(struct python_codes *codes, struct remote *remote,
                                         const struct python_layout *layout, uint64_t address)
{
    uint64_t key = address ^ (uint64_t)remote->pid << 42;
    struct python_code *code = idmap_get(&codes->by_address, key);
    if (!code) {
        code = calloc(1, sizeof *code);
        if (!code || !idmap_put(&codes->by_address, key, code)) {
            free(code);
            return NULL;
        }
        codes->bytes += sizeof *code;
    }
    if (code->round != codes->round) {
        code->round = codes->round;
        code->address = address;
        remote_queue(remote, address, code->head, head_bytes(layout));
    }
    return code;
}

static void add_character(struct text *out, uint32_t character)
{
    /* Python spells the bytes of a file name that are not UTF-8 as halves of surrogate pairs. */
    bool is_byte = character < 0x80 || (character >= 0xdc80 && character <= 0xdcff);
    int more = is_byte ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    char bytes[4] = {(char)(is_byte ? character : 0xff80U >> more | character >> 6 * more)};
    for (int i = 1; i <= more; i++) {
        bytes[i] = (char)(0x80 | (character >> 6 * (more - i) & 63));
    }
    text_add_bytes(out, bytes, (size_t)more + 1);
}

/* Appends a Python string, with its NUL. Returns false if the object is not a string. */
static bool add_string(struct text *out, struct remote *remote, const struct python_layout *layout,
                       uint64_t address)
{
    uint64_t length = remote_word(remote, address + OBJECT_SIZE_AT);
    uint64_t state = remote_word(remote, address + STRING_STATE_AT);
    size_t width = STRING_KIND(state);
    if (!(state & STRING_IS_COMPACT) || (width != 1 && width != 2 && width != 4) ||
        length > INT32_MAX) {
        return false;
    }
    address += state & STRING_IS_ASCII ? layout->ascii_data : layout->unicode_data;
    for (size_t i = 0; i < u64_min(length, STRING_LENGTH_KEPT); i++) {
        uint32_t character = 0;
        remote_fetch(remote, address + i * width, &character, width);
        if (character == 0 || character > 0x10ffff) {
            return false;
        }
        add_character(out, character);
    }
    text_add_bytes(out, "", 1);
    return true;
}

static bool add_bytes(struct text *out, struct remote *remote, uint64_t address)
{
    uint64_t size = u64_min(remote_word(remote, address + OBJECT_SIZE_AT), TABLE_BYTES_MAX);
    char *room = text_reserve(out, size);
    if (!room || remote->error || remote_read(remote->pid, address + BYTES_DATA_AT, room, size)) {
        return false;
    }
    out->length += size;
    return true;
}

static bool read_code(struct python_code *code, struct remote *remote,
                      const struct python_layout *layout)
{
    struct text *data = &code->data;
    if (layout->code_bytes) {
        uint64_t bytes = word_at(code->head, layout->code_bytes);
        code->instructions = bytes + BYTES_DATA_AT;
        code->instruction_bytes = remote_word(remote, bytes + OBJECT_SIZE_AT);
    } else {
        code->instructions = code->address + layout->code_instructions;
        code->instruction_bytes = word_at(code->head, OBJECT_SIZE_AT) * 2;
    }
    bool is_sound = add_string(data, remote, layout, word_at(code->head, layout->code_name));
    size_t file_at = data->length;
    is_sound = is_sound && add_string(data, remote, layout, word_at(code->head, layout->code_file));
    size_t table_at = data->length;
    if (!is_sound || !add_bytes(data, remote, word_at(code->head, layout->code_lines)) ||
        data->failed) {
        return false;
    }
    code->name = data->data;
    code->file = data->data + file_at;
    code->lines =
        (struct line_table){layout->line_format, int_at(code->head, layout->code_first_line),
                            (const uint8_t *)data->data + table_at, data->length - table_at};
    return code->lines.first_line >= 0;
}

bool python_code_complete(struct python_codes *codes, struct python_code *code,
                          struct remote *remote, const struct python_layout *layout)
{
    /* A code object can be freed, as a module's is after its import, and other code then gets its
     * address. */
    size_t size = head_bytes(layout) - OBJECT_SIZE_AT;
    if (code->data.length > 0 && memcmp(code->known_head, code->head + OBJECT_SIZE_AT, size) == 0) {
        return true;
    }
    memcpy(code->known_head, code->head + OBJECT_SIZE_AT, size);
    text_truncate(&code->data, 0);
    codes->bytes -= code->data.capacity;
    bool is_code = read_code(code, remote, layout);
    codes->bytes += code->data.capacity;
    if (!is_code) {
        text_truncate(&code->data, 0);
    }
    return is_code;
}
