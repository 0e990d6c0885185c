/* The GPU's halves of one context's spans: a pool of event pairs, and the queue of the events that
 * are on their streams. The caller holds the context's lock, and has made it current. */
#ifndef RANKWEAVE_SOURCES_CUDA_TIMINGS_H
#define RANKWEAVE_SOURCES_CUDA_TIMINGS_H

#include "sources/cuda/anchors.h"

enum {
    TIMING_LIMIT = 16384,
    FOLLOWED_STREAMS = 64
};

struct stamp {
    CUevent event;
    struct timing *timing;
    struct stamp *next;                    /* in the queue */
    uint64_t recorded_ticks, queued_ticks; /* before and after it was put on its stream */
    /* An end builds on the first, so that moves to keep the order do not add up. */
    uint64_t measured_ticks, ticks;
};

struct timing {
    struct stamp begin, end;
    struct timing *next_free;
    struct context *context;
    unsigned long long context_id, stream_id;
    CUstream stream;
    uint64_t arrow, epoch;
    uint32_t site, arrow_site;
    double gpu_ns;      /* negative unless the pair itself was measured */
    CUresult loss;      /* why it will have no slice */
    unsigned ends_left; /* that are neither placed nor given up */
};

/* What is remembered of a stream. Several may share one, and then displace each other. */
struct stream_progress {
    unsigned long long stream_id;
    uint64_t latest_ticks, queued_ticks, busy_in_round;
};

/* A zeroed one is ready. */
struct timings {
    CUdevice device;
    struct anchors anchors;
    struct timing *free;
    struct stamp *first, *last;
    size_t made, queued, queued_lately;
    /* A timing of an earlier epoch has been counted as lost. */
    uint64_t epoch, owed, round;
    struct stream_progress streams[FOLLOWED_STREAMS];
};

CUresult timings_take(struct timings *timings, struct timing **taken);
/* After the stamp's event has been recorded. */
void timings_enqueue(struct timings *timings, struct stamp *stamp);
/* For an end that is placed, or has failed. This and the next two need no current context. */
void timings_finish_end(struct timings *timings, struct timing *timing, CUresult result);
/* Counts all that have no slice yet as lost. */
void timings_write_off(struct timings *timings, CUresult cause);
/* The same, when the context is gone and its events with it. */
void timings_forget_events(struct timings *timings);

/* Renews the anchor and records the slices that are complete, if either is due. */
void timings_tend(struct timings *timings);
/* Does so now. True if all that was queued by `ticks` is done. */
bool timings_catch_up(struct timings *timings, uint64_t ticks);

#endif
