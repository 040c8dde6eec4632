#include "timem/report/report_format.h"

#include "timem/base/clock.h"
#include "timem/base/utf8.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define NAME_SIZE 256
#define CPU_NAME "cpu_ns"
#define LETTERS "CDEFIKMOPRSUWXZcekprstwx"

/* Linux counts a process's use of storage in these. */
#define BLOCK_BYTES 512

/* Scripts know these lines by their labels and their order. */
const char report_format_verbose[] = "\tCommand being timed: \"%C\"\n"
                                     "\tUser time (seconds): %U\n"
                                     "\tSystem time (seconds): %S\n"
                                     "\tPercent of CPU this job got: %P\n"
                                     "\tElapsed (wall clock) time (h:mm:ss or m:ss): %E\n"
                                     "\tAverage shared text size (kbytes): %X\n"
                                     "\tAverage unshared data size (kbytes): %D\n"
                                     "\tAverage stack size (kbytes): %p\n"
                                     "\tAverage total size (kbytes): %K\n"
                                     "\tMaximum resident set size (kbytes): %M\n"
                                     "\tAverage resident set size (kbytes): %t\n"
                                     "\tMajor (requiring I/O) page faults: %F\n"
                                     "\tMinor (reclaiming a frame) page faults: %R\n"
                                     "\tVoluntary context switches: %w\n"
                                     "\tInvoluntary context switches: %c\n"
                                     "\tSwaps: %W\n"
                                     "\tFile system inputs: %I\n"
                                     "\tFile system outputs: %O\n"
                                     "\tSocket messages sent: %s\n"
                                     "\tSocket messages received: %r\n"
                                     "\tSignals delivered: %k\n"
                                     "\tPage size (bytes): %Z\n"
                                     "\tExit status: %x";

struct piece {
    enum {
        PIECE_BYTE,
        PIECE_LETTER,
        PIECE_NAME,
        PIECE_MALFORMED
    } kind;
    char byte; /* or the letter */
    const char *start;
    size_t length;
    char name[NAME_SIZE];
};

static void read_name(struct piece *piece)
{
    const char *name = piece->start + strlen("%{");
    size_t length = strcspn(name, "}%");
    if (name[length] == '}' && length > 0 && length < sizeof piece->name) {
        piece->kind = PIECE_NAME;
        piece->length = length + strlen("%{}");
        *(char *)mempcpy(piece->name, name, length) = '\0';
    }
}

static void read_specifier(struct piece *piece)
{
    const char *next = piece->start + 1;
    uint32_t code;
    piece->kind = PIECE_MALFORMED;
    piece->length += *next ? u64_max(utf8_decode(next, &code), 1) : 0;
    piece->byte = *next;
    if (*next == *piece->start) {
        piece->kind = PIECE_BYTE;
    } else if (*piece->start == '\\' && (*next == 'n' || *next == 't')) {
        piece->kind = PIECE_BYTE;
        piece->byte = *next == 'n' ? '\n' : '\t';
    } else if (*piece->start == '%' && *next == '{') {
        read_name(piece);
    } else if (*piece->start == '%' && *next && strchr(LETTERS, *next)) {
        piece->kind = PIECE_LETTER;
    }
}

/* Moves `*format` past its next piece. False at the end. */
static bool read_piece(const char **format, struct piece *piece)
{
    if (!**format) {
        return false;
    }
    piece->kind = PIECE_BYTE;
    piece->byte = **format;
    piece->start = *format;
    piece->length = 1;
    if (**format == '%' || **format == '\\') {
        read_specifier(piece);
    }
    *format += piece->length;
    return true;
}

bool report_format_check(const char *format, struct text *fault)
{
    for (struct piece piece; read_piece(&format, &piece);) {
        if (piece.kind == PIECE_MALFORMED) {
            text_printf(fault, "'%.*s' %s", (int)piece.length, piece.start,
                        *piece.start == '\\' ? "is not one of \\n, \\t and \\\\"
                        : piece.byte == '{'  ? "needs a name and a '}', as in %{rss_bytes}"
                                             : "is not a specifier; write %% for a percent sign");
            return false;
        }
    }
    return true;
}

/* What tells the reports in a shared file apart. */
static bool is_label(const char *name)
{
    return strcmp(name, "rank") == 0 || strcmp(name, "host") == 0 || strcmp(name, "job") == 0;
}

/* A counter's own name comes before a short one. */
static size_t find_column(const struct layout *layout, const char *name)
{
    size_t index = layout_find(layout, name);
    return index != LAYOUT_NONE ? index : layout_find(layout, metric_alias(name));
}

