/* Pulls JSON from a stream, a value at a time. cJSON cannot do this: it needs the whole text, and
 * rounds integers above 2^53.
 *
 * The first failure sticks. After it every loop over members or elements ends, so callers check
 * once, when they have read a record. */
#ifndef TIMEM_JSON_SCANNER_H
#define TIMEM_JSON_SCANNER_H

#include "bytes.h"
#include "timem/base/json.h"

#define SCANNER_DEPTH_MAX 64
#define SCANNER_RECORD_MIB_MAX 16
#define SCANNER_VALUES_MAX 500000
#define SCANNER_NUMBER_MAX 400
#define SCANNER_PADDING 8

#define SCANNER_END (-1)

enum scanner_state {
    SCANNER_OK,
    SCANNER_MALFORMED, /* the text is not JSON here, or ends too soon */
    SCANNER_REFUSED    /* anything else */
};

/* A place between two tokens. */
struct position {
    uint64_t offset;
    uint64_t line;
    unsigned depth;
    bool fresh; /* just inside a bracket, where no comma comes */
};

enum {
    DECIMAL_NULL,
    DECIMAL_VALID,
    DECIMAL_UNFIT /* negative, or not a number */
};

/* A number without rounding: digits x 10^exponent. */
struct decimal {
    uint64_t digits;
    int exponent;
    uint16_t state;
    uint16_t gap; /* for pattern_bind */
};

struct scanner {
    struct bytes *bytes;
    char *buffer; /* a NUL follows `end`, and then padding */
    size_t capacity;
    size_t at;
    size_t end;
    uint64_t blank_bytes; /* unpacked since the last seek, in reads that held nothing else */
    bool is_drained;      /* the last read met the end */
    uint64_t buffer_offset;
    uint64_t line;
    unsigned depth;
    bool fresh;

    bool in_record;
    struct position record;   /* where the last one began */
    struct text string;       /* the last key or string */
    const char *unwanted_key; /* trees leave out such members; may be NULL */
    struct pattern *pattern;
    struct matches *matches; /* made ahead; may be NULL */

    enum scanner_state state;
    uint64_t failed_line;
    char problem[256];
};

/* Borrows `bytes`. */
void scanner_init(struct scanner *scanner, struct bytes *bytes);
void scanner_free(struct scanner *scanner);

void scanner_malformed(struct scanner *scanner, const char *expected);
void scanner_refuse(struct scanner *scanner, const char *format, ...) PRINTF_LIKE(2, 3);

/* After a failure: whether what is left is no more than a writer leaves when it is cut off. One
 * that `overwrites` the end of its file can leave debris there. */
bool scanner_failed_at_tail(struct scanner *scanner, bool overwrites);

struct position scanner_tell(const struct scanner *scanner);

/* Also forgets a failure. */
void scanner_seek(struct scanner *scanner, struct position position);

/* Between records: takes over bytes that were read ahead, if it stands among them, and otherwise
 * frees them. A NUL and the padding follow them. */
void scanner_adopt(struct scanner *scanner, char *buffer, uint64_t offset, size_t size);

/* Gives back the buffer's memory, and forgets what was read ahead if that can be read again. */
void scanner_rest(struct scanner *scanner);

/* Between these two the size limit holds, and going back to `record` costs no reading. */
void scanner_begin_record(struct scanner *scanner);
void scanner_end_record(struct scanner *scanner);

/* Goes to the start of the next line, without a look at this one. False at the end. */
bool scanner_skip_line(struct scanner *scanner);

/* The first character of the next token, or SCANNER_END. */
int scanner_peek(struct scanner *scanner);

/* Enters the next value if it opens with `bracket`; any other is skipped. */
bool scanner_enter(struct scanner *scanner, char bracket);

/* These move to the next value, or leave the object or array and give NULL or false. */
const char *scanner_key(struct scanner *scanner);
bool scanner_element(struct scanner *scanner);

/* Each takes one value of any type. A string lasts until the next key or string. */
void scanner_skip(struct scanner *scanner);
const char *scanner_string(struct scanner *scanner);
struct decimal scanner_decimal(struct scanner *scanner);

/* Numbers become Raw items. NULL on failure. */
cJSON *scanner_tree(struct scanner *scanner);

/* The product, rounded; false if the number is not valid or the product reaches 2^63. */
bool decimal_scale(struct decimal number, uint64_t scale, uint64_t *product);

#endif
