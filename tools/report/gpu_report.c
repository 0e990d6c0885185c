#include "report/gpu_report.h"

#include "analysis/gpu_blame.h"
#include "base/compiler.h"
#include "base/hash.h"
#include "base/map.h"
#include "trace/json_text/json_values.h"
#include "trace/team/parallel.h"

#include <string.h>

enum {
    LISTED_KERNELS = 30,
    LISTED_COLLECTIVES = 100
};

struct analysis {
    const struct run *run;
    const char *const *patterns;
    size_t pattern_count;
    struct activity *activities;
    struct meetings meetings;
};

struct kernel_total {
    const char *name;
    struct gpu_site sum;
};

static bool read_rank(void *context, size_t index, size_t worker)
{
    const struct analysis *analysis = context;
    const struct run_rank *rank = &analysis->run->ranks.items[index];

    (void)worker;
    return !gpu_has_work(rank->process) ||
           activity_read(&analysis->activities[index], rank->reader, analysis->patterns,
                         analysis->pattern_count);
}

static json_t *describe_rank(const struct activity *activity, int64_t last_arrivals)
{
    json_int_t span_ns = activity->last_ns - activity->first_ns;

    if (!activity->has_work)
        return json_null();
    return json_pack(
        "{sI sI sI sI sI sI sI}", "span_ns", span_ns, "idle_ns",
        span_ns - activity_time_ns(activity, 0), "compute_ns",
        (json_int_t)activity_time_ns(activity, 1 << GPU_COMPUTE), "comm_ns",
        (json_int_t)activity_time_ns(activity, 1 << GPU_COMMUNICATION), "overlap_ns",
        (json_int_t)activity_time_ns(activity, 1 << GPU_COMPUTE | 1 << GPU_COMMUNICATION),
        "memory_ns", (json_int_t)activity_time_ns(activity, 1 << GPU_MEMORY), "last_arrivals",
        (json_int_t)last_arrivals);
}

static json_t *describe_ranks(const struct analysis *analysis)
{
    const struct meetings *meetings = &analysis->meetings;
    int64_t *last_arrivals = calloc(analysis->run->ranks.count, sizeof *last_arrivals);

    if (!last_arrivals)
        return NULL;
    json_t *list = json_array();

    for (size_t i = 0; i < meetings->all.count; i++)
        last_arrivals[meetings->all.items[i].last] += meetings->all.items[i].wait_ns > 0;
    for (size_t i = 0; i < analysis->run->ranks.count; i++)
        list = with_item(list, describe_rank(&analysis->activities[i], last_arrivals[i]));
    free(last_arrivals);
    return list;
}

static json_t *describe_kernel_types(const struct analysis *analysis)
{
    json_t *list = json_array();

    for (unsigned set = 1; set < CLASS_SETS; set++) {
        json_int_t time_ns = 0;

        for (size_t i = 0; i < analysis->run->ranks.count; i++)
            time_ns = saturated_sum(time_ns, analysis->activities[i].set_ns[set]);
        if (!time_ns)
            continue;
        json_t *classes = json_array();

        for (enum gpu_class class = 0; class < GPU_NOT_WORK; class ++)
            if (set >> class & 1)
                classes = with_item(classes, json_string(gpu_class_name(class)));
        list = with_item(list, json_pack("{so sI}", "classes", classes, "time_ns", time_ns));
    }
    return list;
}

static int compare_kernels(const void *left, const void *right)
{
    const struct kernel_total *a = left, *b = right;

    return COMPARE(b->sum.total_ns, a->sum.total_ns)
               ?: strcmp(a->name, b->name) ?: COMPARE(a->sum.class, b->sum.class);
}

typedef ARRAY(struct kernel_total) kernel_totals;

static bool add_kernel(kernel_totals *totals, struct map *numbers, const struct site *site,
                       const struct gpu_site *own)
{
    uint64_t *number = map_insert(numbers, hash_add(own->name_hash, own->class));

    if (!number)
        return false;
    if (!*number)
        *number = totals->count + 1;
    if (*number > totals->count)
        return ARRAY_PUSH(*totals, (struct kernel_total){site_name(site), *own});
    struct gpu_site *sum = &totals->items[*number - 1].sum;

    sum->count += own->count;
    sum->total_ns = saturated_sum(sum->total_ns, own->total_ns);
    sum->max_ns = MAX(sum->max_ns, own->max_ns);
    return true;
}