/* The list of all metrics has "gpuN_busy_ns" for "gpu0_busy_ns". */
static bool is_one_of_a_set(const struct layout *layout, const char *name)
{
    size_t start = strcspn(name, "0123456789");
    struct text general = {0};
    text_printf(&general, "%.*sN%s", (int)start, name,
                name + start + strspn(name + start, "0123456789"));
    size_t index = layout_find(layout, text_string(&general));
    text_free(&general);
    return index != LAYOUT_NONE && layout_column(layout, index)->metric;
}

void report_format_list_absent(struct text *names, const char *format, const struct layout *layout)
{
    for (struct piece piece; read_piece(&format, &piece);) {
        if (piece.kind == PIECE_NAME && find_column(layout, piece.name) == LAYOUT_NONE &&
            strcmp(metric_alias(piece.name), CPU_NAME) != 0 && !is_label(piece.name) &&
            !is_one_of_a_set(layout, piece.name)) {
            text_printf(names, "%s%s", names->length ? ", " : "", piece.name);
        }
    }
}

struct printer {
    struct text *out;
    const struct format_input *input;
    bool is_printed[LAYOUT_MAX]; /* of the totals */
};

static uint64_t take_total(struct printer *printer, size_t index)
{
    if (index == LAYOUT_NONE) {
        return VALUE_UNKNOWN;
    }
    printer->is_printed[index] = true;
    return printer->input->view->totals.values[index];
}

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

/* The figure as GNU time has it, in the metric's unit. */
static uint64_t take_figure(struct printer *printer, enum metric_id id)
{
    const struct rusage *usage = printer->input->usage;
    switch (usage ? id : METRIC_COUNT) {
    case METRIC_USER_NS:
        return timeval_ns(usage->ru_utime);
    case METRIC_SYSTEM_NS:
        return timeval_ns(usage->ru_stime);
    case METRIC_PEAK_RSS_BYTES:
        return (uint64_t)usage->ru_maxrss * 1024;
    case METRIC_MAJOR_FAULTS:
        return (uint64_t)usage->ru_majflt;
    case METRIC_MINOR_FAULTS:
        return (uint64_t)usage->ru_minflt;
    case METRIC_VOLUNTARY_SWITCHES:
        return (uint64_t)usage->ru_nvcsw;
    case METRIC_INVOLUNTARY_SWITCHES:
        return (uint64_t)usage->ru_nivcsw;
    case METRIC_READ_BYTES:
        return (uint64_t)usage->ru_inblock * BLOCK_BYTES;
    case METRIC_WRITTEN_BYTES:
        return (uint64_t)usage->ru_oublock * BLOCK_BYTES;
    default:
        return take_total(printer, id);
    }
}

static void print_seconds(struct text *out, uint64_t ns)
{
    text_printf(out, "%" PRIu64 ".%02" PRIu64, ns / NS_PER_S, ns % NS_PER_S / (10 * NS_PER_MS));
}

static void print_clock(struct text *out, uint64_t ns)
{
    uint64_t seconds = ns / NS_PER_S;
    uint64_t minutes = seconds / 60;
    if (minutes >= 60) {
        text_printf(out, "%" PRIu64 ":%02" PRIu64 ":%02" PRIu64, minutes / 60, minutes % 60,
                    seconds % 60);
    } else {
        text_printf(out, "%" PRIu64 ":%s", minutes, seconds % 60 < 10 ? "0" : "");
        print_seconds(out, ns - minutes * 60 * NS_PER_S);
    }
}

static const struct figure {
    char letter;
    enum metric_id metric;
    uint64_t unit;
    void (*print)(struct text *out, uint64_t ns); /* NULL for a whole number of units */
} figures[] = {
    {'e', METRIC_T_NS, .print = print_seconds},
    {'E', METRIC_T_NS, .print = print_clock},
    {'U', METRIC_USER_NS, .print = print_seconds},
    {'S', METRIC_SYSTEM_NS, .print = print_seconds},
    {'M', METRIC_PEAK_RSS_BYTES, .unit = 1024},
    {'F', METRIC_MAJOR_FAULTS, .unit = 1},
    {'R', METRIC_MINOR_FAULTS, .unit = 1},
    {'w', METRIC_VOLUNTARY_SWITCHES, .unit = 1},
    {'c', METRIC_INVOLUNTARY_SWITCHES, .unit = 1},
    {'I', METRIC_READ_BYTES, .unit = BLOCK_BYTES},
    {'O', METRIC_WRITTEN_BYTES, .unit = BLOCK_BYTES},
};

static void print_figure(struct printer *printer, const struct figure *figure)
{
    uint64_t value = take_figure(printer, figure->metric);
    if (value == VALUE_UNKNOWN) {
        text_add(printer->out, "?");
    } else if (figure->print) {
        figure->print(printer->out, value);
    } else {
        text_printf(printer->out, "%" PRIu64, value / figure->unit);
    }
}

