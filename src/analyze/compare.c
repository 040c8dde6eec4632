/* Two runs side by side, and gates on their difference. */
#include "caveats.h"

#include "timem/analyze/commands.h"
#include "timem/base/table.h"
#include "timem/base/wording.h"
#include "timem/report/column_labels.h"
#include "timem/report/figures.h"
#include "timem/report/gpu_facts.h"
#include "timem/report/screen.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROWS_MAX (LAYOUT_MAX + 1 + LAYOUT_ADDED_MAX + FIGURES_MAX + GPU_FIGURE_COUNT)

/* Smaller changes in the lesser figures are left to --all. */
#define CHANGE_PERCENT_MIN 5

#define COMMAND_WIDTH_MIN 20
#define COMMAND_WIDTH_MAX 200

enum side {
    BASE,
    NEW,
    SIDES
};

static const char *const side_names[] = {"base", "new"};

struct row {
    struct column column;
    const char *label;
    bool is_figure;
    enum figure_form form;
    long double values[SIDES]; /* holds every count exactly; NaN if unknown */
    struct quality quality[SIDES];
};

struct gate {
    const struct row *row;
    double percent;
    bool failed;
};

struct comparison {
    const struct report_request *request;
    struct reader *readers[SIDES];
    struct run_view views[SIDES];
    struct row rows[ROWS_MAX];
    size_t row_count;
    struct gate *gates;
};

static struct row *find_row(struct comparison *comparison, const char *name, size_t length)
{
    for (struct row *row = comparison->rows; row < comparison->rows + comparison->row_count;
         row++) {
        if (strlen(row->column.name) == length && strncmp(row->column.name, name, length) == 0) {
            return row;
        }
    }
    return NULL;
}

static struct row *row_named(struct comparison *comparison, struct column column)
{
    struct row *row = find_row(comparison, column.name, strlen(column.name));
    if (!row) {
        row = &comparison->rows[comparison->row_count++];
        *row = (struct row){
            .column = column, .label = column_label_of(&column).text, .values = {NAN, NAN}};
        row->quality[BASE].certainty = row->quality[NEW].certainty = CERTAINTY_UNKNOWN;
    }
    return row;
}

static void set_total(struct comparison *comparison, enum side side, struct column column,
                      uint64_t total, struct quality quality)
{
    struct row *row = row_named(comparison, column);
    if (!column_is_alike(&row->column, &column)) {
        total = VALUE_UNKNOWN;
        quality = (struct quality){.certainty = CERTAINTY_UNKNOWN,
                                   .gaps = "the two runs give it different units or kinds"};
        log_warning("%s is not compared: %s", column.name, quality.gaps);
    }
    row->values[side] = total == VALUE_UNKNOWN ? NAN : (long double)total;
    row->quality[side] = quality;
}

/* Over all of a run's GPUs, whose number may differ between the sides. */
static void add_gpus(struct comparison *comparison, enum side side)
{
    static const enum gpu_figure figures[] = {GPU_JOB_NS, GPU_BUSY_NS, GPU_MEMORY, GPU_ENERGY};
    const struct run_view *view = &comparison->views[side];
    for (size_t i = 0; json_get(view->header, "gpus") && i < ARRAY_LENGTH(figures); i++) {
        const struct column *each = &gpu_columns[figures[i]];
        struct quality quality;
        uint64_t total = gpu_figure_total(view, &view->totals, figures[i], &quality);
        set_total(comparison, side,
                  (struct column){.name = each->metric, .unit = each->unit, .kind = each->kind},
                  total, quality);
    }
}

