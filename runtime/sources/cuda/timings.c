#include "sources/cuda/timings.h"

#include "clock/clock.h"
#include "record/api/note.h"
#include "sources/cuda/losses.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    BATCH = 32,
    /* Up to this, a pair of events tells its length better than the anchors do. */
    SHORT_SPAN_NS = 100000000,
    LEAST_STEP_NS = 4
};

CUresult timings_take(struct timings *timings, struct timing **taken)
{
    struct timing *timing = timings->free;
    CUresult result = CUDA_SUCCESS;

    if (!timing) {
        if (timings->made == TIMING_LIMIT || !(timing = timings->free = calloc(1, sizeof *timing)))
            return LOST_TO_LIMIT;
        timings->made++;
    }
    if ((!timing->begin.event &&
         (result = driver.event_create(&timing->begin.event, CU_EVENT_DEFAULT))) ||
        (!timing->end.event &&
         (result = driver.event_create(&timing->end.event, CU_EVENT_DEFAULT))))
        return result;
    timings->free = timing->next_free;
    timings->owed++;
    *timing = (struct timing){.begin = {.event = timing->begin.event, .timing = timing},
                              .end = {.event = timing->end.event, .timing = timing},
                              .epoch = timings->epoch,
                              .gpu_ns = -1,
                              .ends_left = 2};
    *taken = timing;
    return CUDA_SUCCESS;
}

void timings_enqueue(struct timings *timings, struct stamp *stamp)
{
    *(timings->last ? &timings->last->next : &timings->first) = stamp;
    stamp->queued_ticks = clock_ticks();
    timings->last = stamp;
    timings->queued++;
    timings->queued_lately++;
}

static void record_slice(const struct timings *timings, const struct timing *timing)
{
    uint64_t start = timing->begin.ticks, end = MAX(timing->end.ticks, start);
    double gpu_ns = timing->gpu_ns >= 0 ? timing->gpu_ns
                                        : (double)(end - start) / timings->anchors.ticks_per_ns;
    rankweave_arg args[] = {rankweave_int("gpu_ns", (int64_t)(gpu_ns + 0.5)),
                            rankweave_int("device", timings->device),
                            rankweave_int("stream", (int64_t)timing->stream_id)};
    char track[64];

    snprintf(track, sizeof track, "GPU %d stream %llu", timings->device, timing->stream_id);
    note_append(&(struct note){
        NOTE_SLICE_IN_TICKS, timing->site, {start, end}, track, args, COUNT_OF(args), 0});
    note_append(
        &(struct note){NOTE_ARRIVAL, timing->arrow_site, {start, timing->arrow}, .track = track});
}

void timings_finish_end(struct timings *timings, struct timing *timing, CUresult result)
{
    timing->loss = timing->loss ? timing->loss : result;
    if (--timing->ends_left)
        return;
    if (timing->epoch == timings->epoch) {
        timings->owed--;
        if (timing->loss)
            losses_add(timing->loss, 1);
        else
            record_slice(timings, timing);
    }
    timing->next_free = timings->free;
    timings->free = timing;
}

void timings_write_off(struct timings *timings, CUresult cause)
{
    losses_add(cause, timings->owed);
    timings->owed = 0;
    timings->epoch++;
}

void timings_forget_events(struct timings *timings)
{
    timings_write_off(timings, LOST_TO_RESET);
    for (struct stamp *stamp; (stamp = timings->first);) {
        timings->first = stamp->next;
        timings_finish_end(timings, stamp->timing, LOST_TO_RESET);
    }
    for (struct timing *timing = timings->free; timing; timing = timing->next_free)
        timing->begin.event = timing->end.event = NULL;
    timings->last = NULL;
    timings->queued = 0;
    timings->anchors = (struct anchors){0};
}

static bool place_by_begin(const struct anchors *anchors, struct timing *timing)
{
    double ns;

    if (!timing->begin.measured_ticks ||
        driver_elapsed_ns(timing->begin.event, timing->end.event, &ns) || !(ns < SHORT_SPAN_NS))
        return false;
    timing->gpu_ns = MAX(ns, 0);
    timing->end.ticks = anchors_advance(anchors, timing->begin.measured_ticks, timing->gpu_ns);
    return true;
}

/* Slices nest only if a stream's stamps keep their order, and no two have the same time. */
static CUresult place(const struct anchors *anchors, struct stream_progress *progress,
                      struct stamp *stamp)
{
    CUresult result =
        stamp == &stamp->timing->end && place_by_begin(anchors, stamp->timing)
            ? CUDA_SUCCESS
            : anchors_place(anchors, stamp->event, stamp->recorded_ticks, &stamp->ticks);

    if (result)
        return result;
    stamp->measured_ticks = stamp->ticks = MAX(stamp->ticks, stamp->recorded_ticks);
    /* If two threads recorded at once, their order on the stream is unknown. */
    if (stamp->recorded_ticks >= progress->queued_ticks)
        stamp->ticks =
            MAX(stamp->ticks, anchors_advance(anchors, progress->latest_ticks, LEAST_STEP_NS) + 1);
    progress->latest_ticks = MAX(progress->latest_ticks, stamp->ticks);
    progress->queued_ticks = stamp->queued_ticks;
    return CUDA_SUCCESS;
}

static CUresult resolve(struct timings *timings, struct stamp *stamp)
{
    unsigned long long id = stamp->timing->stream_id;
    struct stream_progress *progress = &timings->streams[id % FOLLOWED_STREAMS];

    if (progress->stream_id != id)
        *progress = (struct stream_progress){.stream_id = id};
    if (progress->busy_in_round == timings->round)
        return CUDA_ERROR_NOT_READY;
    CUresult result = driver.event_query(stamp->event);
    if (!result)
        result = timings->anchors.count ? place(&timings->anchors, progress, stamp)
                                        : CUDA_ERROR_NOT_READY;
    if (result == CUDA_ERROR_NOT_READY)
        progress->busy_in_round = timings->round;
    return result;
}

static void collect(struct timings *timings)
{
    timings->round++;
    timings->queued_lately = 0;
    timings->last = NULL;
    for (struct stamp **link = &timings->first, *stamp; (stamp = *link);) {
        CUresult result = resolve(timings, stamp);

        if (result == CUDA_ERROR_NOT_READY) {
            timings->last = stamp;
            link = &stamp->next;
        } else {
            *link = stamp->next;
            timings->queued--;
            timings_finish_end(timings, stamp->timing, result);
        }
    }
}

/* The longer the queue, the more rarely it is walked, so that a span's share stays the same. */
void timings_tend(struct timings *timings)
{
    if (anchors_renew(&timings->anchors, false) ||
        timings->queued_lately >= BATCH + timings->queued / 8 ||
        (!timings->free && timings->made == TIMING_LIMIT && timings->first &&
         driver.event_query(timings->first->event) != CUDA_ERROR_NOT_READY))
        collect(timings);
}

bool timings_catch_up(struct timings *timings, uint64_t ticks)
{
    if (timings->first) {
        anchors_renew(&timings->anchors, !timings->anchors.count);
        collect(timings);
    }
    return !timings->first || timings->first->recorded_ticks > ticks;
}
