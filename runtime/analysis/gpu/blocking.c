#include "analysis/gpu/blocking.h"

#include "base/binary_search.h"

enum {
    /* A stream with less than this part of the busiest one's work only makes copies and the like.
     */
    SIDE_STREAM_PART = 5,
    /* By how much the end of an operation may miss the moment at which its rank goes on. */
    GPU_HANDOVER_NS = 100000,
    CPU_HANDOVER_NS = 5000000
};

/* Pauses are the times without work, in order. The first and the last are endless. */
struct pauses {
    period_list on_gpu, on_cpu;
};

static int64_t length_of(struct period period)
{
    return period.to_ns - period.from_ns;
}

static int compare_work(const void *left, const void *right)
{
    const struct gpu_work *a = left, *b = right;

    return COMPARE(a->period.from_ns, b->period.from_ns) ?: COMPARE(a->correlation, b->correlation);
}

static bool keep_main_streams(struct surroundings *surroundings, size_t stream_count)
{
    struct gpu_work *work = surroundings->work.items;
    double *totals_ns = calloc(stream_count + 1, sizeof *totals_ns), most_ns = 0;
    size_t kept = 0;

    if (!totals_ns)
        return false;
    for (size_t i = 0; i < surroundings->work.count; i++) {
        totals_ns[work[i].stream] += (double)length_of(work[i].period);
        most_ns = MAX(most_ns, totals_ns[work[i].stream]);
    }
    for (size_t i = 0; i < surroundings->work.count; i++)
        if (SIDE_STREAM_PART * totals_ns[work[i].stream] >= most_ns)
            work[kept++] = work[i];
    surroundings->work.count = kept;
    if (kept)
        qsort(work, kept, sizeof *work, compare_work);
    free(totals_ns);
    return true;
}

/* The last pause is ended by the work, and a new one begins after it. */
static bool interrupt(period_list *pauses, struct period work)
{
    struct period *last = &pauses->items[pauses->count - 1];

    if (work.from_ns <= last->from_ns) {
        last->from_ns = MAX(last->from_ns, work.to_ns);
        return true;
    }
    last->to_ns = work.from_ns;
    return ARRAY_PUSH(*pauses, (struct period){work.to_ns, INT64_MAX});
}

static bool list_pauses(struct pauses *pauses, const struct surroundings *surroundings)
{
    bool has_memory =
        ARRAY_PUSH(pauses->on_gpu, WHOLE_TRACE) && ARRAY_PUSH(pauses->on_cpu, WHOLE_TRACE);

    for (size_t i = 0; has_memory && i < surroundings->work.count; i++)
        has_memory = interrupt(&pauses->on_gpu, surroundings->work.items[i].period);
    for (size_t i = 0; has_memory && i < surroundings->cpu_moments.count; i++) {
        int64_t moment_ns = surroundings->cpu_moments.items[i];

        has_memory = interrupt(&pauses->on_cpu, (struct period){moment_ns, moment_ns});
    }
    return has_memory;
}

static bool begins_before(const void *periods, size_t index, int64_t time_ns)
{
    return ((const struct period *)periods)[index].from_ns < time_ns;
}

static bool ends_before(const void *periods, size_t index, int64_t time_ns)
{
    return ((const struct period *)periods)[index].to_ns < time_ns;
}

static bool is_earlier(const void *times, size_t index, int64_t time_ns)
{
    return ((const int64_t *)times)[index] < time_ns;
}

/* The pause that the end of the operation ends, or in which it lies; NULL if there is none. The
 * rank may seem to go on a little early. */
static const struct period *pause_at_end(const period_list *pauses,
                                         const struct profiled_part *part, int64_t handover_ns)
{
    const struct period *best = NULL;
    int64_t longest_ns = 0;

    for (size_t i = lower_bound(pauses->items, 0, pauses->count, part->end_ns, begins_before);
         i-- && pauses->items[i].to_ns >= MAX(part->end_ns - handover_ns, part->start_ns);) {
        const struct period *pause = &pauses->items[i];
        int64_t to_ns = MIN(pause->to_ns, part->end_ns),
                length_ns = to_ns - MAX(pause->from_ns, part->start_ns);

        if (length_ns > longest_ns && part->end_ns - to_ns <= length_ns / 2) {
            longest_ns = length_ns;
            best = pause;
        }
    }
    return best;
}