static void add_side(struct comparison *comparison, enum side side)
{
    const struct reader *reader = comparison->readers[side];
    struct run_view *view = &comparison->views[side];
    run_view_decode(view, reader_header(reader), reader_summary(reader));
    for (size_t id = 0; id < layout_count(&view->layout); id++) {
        if (id == METRIC_USER_NS) {
            set_total(comparison, side, (struct column){.name = "cpu_ns", .unit = UNIT_NS},
                      sample_cpu_ns(&view->totals), run_view_cpu_quality(view));
        }
        if (view->layout.has[id]) {
            set_total(comparison, side, *layout_column(&view->layout, id), view->totals.values[id],
                      view->quality[id]);
        }
    }
    add_gpus(comparison, side);
    struct figure figures[FIGURES_MAX];
    size_t count = figures_derive(figures, &view->totals, view);
    for (const struct figure *figure = figures; figure < figures + count; figure++) {
        struct row *row = row_named(comparison, (struct column){.name = figure->name});
        row->label = figure->label;
        row->is_figure = true;
        row->form = figure->form;
        row->values[side] = figure->value;
        row->quality[side] = figure->quality;
    }
}

static bool is_inexact(const struct row *row, enum side side)
{
    return *quality_sign(row->quality[side]) != '\0';
}

static bool read_side(struct comparison *comparison, enum side side)
{
    const struct report_request *request = comparison->request;
    struct record record;
    int status = reader_open(&request->inputs[side], &request->window, &comparison->readers[side]);
    while (status >= 0 && (status = reader_next(comparison->readers[side], &record)) > 0) {
    }
    if (status == 0) {
        add_side(comparison, side);
    }
    return status == 0;
}

/* Infinite for a rise from zero. */
static double change_percent(const struct row *row)
{
    long double rise = row->values[NEW] - row->values[BASE];
    return rise == 0                            ? 0
           : row->values[BASE] == 0 && rise > 0 ? INFINITY
                                                : (double)(100 * rise / row->values[BASE]);
}

static struct human show_change(const struct row *row)
{
    double percent = change_percent(row);
    struct human shown = {"n/a"};
    if (isinf(percent)) {
        return (struct human){"from 0"};
    }
    if (percent == 0) {
        return (struct human){"0%"};
    }
    if (!isnan(percent)) {
        snprintf(shown.text, sizeof shown.text, "%+.*f%%",
                 fabs(percent) < 1 ? 2 : fabs(percent) < 1000, percent);
    }
    return shown;
}

static struct human show_value(const struct row *row, enum side side)
{
    double value = (double)row->values[side];
    return row->is_figure ? figure_human(row->form, value) : column_human(&row->column, value);
}

/* A counter's name may itself hold '='. Gives the name's length, or 0. */
static size_t parse_gate(const char *text, double *percent)
{
    const char *equals = strrchr(text, '=');
    char number[NUMBER_SIZE] = "";
    size_t length = equals ? strlen(equals + 1) : 0;
    if (length > 1 && length < sizeof number && equals[length] == '%') {
        memcpy(number, equals + 1, length - 1);
    }
    if (equals == text || !number_parse_real(number, percent) || *percent < -100) {
        log_error("--fail-above takes METRIC=PERCENT%%, such as t_ns=10%%, not '%s'", text);
        return 0;
    }
    return (size_t)(equals - text);
}

/* A figure's own name comes before a short one. */
static const struct row *find_gated(struct comparison *comparison, const char *text, size_t length)
{
    char word[NUMBER_SIZE];
    snprintf(word, sizeof word, "%.*s", (int)length, text);
    const char *name = metric_alias(word);
    const struct row *row = find_row(comparison, text, length);
    return row || name == word ? row : find_row(comparison, name, strlen(name));
}

