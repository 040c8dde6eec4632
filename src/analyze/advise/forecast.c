/* The rule: ask for the most that a run needed, plus a margin. The margin grows with the gap
 * between the highest and the lowest run, and shrinks as runs add up. `make bench` replays it on
 * real workflows, and timem-advice(7) states its constants. */
#include "forecast.h"

#include "timem/base/array.h"
#include "timem/base/clock.h"

#include <math.h>
#include <stdlib.h>

#define MINUTE_NS (60.0 * NS_PER_S)
#define ROUNDING_ERROR 1e-9
#define ENGINE_BYTES 0x1p28

/* With N runs, the request is highest * (1 + share + early_share / N) + gaps * gap / sqrt(N) +
 * slack, rounded up to a step. */
struct margin {
    double share;
    double early_share;
    double gaps;
    double slack;
    double step;
};

static const struct margin usual_margins[RESOURCE_COUNT] = {
    [RESOURCE_MEMORY] = {0.1, 0.3, 3, 0x1p28, NEEDS_MEMORY_STEP},
    [RESOURCE_TIME] = {0.25, 0.5, 5, 5 * MINUTE_NS, MINUTE_NS}};

/* Much of the usual margin is for inputs that differ, which a known size takes care of. */
static const struct margin scaled_memory_margin = {0.15, 0.3, 1, 0, NEEDS_MEMORY_STEP};

/* Outliers are at most one run in so many, and stand this far above the next. Time varies more,
 * and costs less to request. */
static const size_t outlier_one_in[RESOURCE_COUNT] = {[RESOURCE_MEMORY] = 10, [RESOURCE_TIME] = 20};
#define OUTLIER_FACTOR 3

/* A failure within this share of the finished runs' mean time came before the work. */
#define AT_ONCE_SHARE 0.1
#define AT_ONCE_NS (10.0 * NS_PER_S) /* where none finished */

/* One run's part in the forecast. An amount is 0 if it is not known. */
struct lesson {
    const struct past_run *run;
    double amounts[RESOURCE_COUNT];
    double floors[RESOURCE_COUNT]; /* what it must be granted, whatever the margin */
    bool is_outlier;
};

struct lessons {
    struct lesson *items;
    size_t count;
};

/* A run's own request may be more than its use explains: for a runtime's heap, for ranks that were
 * not recorded, or because it reached a limit. */
static struct lesson learn(const struct past_run *run)
{
    const struct needs *needs = run->needs;
    struct request own = request_of(needs);
    struct lesson lesson = {.run = run,
                            .amounts = {(double)needs->memory_high_bytes,
                                        (double)(needs->shape.before_ns + needs->wall_ns)}};
    if (own.memory_bytes >
        needs_memory_request(&(struct needs){.memory_high_bytes = needs->memory_high_bytes})) {
        lesson.floors[RESOURCE_MEMORY] = (double)own.memory_bytes;
        lesson.amounts[RESOURCE_MEMORY] =
            run->is_finished
                ? (double)own.memory_bytes * 100 / (100 + NEEDS_MEMORY_HEADROOM_PERCENT)
                : (double)u64_max(needs->memory_high_bytes, needs->exceeded_limit_bytes);
    }
    if (needs->shape.ran_out_of_time) {
        lesson.floors[RESOURCE_TIME] = (double)own.time_s * NS_PER_S;
    }
    return lesson;
}

static double find_at_once_ns(struct namesakes runs)
{
    double sum_ns = 0;
    size_t count = 0;
    for (const struct past_run *run = runs.items; run < runs.items + runs.count; run++) {
        sum_ns += run->is_finished ? (double)run->needs->wall_ns : 0;
        count += run->is_finished;
    }
    return count > 0 ? AT_ONCE_SHARE * sum_ns / (double)count : AT_ONCE_NS;
}

/* OMISSION_COUNT for a run that counts. One that failed early still counts if it met a limit. */
static enum omission find_omission(const struct lesson *lesson, double at_once_ns)
{
    const struct needs *needs = lesson->run->needs;
    bool met_limit = needs->cut_short == CUT_SHORT_OOM || needs->shape.ran_out_of_time ||
                     needs->memory.heap.is_full || needs->exceeded_limit_bytes > 0;
    if (!needs_allow_request(needs)) {
        return OMITTED_UNMEASURED;
    }
    if (lesson->run->is_finished) {
        return OMISSION_COUNT;
    }
    return needs->shape.is_stalled ? OMITTED_STALLED
           : !met_limit && needs->cut_short != CUT_SHORT_INCOMPLETE &&
                   (double)needs->wall_ns < at_once_ns
               ? OMITTED_FAILED_AT_ONCE
               : OMISSION_COUNT;
}

static bool has_size(const struct past_run *run)
{
    return run->input_bytes != VALUE_UNKNOWN;
}