static void print_cpu_share(struct printer *printer)
{
    uint64_t user_ns = take_figure(printer, METRIC_USER_NS);
    uint64_t system_ns = take_figure(printer, METRIC_SYSTEM_NS);
    uint64_t wall_ns = take_figure(printer, METRIC_T_NS);
    if (u64_max(u64_max(user_ns, system_ns), wall_ns) == VALUE_UNKNOWN || wall_ns == 0) {
        text_add(printer->out, "?%");
    } else {
        text_printf(printer->out, "%" PRIu64 "%%",
                    u64_of_real(100 * (double)(user_ns + system_ns) / (double)wall_ns));
    }
}

static void print_words(struct text *out, const struct format_input *input)
{
    for (char *const *word = input->command; *word; word++) {
        text_add(out, word == input->command ? "" : " ");
        (input->for_terminal ? text_add_printable : text_add)(out, *word);
    }
}

static void print_status(struct text *out, const struct ending *ending)
{
    if (ending->signal || ending->code >= 0) {
        text_printf(out, "%" PRId64, ending->signal ? 0 : ending->code);
    } else {
        text_add(out, "?");
    }
}

static void print_letter(struct printer *printer, char letter)
{
    for (size_t i = 0; i < ARRAY_LENGTH(figures); i++) {
        if (figures[i].letter == letter) {
            print_figure(printer, &figures[i]);
            return;
        }
    }
    switch (letter) {
    case 'C':
        print_words(printer->out, printer->input);
        break;
    case 'P':
        print_cpu_share(printer);
        break;
    case 'Z':
        text_printf(printer->out, "%d", getpagesize());
        break;
    case 'x':
        print_status(printer->out, &printer->input->view->ending);
        break;
    default:
        /* Linux keeps none of the rest, and scripts expect GNU time's zero. */
        text_add(printer->out, "0");
    }
}

static void print_named(struct printer *printer, const char *name)
{
    const struct run_view *view = printer->input->view;
    size_t index = find_column(&view->layout, name);
    uint64_t value = take_total(printer, index);
    const char *label = NULL;
    if (index == LAYOUT_NONE && strcmp(metric_alias(name), CPU_NAME) == 0) {
        printer->is_printed[METRIC_USER_NS] = printer->is_printed[METRIC_SYSTEM_NS] = true;
        value = sample_cpu_ns(&view->totals);
    } else if (strcmp(name, "rank") == 0) {
        value = view->job.rank;
    } else if (is_label(name)) {
        label = strcmp(name, "job") == 0 ? view->job.id : json_get_text(view->header, "host");
    }
    if (value != VALUE_UNKNOWN) {
        text_printf(printer->out, "%" PRIu64, value);
    } else {
        text_add_printable(printer->out, label ? label : "null");
    }
}

static bool is_in_doubt(const struct printer *printer, size_t index)
{
    enum certainty certainty = printer->input->view->quality[index].certainty;
    return printer->is_printed[index] &&
           (certainty == CERTAINTY_LOWER_BOUND || certainty == CERTAINTY_ESTIMATE);
}

static void list_doubts(struct text *doubts, struct printer *printer)
{
    const struct run_view *view = printer->input->view;
    size_t count = layout_count(&view->layout);
    for (size_t first = 0; first < count; first++) {
        if (!is_in_doubt(printer, first)) {
            continue;
        }
        struct quality quality = view->quality[first];
        text_printf(doubts, "%s (", certainty_name(quality.certainty));
        for (size_t i = first; i < count; i++) {
            if (is_in_doubt(printer, i) && strcmp(view->quality[i].reason, quality.reason) == 0) {
                text_add(doubts, i == first ? "" : ", ");
                text_add(doubts, layout_column(&view->layout, i)->name);
                printer->is_printed[i] = false;
            }
        }
        text_printf(doubts, "): %s\n", quality.reason);
    }
}

static void print_failure(struct text *out, const struct ending *ending)
{
    if (ending->signal) {
        text_printf(out, "Command terminated by signal %d\n", ending->signal);
    } else if (ending->code > 0) {
        text_printf(out, "Command exited with non-zero status %" PRId64 "\n", ending->code);
    }
}

void report_format_print(struct text *out, struct text *doubts, const char *format,
                         const struct format_input *input)
{
    struct printer printer = {.out = out, .input = input};
    if (input->tells_failure) {
        print_failure(out, &input->view->ending);
    }
    for (struct piece piece; read_piece(&format, &piece);) {
        if (piece.kind == PIECE_BYTE) {
            text_add_bytes(out, &piece.byte, 1);
        } else if (piece.kind == PIECE_LETTER) {
            print_letter(&printer, piece.byte);
        } else if (piece.kind == PIECE_NAME) {
            print_named(&printer, piece.name);
        } else {
            size_t skipped = *piece.start == '%';
            text_printf(out, "?%.*s", (int)(piece.length - skipped), piece.start + skipped);
        }
    }
    text_add(out, "\n");
    list_doubts(doubts, &printer);
}