static bool judge_gate(struct comparison *comparison, const char *text, struct gate *gate)
{
    size_t length = parse_gate(text, &gate->percent);
    const struct row *row = gate->row = find_gated(comparison, text, length);
    if (!row) {
        struct text names = {0};
        for (size_t i = 0; i < comparison->row_count; i++) {
            text_printf(&names, "%s%s", i ? ", " : "", comparison->rows[i].column.name);
        }
        log_error("neither run has a metric '%.*s'; they have %s", (int)length, text,
                  text_string(&names));
        text_free(&names);
        return false;
    }
    for (enum side side = 0; side < SIDES; side++) {
        const char *reason = row->quality[side].gaps;
        if (isnan(row->values[side])) {
            log_error("cannot judge %s: %s has no value for it%s%s", row->column.name,
                      input_name(&comparison->request->inputs[side]), reason ? ": " : "",
                      reason ? reason : "");
            return false;
        }
        if (is_inexact(row, side)) {
            log_warning("the gate on %s rests on %s's %s: %s", row->column.name,
                        input_name(&comparison->request->inputs[side]),
                        certainty_name(row->quality[side].certainty), row->quality[side].reason);
        }
    }
    gate->failed = change_percent(row) > gate->percent;
    return true;
}

/* A run that stopped early has used less of everything, and would pass any gate. */
static bool can_be_judged(const struct comparison *comparison, enum side side)
{
    const struct ending *ending = &comparison->views[side].ending;
    const char *name = input_name(&comparison->request->inputs[side]);
    if (!ending->is_complete) {
        log_error("cannot judge the gates: %s is incomplete", name);
        return false;
    }
    if (ending->detachment) {
        log_warning("timem was attached for %s, so it has only a part of the run", name);
    }
    if (!ending_is_failure(ending)) {
        return true;
    }
    const struct ending *other = &comparison->views[side == BASE ? NEW : BASE].ending;
    if (ending->signal == other->signal && ending->code == other->code) {
        log_warning("the command failed in %s, so it may have done less work", name);
        return true;
    }
    struct text how = {0};
    ending_print_brief(&how, ending);
    log_error("cannot judge the gates: the command failed in %s (%s), and not so in the other run",
              name, text_string(&how));
    text_free(&how);
    return false;
}

static enum report_status judge(struct comparison *comparison)
{
    const struct report_request *request = comparison->request;
    enum report_status status = REPORT_OK;
    for (size_t i = 0; i < request->gate_count; i++) {
        if (!judge_gate(comparison, request->gates[i], &comparison->gates[i])) {
            return REPORT_TROUBLE;
        }
        status = comparison->gates[i].failed ? REPORT_GATE_FAILED : status;
    }
    bool judged = request->gate_count == 0 ||
                  (can_be_judged(comparison, BASE) && can_be_judged(comparison, NEW));
    return judged ? status : REPORT_TROUBLE;
}

static bool is_gated(const struct comparison *comparison, const struct row *row)
{
    for (size_t i = 0; i < comparison->request->gate_count; i++) {
        if (comparison->gates[i].row == row) {
            return true;
        }
    }
    return false;
}

static bool matters(const struct comparison *comparison, const struct row *row, enum side side)
{
    return column_matters(&row->column, (double)row->values[side],
                          figure_real(comparison->views[side].totals.values[METRIC_T_NS]));
}

/* Whether this is the row of `id`, and says what that of `other` has said. */
static bool repeats(const struct comparison *comparison, const struct row *row, enum metric_id id,
                    enum metric_id other)
{
    bool is_alike = strcmp(row->column.name, metrics[id].name) == 0;
    for (enum side side = 0; side < SIDES; side++) {
        double said = figure_real(comparison->views[side].totals.values[other]);
        is_alike &= 100 * fabs((double)row->values[side] - said) < CHANGE_PERCENT_MIN * said;
    }
    return is_alike;
}

static bool repeats_gpu_time(const struct comparison *comparison, const struct row *row)
{
    bool is_alike = strcmp(row->column.name, gpu_columns[GPU_BUSY_NS].metric) == 0;
    for (enum side side = 0; is_alike && side < SIDES; side++) {
        const struct run_view *view = &comparison->views[side];
        double said = figure_real(gpu_figure_total(view, &view->totals, GPU_JOB_NS, NULL));
        is_alike = 100 * fabs((double)row->values[side] - said) <= CHANGE_PERCENT_MIN * said;
    }
    return is_alike;
}

