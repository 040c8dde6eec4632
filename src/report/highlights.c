/* The answer of --why: a line from each of its tables, which would fill several screens. */
#include "parts.h"

#include "timem/base/wording.h"
#include "timem/model/amount.h"
#include "timem/model/profile.h"
#include "timem/tables/blocked.h"
#include "timem/tables/open_files.h"

#define NAMES_MAX 3
#define NAME_COLUMNS 48
#define LINE_COLUMNS 48
#define LEAST_SHARE 0.05

/* With fewer, one sample is more than LEAST_SHARE. */
#define LEAST_SAMPLES 20

struct shares {
    struct text text;
    size_t count;
    double whole_ns;
};

/* Empties `name`. */
static void add_share(struct shares *shares, struct text *name, uint64_t ns)
{
    double share = (double)ns < shares->whole_ns ? (double)ns / shares->whole_ns : 1;
    wording_shorten(name, 0, NAME_COLUMNS);
    if (ns > 0 && share >= LEAST_SHARE && shares->count < NAMES_MAX &&
        shares->text.length + name->length <= LINE_COLUMNS) {
        text_printf(&shares->text, "%s%s %.0f%%", shares->count++ ? ", " : "", text_string(name),
                    100 * share);
    }
    text_free(name);
}

static void add_line(struct document *document, const char *label, struct shares *shares)
{
    if (shares->count > 0) {
        document_line(document, label, "%s of the CPU time", text_string(&shares->text));
    }
    text_free(&shares->text);
}

static void add_programs(struct document *document, const cJSON *summary)
{
    const cJSON *totals = json_get(summary, "totals");
    const cJSON *programs = json_get(summary, "programs");
    struct shares shares = {.whole_ns = json_get_real(totals, "user_ns") +
                                        json_get_real(totals, "system_ns")};
    const cJSON *program;
    cJSON_ArrayForEach(program, programs)
    {
        const char *program_name = json_get_text(program, "name");
        if (program_name && shares.whole_ns > 0 && cJSON_GetArraySize(programs) > 1) {
            struct text name = {0};
            text_add_printable(&name, program_name);
            add_share(&shares, &name, amount_get(program, "cpu_ns"));
        }
    }
    add_line(document, "Programs", &shares);
}

static void add_functions(struct document *document, const char *label, const cJSON *profile,
                          const char *list, const char *time)
{
    struct shares shares = {.whole_ns = json_get_real(profile, "sampled_ns")};
    const cJSON *rows = shares.whole_ns > 0 ? json_get(profile, list) : NULL;
    const cJSON *row;
    cJSON_ArrayForEach(row, rows)
    {
        const char *function = json_get_text(row, "function");
        const char *file = json_get_text(row, "file");
        const char *shlib_name = json_get_text(row, "shlib_name");
        struct text name = {0};
        frame_print_label(&name, function, shlib_name ? shlib_name : SHLIB_UNKNOWN,
                          json_get_u64(row, "offset"));
        if (function && file) {
            text_add(&name, " (");
            frame_print_place(&name, file, amount_get(row, "first_line"));
            text_add(&name, ")");
        }
        add_share(&shares, &name, amount_get(row, time));
    }
    add_line(document, label, &shares);
}

void report_add_highlights(struct document *document, const cJSON *summary)
{
    const cJSON *profile = json_get(summary, "profile");
    add_programs(document, summary);
    if (amount_get(json_get(profile, "samples"), "count") >= LEAST_SAMPLES) {
        add_functions(document, "Your code", profile, "user_functions", "own_ns");
        add_functions(document, "Hottest", profile, "functions", "self_ns");
    }
    const char *obstacle = json_get_text(profile, "python_unavailable");
    if (obstacle) {
        document_line(document, "Python", "its functions have no names: %s", obstacle);
    }
    struct text file = {0};
    if (open_files_print_heaviest(&file, summary)) {
        document_line(document, "Most I/O", "%s", text_string(&file));
    }
    text_free(&file);
    struct text wait = {0};
    if (blockages_print_longest(&wait, summary, LEAST_SHARE)) {
        document_line(document, "Waited", "%s", text_string(&wait));
    }
    text_free(&wait);
}
