#include "sources/cuda/anchors.h"

#include "clock/clock.h"

enum {
    ATTEMPTS = 4,
    /* Anchors start close together, while the ratio of the clocks is little known. */
    SHORTEST_INTERVAL_NS = 2000000,
    INTERVAL_NS = 100000000,
    LEAST_PATIENCE_NS = 20000,
    MOST_PATIENCE_NS = 1000000,
    /* An anchor is taken to lose a nanosecond of precision in this many. */
    AGEING = 20000,
    /* The clocks are taken to have agreed for this many widths of the first anchor, lest the errors
     * of the first few pass for drift. */
    PRESUMPTION = 4000,
    /* After a failure we pause this many times as long as it took. */
    BACKOFF = 1000
};

#define FADING_NS 1e10

static uint64_t ticks_of(const struct anchors *anchors, double ns)
{
    return (uint64_t)(ns * anchors->ticks_per_ns);
}

static void swap(struct anchor *a, struct anchor *b)
{
    struct anchor kept = *a;

    *a = *b;
    *b = kept;
}

/* Streams may share a hardware queue, so even ours can be stuck behind the program's work. A
 * measurement that takes longer than this would be worse than the anchor that we have. */
static uint64_t patience_ticks(const struct anchors *anchors, uint64_t now)
{
    uint64_t most = ticks_of(anchors, MOST_PATIENCE_NS);

    if (!anchors->count)
        return most;
    return MIN(most, ticks_of(anchors, LEAST_PATIENCE_NS) + 2 * anchors->newest.width_ticks +
                         (now - anchors->newest.ticks) / AGEING);
}

static bool measure(const struct anchors *anchors, struct anchor *anchor, uint64_t patience)
{
    if (!anchor->event && driver.event_create(&anchor->event, CU_EVENT_DEFAULT))
        return false;
    uint64_t before = clock_ticks_in_order();
    CUresult result = driver.event_record(anchor->event, anchors->stream);

    if (result)
        return false;
    do {
        result = driver.event_query(anchor->event);
        anchor->width_ticks = clock_ticks_in_order() - before;
    } while (result == CUDA_ERROR_NOT_READY && anchor->width_ticks <= patience);
    anchor->ticks = before + anchor->width_ticks / 2;
    return !result;
}

static bool measure_best(struct anchors *anchors, uint64_t now)
{
    uint64_t patience = patience_ticks(anchors, now);

    anchors->best.width_ticks = UINT64_MAX;
    if (!anchors->stream && driver.stream_create(&anchors->stream, CU_STREAM_NON_BLOCKING))
        return false;
    for (int i = 0; i < ATTEMPTS && measure(anchors, &anchors->attempt, patience); i++)
        if (anchors->attempt.width_ticks < anchors->best.width_ticks)
            swap(&anchors->attempt, &anchors->best);
    return anchors->best.width_ticks <= patience;
}

static bool adopt_best(struct anchors *anchors)
{
    double gap_ns = 0;

    if (anchors->count &&
        (driver_elapsed_ns(anchors->newest.event, anchors->best.event, &gap_ns) || !(gap_ns > 0)))
        return false;
    swap(&anchors->previous, &anchors->newest);
    swap(&anchors->newest, &anchors->best);
    if (!anchors->count++) {
        anchors->first_ticks = anchors->newest.ticks;
        anchors->recent_ticks = PRESUMPTION * ((double)anchors->newest.width_ticks + 1);
        anchors->recent_ns = anchors->recent_ticks / anchors->ticks_per_ns;
        return true;
    }
    double kept = FADING_NS / (FADING_NS + gap_ns);
    anchors->gap_ns = gap_ns;
    anchors->recent_ns = anchors->recent_ns * kept + gap_ns;
    anchors->recent_ticks =
        anchors->recent_ticks * kept + (double)(anchors->newest.ticks - anchors->previous.ticks);
    return true;
}

bool anchors_renew(struct anchors *anchors, bool is_urgent)
{
    uint64_t now = clock_ticks();

    if (now < anchors->due_ticks && !is_urgent)
        return false;
    if (!anchors->count) {
        struct calibration calibration = clock_calibrate();
        anchors->ticks_per_ns = 1 / calibration_ns_per_tick(&calibration);
    }
    bool is_renewed = measure_best(anchors, now) && adopt_best(anchors);
    uint64_t end = clock_ticks();
    uint64_t pause = is_renewed ? MIN(end - anchors->first_ticks, ticks_of(anchors, INTERVAL_NS))
                                : BACKOFF * MIN(end - now, patience_ticks(anchors, now));

    anchors->due_ticks = end + MAX(pause, ticks_of(anchors, SHORTEST_INTERVAL_NS));
    return is_renewed;
}

uint64_t anchors_advance(const struct anchors *anchors, uint64_t ticks, double gpu_ns)
{
    return ticks + (uint64_t)(int64_t)(gpu_ns * anchors->recent_ticks / anchors->recent_ns);
}

CUresult anchors_place(const struct anchors *anchors, CUevent event, uint64_t recorded_ticks,
                       uint64_t *ticks)
{
    const struct anchor *previous = &anchors->previous, *newest = &anchors->newest;
    CUresult result = CUDA_SUCCESS;
    double ns = anchors->gap_ns;

    if (anchors->count > 1 && recorded_ticks < newest->ticks)
        result = driver_elapsed_ns(previous->event, event, &ns);
    if (result || anchors->count == 1 || ns >= anchors->gap_ns) {
        result = driver_elapsed_ns(newest->event, event, &ns);
        *ticks = anchors_advance(anchors, newest->ticks, ns);
        return result;
    }
    double rate = (double)(newest->ticks - previous->ticks) / anchors->gap_ns;
    if (ns < anchors->gap_ns / 2) {
        *ticks = previous->ticks + (uint64_t)(int64_t)(ns * rate);
    } else {
        result = driver_elapsed_ns(event, newest->event, &ns);
        *ticks = newest->ticks - (uint64_t)(int64_t)(ns * rate);
    }
    return result;
}