static bool is_shown(const struct comparison *comparison, const struct row *row)
{
    enum prominence prominence = column_label_of(&row->column).prominence;
    if (comparison->request->all || prominence == PROMINENCE_MAIN ||
        prominence == PROMINENCE_UNLISTED || is_gated(comparison, row)) {
        return true;
    }
    return fabs(change_percent(row)) >= CHANGE_PERCENT_MIN && !repeats_gpu_time(comparison, row) &&
           !repeats(comparison, row, METRIC_PEAK_RSS_BYTES, METRIC_RSS_BYTES) &&
           !repeats(comparison, row, METRIC_THREADS, METRIC_PROCESSES) &&
           (matters(comparison, row, BASE) || matters(comparison, row, NEW));
}

static void add_row(struct table *table, struct caveats caveats[SIDES], const struct row *row)
{
    table_cell(table, "%s", row->label);
    for (enum side side = 0; side < SIDES; side++) {
        table_cell(table, "%s%s", quality_sign(row->quality[side]), show_value(row, side).text);
        caveats_add(&caveats[side], row->label, row->quality[side]);
    }
    bool is_rough =
        (is_inexact(row, BASE) || is_inexact(row, NEW)) && isfinite(change_percent(row));
    table_cell(table, "%s%s", is_rough ? "~" : "", show_change(row).text);
}

static void print_table(struct text *out, const struct comparison *comparison)
{
    bool all = comparison->request->all;
    struct table table = {0};
    struct caveats caveats[SIDES] = {0};
    table_column(&table, "", ALIGN_LEFT);
    table_column(&table, "Base", ALIGN_RIGHT);
    table_column(&table, "New", ALIGN_RIGHT);
    table_column(&table, "Change", ALIGN_RIGHT);
    table_column(&table, all ? "Metric" : "", ALIGN_LEFT);
    size_t hidden = 0;
    for (const struct row *row = comparison->rows; row < comparison->rows + comparison->row_count;
         row++) {
        if (isnan(row->values[BASE]) && isnan(row->values[NEW])) {
            continue;
        }
        if (is_shown(comparison, row)) {
            add_row(&table, caveats, row);
            table_cell(&table, "%s", all && row->label != row->column.name ? row->column.name : "");
        } else {
            hidden++;
        }
    }
    if (hidden > 0) {
        table_note(&table, "--all shows %zu more figure%s.", hidden, plural(hidden));
    }
    table_print(out, &table);
    size_t start = out->length;
    caveats_print(out, "Base: ", &caveats[BASE]);
    caveats_print(out, "New: ", &caveats[NEW]);
    wording_wrap(out, start, SCREEN_COLUMNS, strlen("Base: "));
}

/* Only an ending that is amiss is told. */
static void print_side(struct text *out, const struct comparison *comparison, enum side side)
{
    const struct run_view *view = &comparison->views[side];
    size_t line = out->length;
    text_add(out, side == BASE ? "Base  " : "New   ");
    text_add_printable(out, input_name(&comparison->request->inputs[side]));
    text_add(out, ": ");
    size_t start = out->length;
    header_print_command(out, view->header);
    size_t room = u64_excess(SCREEN_COLUMNS, start - line);
    wording_shorten(out, start,
                    comparison->request->all ? COMMAND_WIDTH_MAX
                                             : u64_max(room, COMMAND_WIDTH_MIN));
    if (view->ending.detachment) {
        text_add(out, "\n      only a part of the run: timem was attached");
    } else if (!view->ending.is_complete || ending_is_failure(&view->ending)) {
        text_add(out, "\n      ");
        ending_print(out, &view->ending);
    }
    text_add(out, "\n");
}