static struct lessons choose_lessons(struct forecast *forecast, struct namesakes runs,
                                     bool wants_scaling)
{
    struct lessons lessons = {calloc(runs.count, sizeof *lessons.items), 0};
    double at_once_ns = find_at_once_ns(runs);
    for (const struct past_run *run = runs.items; run < runs.items + runs.count; run++) {
        forecast->is_scaled |=
            wants_scaling && has_size(run) && run->is_finished && needs_allow_request(run->needs);
    }
    for (const struct past_run *run = runs.items; run < runs.items + runs.count; run++) {
        struct lesson lesson = learn(run);
        enum omission omission = find_omission(&lesson, at_once_ns);
        if (omission == OMISSION_COUNT && forecast->is_scaled && !has_size(run)) {
            omission = OMITTED_UNSIZED;
        }
        if (omission == OMISSION_COUNT) {
            lessons.items[lessons.count++] = lesson;
            forecast->cut_short += !run->is_finished;
            forecast->shared_jobs |= run->shares_job;
        } else {
            forecast->omitted[omission]++;
        }
    }
    return lessons;
}

static struct observation observe(const struct lesson *lesson, enum resource resource)
{
    return (struct observation){fmax((double)lesson->run->input_bytes, 1),
                                lesson->amounts[resource]};
}

static struct observation observe_work(const struct lesson *lesson, enum resource resource)
{
    const struct past_run *run = lesson->run;
    struct observation work = observe(lesson, resource);
    if (run->cpu_ns != VALUE_UNKNOWN) {
        work.amount = (double)run->cpu_ns / fmax((double)run->needs->cpus, 1) /
                      fmax((double)run->needs->tasks, 1);
    }
    return work;
}

static struct trend fit(struct lessons lessons, enum resource resource, double input_bytes,
                        struct observation view(const struct lesson *, enum resource))
{
    struct observation *finished = calloc(lessons.count, sizeof *finished);
    size_t count = 0;
    for (size_t i = 0; i < lessons.count; i++) {
        if (lessons.items[i].run->is_finished) {
            finished[count++] = view(&lessons.items[i], resource);
        }
    }
    struct trend trend = trend_fit(finished, count, input_bytes);
    free(finished);
    return trend;
}

/* Replaces each amount by what that run would have needed for the input. Of the runs far from that
 * size, only the smaller ones say anything: that it needs no less. */
static struct trend scale(struct lessons lessons, enum resource resource, double input_bytes)
{
    struct trend trend = fit(lessons, resource, input_bytes, observe);
    /* A busy machine scatters wall times, which can hide a rise that the CPU times show. */
    if (resource == RESOURCE_TIME && trend.kind == TREND_FLAT) {
        trend = fit(lessons, resource, input_bytes, observe_work);
    }
    for (struct lesson *lesson = lessons.items; lesson < lessons.items + lessons.count; lesson++) {
        struct observation run = observe(lesson, resource);
        bool is_smaller = run.input_bytes <= input_bytes;
        bool is_near = run.input_bytes >= trend.from_bytes &&
                       (run.input_bytes <= trend.to_bytes || is_smaller);
        lesson->floors[resource] = is_smaller ? fmax(lesson->floors[resource], run.amount) : 0;
        lesson->amounts[resource] =
            is_near && run.amount > 0 ? trend_scale(&trend, run, input_bytes) : 0;
    }
    return trend;
}

struct estimate {
    double amount;
    bool is_lower_bound;
};

/* A run that was cut short counts only if it got further than all that finished. */
static struct estimate estimate(struct lessons lessons, enum resource resource,
                                const struct margin *margin)
{
    double highest = 0;
    double lowest = INFINITY;
    double count = 0;
    for (const struct lesson *at = lessons.items; at < lessons.items + lessons.count; at++) {
        double amount = at->amounts[resource];
        if (at->run->is_finished) {
            highest = fmax(highest, amount);
            lowest = amount > 0 ? fmin(lowest, amount) : lowest;
            count++;
        }
    }
    double bound = 0;
    double floor = 0;
    for (const struct lesson *at = lessons.items; at < lessons.items + lessons.count; at++) {
        if (at->run->is_finished || at->amounts[resource] > highest) {
            bound = fmax(bound, at->amounts[resource]);
            floor = fmax(floor, at->floors[resource]);
        }
    }
    double runs = bound > highest ? 1 : fmax(count, 1);
    double amount = bound * (1 + margin->share + margin->early_share / runs) +
                    margin->gaps * fmax(highest - lowest, 0) / sqrt(fmax(count, 1)) + margin->slack;
    amount = bound > 0 ? fmin(fmax(amount, floor), NEEDS_AMOUNT_MAX) : 0;
    return (struct estimate){ceil(amount / margin->step - ROUNDING_ERROR) * margin->step,
                             bound > highest};
}

static int by_amount(const void *left, const void *right, void *resource)
{
    return COMPARE(((const struct lesson *)left)->amounts[*(enum resource *)resource],
                   ((const struct lesson *)right)->amounts[*(enum resource *)resource]);
}

static void mark_outliers(struct lessons lessons, enum resource resource,
                          const struct margin *margin)
{
    struct lesson *items = lessons.items;
    qsort_r(items, lessons.count, sizeof *items, by_amount, &resource);
    size_t rest = lessons.count - lessons.count / outlier_one_in[resource];
    for (; rest < lessons.count; rest++) {
        double amount = items[rest].amounts[resource];
        double below = items[rest - 1].amounts[resource];
        if (below > 0 && amount >= OUTLIER_FACTOR * below &&
            amount > estimate((struct lessons){items, rest}, resource, margin).amount) {
            break;
        }
    }
    for (; rest < lessons.count; rest++) {
        items[rest].is_outlier = true;
    }
}

