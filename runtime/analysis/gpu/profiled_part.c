#include "analysis/gpu/profiled_part.h"

#include "base/compiler.h"

#include <stdlib.h>

enum {
    QUEUE_GAP_NS = 20000 /* between two kernels that were both ready */
};

static int compare_parts(const void *left, const void *right)
{
    const struct profiled_part *a = left, *b = right;

    return COMPARE(a->facts.series, b->facts.series) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->end_ns, b->end_ns) ?: COMPARE(a->facts.kind, b->facts.kind);
}

static void join_queue(struct profiled_part *part, struct profiled_part *before)
{
    bool is_queued = before && !part->facts.is_on_cpu && part->facts.kind == before->facts.kind &&
                     part->start_ns - before->end_ns <= QUEUE_GAP_NS;

    part->queue_start_ns = is_queued ? before->queue_start_ns : part->start_ns;
    if (is_queued)
        before->is_followed = true;
}

size_t parts_put_in_order(struct profiled_part *parts, size_t count)
{
    struct profiled_part *latest[STREAMS_TOLD_APART + 1];
    uint32_t tracks[STREAMS_TOLD_APART], kept = 0, lanes = 0;

    for (size_t i = 0; i < count; i++)
        if (parts[i].end_ns != INT64_MAX)
            parts[kept++] = parts[i];
    if (kept)
        qsort(parts, kept, sizeof *parts, compare_parts);
    for (uint32_t i = 0; i < kept; i++) {
        uint32_t lane = 0;

        lanes = i && parts[i].facts.series == parts[i - 1].facts.series ? lanes : 0;
        while (lane < lanes && tracks[lane] != parts[i].lane)
            lane++;
        bool is_new_lane = lane == lanes;

        if (is_new_lane && lanes < STREAMS_TOLD_APART)
            tracks[lanes++] = parts[i].lane;
        parts[i].lane = lane;
        parts[i].place = i;
        join_queue(&parts[i], is_new_lane ? NULL : latest[lane]);
        latest[lane] = &parts[i];
    }
    return kept;
}
