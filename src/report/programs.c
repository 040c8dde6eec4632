#include "timem/report/sections.h"

#include "timem/base/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define ROWS_SHOWN 12
#define HOLDERS_SHOWN 4
#define NAME_WIDTH 17

/* The columns that add up, as reals: a recording may hold any number. NaN where not known. */
struct amounts {
    double runs, cpu_ns, read_chars, written_chars;
};

static bool is_known(double value)
{
    return !isnan(value);
}

static struct amounts amounts_of(const cJSON *row)
{
    return (struct amounts){json_get_real(row, "runs"), json_get_real(row, "cpu_ns"),
                            json_get_real(row, "read_chars"), json_get_real(row, "written_chars")};
}

static double sum_known(double a, double b)
{
    if (is_known(a) && is_known(b)) {
        return a + b;
    }
    return is_known(a) ? a : b;
}

static void add_amounts(struct amounts *sum, struct amounts more)
{
    sum->runs = sum_known(sum->runs, more.runs);
    sum->cpu_ns = sum_known(sum->cpu_ns, more.cpu_ns);
    sum->read_chars = sum_known(sum->read_chars, more.read_chars);
    sum->written_chars = sum_known(sum->written_chars, more.written_chars);
}

static const char *name_of(const cJSON *row)
{
    const char *name = json_get_text(row, "name");
    return name ? name : "?";
}

static void print_name(struct text *out, const char *name)
{
    size_t start = out->length;
    text_add_printable(out, name);
    int width = 0;
    for (const char *at = text_string(out) + u64_min(start, out->length); *at; at++) {
        width += (*at & 0xc0) != 0x80;
    }
    text_printf(out, "%*s", width < NAME_WIDTH ? NAME_WIDTH - width : 0, "");
}

static void print_cell(struct text *out, struct human (*format)(double), double value)
{
    text_printf(out, " %11s", value >= 0 ? format(value).text : "-");
}

static void print_row(struct text *out, const char *name, struct amounts amounts, double peak,
                      double total_ns)
{
    text_add(out, "    ");
    print_name(out, name);
    if (amounts.runs > 0) {
        text_printf(out, " %7.0f", amounts.runs);
    } else {
        text_printf(out, " %7s", "-");
    }
    print_cell(out, human_duration, amounts.cpu_ns);
    if (amounts.cpu_ns >= 0 && total_ns > 0) {
        text_printf(out, " %5.1f%%", 100 * amounts.cpu_ns / total_ns);
    } else {
        text_printf(out, " %6s", "-");
    }
    print_cell(out, human_bytes, peak);
    print_cell(out, human_bytes, amounts.read_chars);
    print_cell(out, human_bytes, amounts.written_chars);
    text_add(out, "\n");
}

static void print_table(struct text *out, const cJSON *rows, const cJSON *remainder)
{
    struct amounts left = amounts_of(remainder);
    double total_ns = left.cpu_ns > 0 ? left.cpu_ns : 0;
    for (const cJSON *row = rows->child; row; row = row->next) {
        total_ns = sum_known(total_ns, json_get_real(row, "cpu_ns"));
    }
    text_printf(out, "    %-*s %7s %11s %6s %11s %11s %11s\n", NAME_WIDTH, "program", "runs", "CPU",
                "share", "peak RSS", "read", "written");
    /* One row is no longer than the line that would stand for it. */
    int count = cJSON_GetArraySize(rows);
    int shown = count <= ROWS_SHOWN + 1 ? count : ROWS_SHOWN;
    const cJSON *row = rows->child;
    for (int i = 0; row && i < shown; i++, row = row->next) {
        print_row(out, name_of(row), amounts_of(row), json_get_real(row, "peak_rss_bytes"),
                  total_ns);
    }
    if (row) {
        struct amounts rest = amounts_of(NULL);
        double peak = -1;
        for (; row; row = row->next) {
            add_amounts(&rest, amounts_of(row));
            double its_peak = json_get_real(row, "peak_rss_bytes");
            peak = its_peak > peak ? its_peak : peak;
        }
        char label[NUMBER_SIZE];
        snprintf(label, sizeof label, "(%d more)", count - shown);
        print_row(out, label, rest, peak, total_ns);
    }
    print_row(out, "(unattributed)", left, -1, total_ns);
    if (left.cpu_ns < -0.02 * total_ns) {
        text_printf(out,
                    "    The rows exceed the job's CPU total by %s: they also count children that "
                    "nobody waited for, and time stolen from a virtual machine\n",
                    human_duration(-left.cpu_ns).text);
    }
}

/* The row with the most memory at the peak that is not among the first `count` of `taken`. */
static const cJSON *next_holder(const cJSON *rows, const cJSON *const *taken, size_t count)
{
    const cJSON *best = NULL;
    double most = 0;
    for (const cJSON *row = rows->child; row; row = row->next) {
        double held = json_get_real(row, "rss_at_peak_bytes");
        size_t i = 0;
        while (i < count && taken[i] != row) {
            i++;
        }
        if (i == count && held > most) {
            best = row;
            most = held;
        }
    }
    return best;
}

static void print_holders(struct text *out, const cJSON *rows, const cJSON *summary)
{
    double peak = json_get_real(json_get(summary, "totals"), "rss_bytes");
    double t_ns = json_get_real(json_get(summary, "programs_quality"), "peak_t_ns");
    if (!is_known(peak) || !is_known(t_ns) || !next_holder(rows, NULL, 0)) {
        return;
    }
    text_printf(out, "    At the memory peak (%s after %s): ", human_bytes(peak).text,
                human_duration(t_ns).text);
    const cJSON *taken[HOLDERS_SHOWN];
    for (size_t i = 0; i < HOLDERS_SHOWN && (taken[i] = next_holder(rows, taken, i)); i++) {
        double held = json_get_real(taken[i], "rss_at_peak_bytes");
        double processes = json_get_real(taken[i], "processes_at_peak");
        text_add(out, i ? ", " : "");
        text_add_printable(out, name_of(taken[i]));
        text_printf(out, " %s", human_bytes(held).text);
        if (processes > 1) {
            text_printf(out, " in %.0f processes", processes);
        }
        peak -= held;
    }
    if (peak > 0) {
        text_printf(out, ", others %s", human_bytes(peak).text);
    }
    text_add(out, "\n");
}

static void print_losses(struct text *out, const cJSON *quality)
{
    int64_t lost = json_get_i64(quality, "lost_records", 0);
    bool maybe_more = cJSON_IsFalse(json_get(quality, "lost_records_exact"));
    if (lost > 0) {
        text_printf(out,
                    "    %s%" PRId64 " of the kernel's records were lost: some runs are missing, "
                    "or booked to their parent's program\n",
                    maybe_more ? "At least " : "", lost);
    } else if (maybe_more) {
        text_add(out, "    The kernel's last records may have been lost\n");
    }
}

void section_programs(struct text *out, const cJSON *summary)
{
    const cJSON *rows = json_get(summary, "programs");
    const cJSON *quality = json_get(summary, "programs_quality");
    if (!cJSON_IsArray(rows)) {
        return;
    }
    const char *method = json_get_text(quality, "method");
    text_add(out,
             method && strcmp(method, "perf") == 0
                 ? "Programs (every process, from perf events; memory and I/O are lower bounds):\n"
                 : "Programs (from samples alone, which miss short processes):\n");
    print_table(out, rows, json_get(summary, "programs_remainder"));
    print_holders(out, rows, summary);
    print_losses(out, quality);
}