/* If the rank stays idle long after the end, it was not waiting for that. */
static bool goes_on_soon(struct period blocked, int64_t resumed_ns, int64_t handover_ns)
{
    return resumed_ns == INT64_MAX ||
           resumed_ns - blocked.to_ns <= MAX(length_of(blocked) / 2, handover_ns);
}

static bool covers(const period_list *periods, int64_t time_ns)
{
    size_t next = lower_bound(periods->items, 0, periods->count, time_ns, ends_before);

    return next < periods->count && periods->items[next].from_ns < time_ns;
}

static struct period blocked_on_gpu(const struct profiled_part *part, const struct pauses *pauses,
                                    const struct surroundings *surroundings)
{
    const struct period *pause = pause_at_end(&pauses->on_gpu, part, GPU_HANDOVER_NS);

    if (!pause)
        return (struct period){0, 0};
    struct period blocked = {MAX(pause->from_ns, part->start_ns), MIN(pause->to_ns, part->end_ns)};
    size_t next = lower_bound(surroundings->gpu_starts.items, 0, surroundings->gpu_starts.count,
                              MAX(blocked.to_ns - STAMP_ERROR_NS, blocked.from_ns + 1), is_earlier);
    int64_t resumed_ns =
        next < surroundings->gpu_starts.count ? surroundings->gpu_starts.items[next] : INT64_MAX;
    bool is_blocked = goes_on_soon(blocked, resumed_ns, GPU_HANDOVER_NS) ||
                      !covers(&surroundings->cpu_work, blocked.to_ns - 1) ||
                      covers(&surroundings->runtime_calls, blocked.to_ns - 1);

    return is_blocked ? blocked : (struct period){0, 0};
}

/* The program's thread shows nothing while it waits. It has asked for the operation by then, even
 * if gloo's thread is slow to start it. */
static struct period blocked_on_cpu(const struct profiled_part *part, const struct pauses *pauses)
{
    /* A send or a receive is ended by the program's thread itself. */
    const struct period *pause = pause_at_end(
        &pauses->on_cpu, part, operation_is_message(part->facts.kind) ? 0 : CPU_HANDOVER_NS);

    if (!pause)
        return (struct period){0, 0};
    int64_t to_ns = MIN(pause->to_ns, part->end_ns);
    const struct period *idle =
        &pauses->on_gpu
             .items[lower_bound(pauses->on_gpu.items, 0, pauses->on_gpu.count, to_ns, ends_before)];
    int64_t from_ns =
        pause->from_ns >= part->start_ns - CPU_HANDOVER_NS ? pause->from_ns : part->start_ns;
    struct period blocked = {MAX(from_ns, idle->from_ns), to_ns};

    return blocked.from_ns < to_ns && goes_on_soon(blocked, pause->to_ns, CPU_HANDOVER_NS)
               ? blocked
               : (struct period){0, 0};
}

bool blocking_find(struct profiled_part *parts, size_t count, struct surroundings *surroundings,
                   size_t stream_count)
{
    struct pauses pauses = {0};
    bool has_memory =
        keep_main_streams(surroundings, stream_count) && list_pauses(&pauses, surroundings);

    for (struct profiled_part *part = parts; has_memory && part < parts + count; part++)
        part->blocked = part->facts.is_on_cpu ? blocked_on_cpu(part, &pauses)
                                              : blocked_on_gpu(part, &pauses, surroundings);
    ARRAY_FREE(pauses.on_gpu);
    ARRAY_FREE(pauses.on_cpu);
    return has_memory;
}

void surroundings_free(struct surroundings *surroundings)
{
    ARRAY_FREE(surroundings->work);
    ARRAY_FREE(surroundings->gpu_starts);
    ARRAY_FREE(surroundings->cpu_moments);
    ARRAY_FREE(surroundings->runtime_calls);
    ARRAY_FREE(surroundings->cpu_work);
}