static void print_text(struct text *out, const struct comparison *comparison)
{
    const struct report_request *request = comparison->request;
    print_side(out, comparison, BASE);
    print_side(out, comparison, NEW);
    text_add(out, "\n");
    print_table(out, comparison);
    bool colour = log_colour_on(fileno(request->out));
    for (size_t i = 0; i < request->gate_count; i++) {
        const struct gate *gate = &comparison->gates[i];
        text_add(out, i == 0 ? "\n" : "");
        text_add(out, !gate->failed ? "ok    " : colour ? "\033[1;31mFAIL\033[0m  " : "FAIL  ");
        text_add_printable(out, gate->row->column.name);
        text_printf(out, " %s, limit %+g%%\n", show_change(gate->row).text, gate->percent);
    }
}

static cJSON *create_value(const struct row *row, enum side side)
{
    long double value = row->values[side];
    return row->is_figure || isnan(value) ? json_real((double)value) : json_u64((uint64_t)value);
}

static void print_json(struct text *out, const struct comparison *comparison)
{
    static const char *const copied[] = {"complete", "exit", "window", "quality"};
    cJSON *result = cJSON_CreateObject();
    for (enum side side = 0; side < SIDES; side++) {
        const struct reader *reader = comparison->readers[side];
        cJSON *run = json_object_at(result, side_names[side]);
        json_set(run, "path", json_text(comparison->request->inputs[side].path));
        json_set(run, "command", cJSON_Duplicate(json_get(reader_header(reader), "command"), true));
        for (size_t i = 0; i < ARRAY_LENGTH(copied); i++) {
            json_set(run, copied[i],
                     cJSON_Duplicate(json_get(reader_summary(reader), copied[i]), true));
        }
    }
    for (const struct row *row = comparison->rows; row < comparison->rows + comparison->row_count;
         row++) {
        cJSON *item = json_object_at(json_object_at(result, "metrics"), row->column.name);
        json_set(item, side_names[BASE], create_value(row, BASE));
        json_set(item, side_names[NEW], create_value(row, NEW));
        json_set(item, "change_percent", json_real(change_percent(row)));
        for (enum side side = 0; side < SIDES; side++) {
            if (is_inexact(row, side)) {
                json_set(json_object_at(item, "quality"), side_names[side],
                         quality_create(row->quality[side]));
            }
        }
    }
    cJSON *gates = json_set(result, "gates", cJSON_CreateArray());
    for (size_t i = 0; i < comparison->request->gate_count; i++) {
        cJSON *item = json_append(gates, cJSON_CreateObject());
        json_set(item, "metric", json_text(comparison->gates[i].row->column.name));
        json_set(item, "limit_percent", json_real(comparison->gates[i].percent));
        json_set(item, "failed", cJSON_CreateBool(comparison->gates[i].failed));
    }
    json_print_indented(out, result);
    text_add(out, "\n");
    cJSON_Delete(result);
}

static bool check_request(const struct report_request *request)
{
    double percent;
    for (size_t i = 0; i < request->gate_count; i++) {
        if (parse_gate(request->gates[i], &percent) == 0) {
            return false;
        }
    }
    if (request->input_count != SIDES) {
        log_error("compare takes two runs, and the inputs hold %zu", request->input_count);
    }
    return request->input_count == SIDES;
}

enum report_status report_compare(const struct report_request *request)
{
    struct comparison comparison = {.request = request,
                                    .gates = calloc(request->gate_count + 1, sizeof(struct gate))};
    enum report_status status = REPORT_TROUBLE;
    if (!comparison.gates) {
        log_error("out of memory");
    } else if (check_request(request) && read_side(&comparison, BASE) &&
               read_side(&comparison, NEW)) {
        status = judge(&comparison);
    }
    struct text out = {0};
    if (status != REPORT_TROUBLE) {
        (request->json ? print_json : print_text)(&out, &comparison);
        status = report_write(request, &out) ? status : REPORT_TROUBLE;
    }
    text_free(&out);
    free(comparison.gates);
    reader_close(comparison.readers[BASE]);
    reader_close(comparison.readers[NEW]);
    return status;
}