static int by_standing(const void *left, const void *right)
{
    const struct lesson *a = left;
    const struct lesson *b = right;
    int order = COMPARE(a->is_outlier, b->is_outlier);
    return order ? order : COMPARE(a->run, b->run);
}

static struct request make_request(struct lessons lessons, const struct margin *margins,
                                   struct needs *needs, bool *is_lower_bound)
{
    for (size_t i = 0; i < lessons.count; i++) {
        needs_cover(needs, lessons.items[i].run->needs);
    }
    struct estimate memory = estimate(lessons, RESOURCE_MEMORY, &margins[RESOURCE_MEMORY]);
    struct estimate time = estimate(lessons, RESOURCE_TIME, &margins[RESOURCE_TIME]);
    *is_lower_bound = memory.is_lower_bound || time.is_lower_bound;
    needs->cut_short = *is_lower_bound ? needs->cut_short : CUT_SHORT_NO;

    struct request request = request_of(needs);
    double task_share = request.memory_bytes > 0
                            ? (double)request.task_memory_bytes / (double)request.memory_bytes
                            : 0;
    request.task_memory_bytes = u64_of_real(ceil(memory.amount * fmin(task_share, 1)));
    request.memory_bytes = u64_of_real(memory.amount);
    request.time_s = (uint64_t)llround(time.amount / NS_PER_S);
    return request;
}

static void find_savings(struct forecast *forecast, struct lessons lessons)
{
    struct use memory = {0};
    struct use cpus = {0};
    const struct request *request = &forecast->request;
    for (size_t i = 0; i < lessons.count && !forecast->is_scaled; i++) {
        const struct past_run *run = lessons.items[i].run;
        double wall_ns = (double)run->needs->wall_ns;
        memory.granted += run->granted_bytes * wall_ns;
        memory.used += run->granted_bytes > 0 ? (double)request->memory_bytes * wall_ns : 0;
        cpus.granted += run->granted_cpus * wall_ns;
        cpus.used +=
            run->granted_cpus > 0 ? (double)(request->node_tasks * request->cpus) * wall_ns : 0;
    }
    forecast->saved_memory = memory.used > 0 ? 1 - use_fraction(memory) : NAN;
    forecast->saved_cpus = 1 - use_fraction(cpus);
}

/* What the replay of real workflows gave, for memory or time, whichever was worse. */
static double find_risk(const struct forecast *forecast)
{
    size_t finished = forecast->runs - forecast->cut_short;
    bool is_guess =
        forecast->is_scaled &&
        (forecast->reach > FORECAST_FAR_REACH ||
         (forecast->reach > 1 && forecast->trends[RESOURCE_TIME].kind == TREND_UNKNOWN));
    return forecast->is_lower_bound || is_guess ? NAN
           : finished >= 10                     ? 0.01
           : finished >= 3                      ? 0.03
                                                : 0.1;
}

struct forecast forecast_create(struct namesakes runs, struct forecast_question question)
{
    struct forecast forecast = {.name = runs.items->name};
    struct lessons lessons = choose_lessons(&forecast, runs, question.input_bytes != VALUE_UNKNOWN);
    struct margin margins[] = {forecast.is_scaled ? scaled_memory_margin
                                                  : usual_margins[RESOURCE_MEMORY],
                               usual_margins[RESOURCE_TIME]};
    if (question.is_for_engine) {
        margins[RESOURCE_MEMORY].slack = ENGINE_BYTES;
    }
    double input_bytes = fmax((double)question.input_bytes, 1);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        if (forecast.is_scaled) {
            forecast.trends[resource] = scale(lessons, resource, input_bytes);
            forecast.reach = input_bytes / forecast.trends[resource].to_bytes;
        } else {
            mark_outliers(lessons, resource, &margins[resource]);
        }
    }
    qsort(lessons.items, lessons.count, sizeof *lessons.items, by_standing);
    struct lessons rest = lessons;
    while (rest.count > 0 && rest.items[rest.count - 1].is_outlier) {
        rest.count--;
    }
    forecast.runs = lessons.count;
    forecast.request = make_request(rest, margins, &forecast.needs, &forecast.is_lower_bound);
    forecast.risk = forecast.runs > 0 ? find_risk(&forecast) : NAN;
    find_savings(&forecast, rest);

    forecast.outliers = calloc(lessons.count - rest.count + 1, sizeof *forecast.outliers);
    for (struct lesson *at = rest.items + rest.count; at < lessons.items + lessons.count; at++) {
        struct request own =
            make_request((struct lessons){at, 1}, margins, &(struct needs){0}, &(bool){false});
        forecast.outliers[forecast.outlier_count++] = (struct outlier){at->run, own};
    }
    free(lessons.items);
    return forecast;
}

void forecast_free(struct forecast *forecast)
{
    free(forecast->outliers);
}