static json_t *describe_kernels(const struct analysis *analysis)
{
    kernel_totals totals = {0};
    struct map numbers = {0};
    bool ok = true;

    for (size_t rank = 0; rank < analysis->run->ranks.count; rank++) {
        const struct activity *activity = &analysis->activities[rank];
        const struct site *sites = analysis->run->ranks.items[rank].process->sites.items;

        for (size_t i = 0; ok && i < activity->sites.count; i++)
            ok = !activity->sites.items[i].count ||
                 add_kernel(&totals, &numbers, &sites[i], &activity->sites.items[i]);
    }
    json_t *list = ok ? json_array() : NULL;

    if (totals.count)
        qsort(totals.items, totals.count, sizeof *totals.items, compare_kernels);
    for (size_t i = 0; i < MIN(totals.count, LISTED_KERNELS); i++) {
        const struct gpu_site *sum = &totals.items[i].sum;

        list = with_item(
            list, json_pack("{so ss sI sI sI}", "name", any_string(totals.items[i].name), "class",
                            gpu_class_name(sum->class), "count", (json_int_t)sum->count, "total_ns",
                            (json_int_t)sum->total_ns, "max_ns", (json_int_t)sum->max_ns));
    }
    ARRAY_FREE(totals);
    map_free(&numbers);
    return list;
}

static int compare_times(const void *left, const void *right)
{
    const struct meeting *a = left, *b = right;

    return COMPARE(a->last_start_ns, b->last_start_ns) ?: COMPARE(a->last, b->last);
}

static int compare_waiting(const void *left, const void *right)
{
    const struct meeting *a = left, *b = right;

    return COMPARE(b->wait_ns, a->wait_ns) ?: compare_times(a, b);
}

static json_t *describe_meeting(const struct run *run, const struct meeting *meeting)
{
    const struct process *last = run->ranks.items[meeting->last].process;

    return json_pack(
        "{so sI sI so sI sI sI}", "name", any_string(site_name(&last->sites.items[meeting->site])),
        "start_ns", (json_int_t)meeting->first_start_ns, "ranks", (json_int_t)meeting->member_count,
        "last_rank", known_or_null(meeting->wait_ns ? last->rank : UNKNOWN), "start_spread_ns",
        (json_int_t)(meeting->last_start_ns - meeting->first_start_ns), "end_spread_ns",
        (json_int_t)meeting->end_spread_ns, "wait_ns", (json_int_t)meeting->wait_ns);
}

/* Reorders the meetings, after which the waits no longer refer to theirs. */
static json_t *describe_collectives(const struct run *run, struct meetings *meetings)
{
    size_t listed = MIN(meetings->all.count, LISTED_COLLECTIVES);
    json_t *list = json_array();

    if (listed) {
        qsort(meetings->all.items, meetings->all.count, sizeof(struct meeting), compare_waiting);
        qsort(meetings->all.items, listed, sizeof(struct meeting), compare_times);
    }
    for (size_t i = 0; i < listed; i++)
        list = with_item(list, describe_meeting(run, &meetings->all.items[i]));
    return list;
}

static json_t *summarise(struct analysis *analysis)
{
    struct meetings *meetings = &analysis->meetings;

    return json_pack(
        "{so so so sI sI ss?}", "kernel_types", describe_kernel_types(analysis), "kernels",
        describe_kernels(analysis), "collectives", describe_collectives(analysis->run, meetings),
        "matched_collectives", (json_int_t)meetings->all.count, "unmatched_kernels",
        (json_int_t)meetings->unmatched_kernels, "unmatched_reason", meetings->objection);
}

bool gpu_analyse(const struct run *run, const char *const *patterns, size_t count,
                 struct blame *blame, json_t **summary, json_t **by_rank)
{
    struct analysis analysis = {run, patterns, count, .activities = NULL};
    bool has_sites = false, has_work = false;

    *summary = *by_rank = NULL;
    for (size_t i = 0; i < run->ranks.count && !has_sites; i++)
        has_sites = gpu_has_work(run->ranks.items[i].process);
    if (!has_sites)
        return true;
    if (!(analysis.activities = calloc(run->ranks.count, sizeof *analysis.activities)))
        return false;
    bool ok = for_each_in_parallel(run->ranks.count, read_rank, &analysis);

    for (size_t i = 0; i < run->ranks.count; i++)
        has_work |= analysis.activities[i].has_work;
    if (ok && has_work)
        ok = meetings_find(&analysis.meetings, run, analysis.activities) &&
             gpu_blame(blame, run, analysis.activities, &analysis.meetings) &&
             (*by_rank = describe_ranks(&analysis)) && (*summary = summarise(&analysis));
    if (!ok) {
        json_decref(*by_rank);
        *by_rank = NULL;
    }
    meetings_free(&analysis.meetings);
    for (size_t i = 0; i < run->ranks.count; i++)
        activity_free(&analysis.activities[i]);
    free(analysis.activities);
    return ok;
}
