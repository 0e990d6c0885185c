#include "query/gpu_gaps.h"

enum {
    /* What a GPU may need to start work that is ready. */
    START_LATENCY_NS = 30000
};

/* The work of a lane that ends last, of what has started so far. */
struct lane {
    const struct gpu_work *last;
    const struct gpu_work *last_elsewhere; /* on another stream than that */
    int64_t queued;
};

static int64_t end_of(const struct item *item)
{
    return item->start_ns + item->duration_ns;
}

static size_t lane_of(const struct launches *launches, const struct gpu_work *work,
                      enum lane_kind kind)
{
    return kind == LANE_IS_STREAM
               ? work->stream
               : launches->streams.count + launches->streams.items[work->stream].device;
}

static void extend_lane(struct lane *lane, const struct gpu_work *work)
{
    if (!lane->last || end_of(&work->item) >= end_of(&lane->last->item)) {
        if (lane->last && lane->last->stream != work->stream)
            lane->last_elsewhere = lane->last;
        lane->last = work;
    } else if (lane->last->stream != work->stream &&
               (!lane->last_elsewhere ||
                end_of(&work->item) > end_of(&lane->last_elsewhere->item))) {
        lane->last_elsewhere = work;
    }
}

/* A call for a copy may block until that is done, and was then issued long before it returns. */
static int64_t issue_time(const struct gpu_work *work)
{
    const struct item *launch = &work->launch->item;
    bool blocks = work->item.site->kind == KIND_GPU_COPY && end_of(launch) > work->item.start_ns;

    return MIN(blocks ? launch->start_ns : end_of(launch), work->item.start_ns);
}

static bool follows_another_stream(const struct lane *device, const struct gpu_work *work)
{
    const struct gpu_work *other = device->last && device->last->stream != work->stream
                                       ? device->last
                                       : device->last_elsewhere;

    return other && end_of(&other->item) >= work->item.start_ns - START_LATENCY_NS;
}

static void explain_gap(struct gpu_gap *gap, const struct gpu_work *work,
                        const struct gpu_work *before, const struct lane *device)
{
    int64_t idle_ns = MAX(work->item.start_ns - end_of(&before->item), 0);

    if (!work->launch) {
        gap->idle_ns[IDLE_OTHERWISE] = idle_ns;
        return;
    }
    int64_t unissued_ns = MAX(issue_time(work) - end_of(&before->item), 0);
    int64_t queued_ns = idle_ns - unissued_ns;
    enum idle_reason reason =
        queued_ns > START_LATENCY_NS
            ? (follows_another_stream(device, work) ? IDLE_FOR_STREAM : IDLE_OTHERWISE)
        : unissued_ns                    ? IDLE_FOR_CPU
        : before->stream != work->stream ? IDLE_FOR_STREAM
                                         : IDLE_BETWEEN_KERNELS;

    gap->idle_ns[IDLE_FOR_CPU] = unissued_ns;
    gap->idle_ns[reason] += queued_ns;
}

static void find_idle_times(const struct launches *launches, enum lane_kind kind,
                            struct lane *lanes, struct gpu_gap *gaps)
{
    for (size_t i = 0; i < launches->works.count; i++) {
        const struct gpu_work *work = &launches->works.items[i];
        const struct gpu_work *before = lanes[lane_of(launches, work, kind)].last;
        struct lane *device = &lanes[lane_of(launches, work, LANE_IS_DEVICE)];

        gaps[i].busy_ns = work->item.duration_ns;
        gaps[i].queue_depth = UNKNOWN;
        gaps[i].launch_delay_ns =
            work->launch ? MAX(work->item.start_ns - end_of(&work->launch->item), 0) : UNKNOWN;
        if (before) {
            gaps[i].busy_ns =
                MAX(end_of(&work->item) - MAX(work->item.start_ns, end_of(&before->item)), 0);
            explain_gap(&gaps[i], work, before, device);
        }
        extend_lane(&lanes[work->stream], work);
        extend_lane(device, work);
    }
}

struct enqueuing {
    int64_t time_ns;
    size_t work;
};

static int compare_enqueuings(const void *left, const void *right)
{
    const struct enqueuing *a = left, *b = right;

    return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->work, b->work);
}

static void find_queue_depths(const struct launches *launches, enum lane_kind kind,
                              struct lane *lanes, struct enqueuing *order, struct gpu_gap *gaps)
{
    const struct gpu_work *works = launches->works.items;
    size_t count = 0, started = 0;

    for (size_t i = 0; i < launches->works.count; i++)
        if (works[i].launch)
            order[count++] =
                (struct enqueuing){MIN(works[i].launch->item.start_ns, works[i].item.start_ns), i};
    qsort(order, count, sizeof *order, compare_enqueuings);
    for (size_t i = 0; i < count; i++) {
        for (; works[started].item.start_ns < order[i].time_ns; started++)
            lanes[lane_of(launches, &works[started], kind)].queued -= works[started].launch != NULL;
        gaps[order[i].work].queue_depth =
            ++lanes[lane_of(launches, &works[order[i].work], kind)].queued;
    }
}

struct gpu_gap *gpu_gaps_find(const struct launches *launches, enum lane_kind kind)
{
    struct gpu_gap *gaps = calloc(launches->works.count + 1, sizeof *gaps);
    struct enqueuing *order = calloc(launches->works.count + 1, sizeof *order);
    struct lane *lanes = calloc(2 * launches->streams.count + 1, sizeof *lanes);

    if (gaps && order && lanes) {
        find_idle_times(launches, kind, lanes, gaps);
        find_queue_depths(launches, kind, lanes, order, gaps);
    } else {
        free(gaps);
        gaps = NULL;
    }
    free(order);
    free(lanes);
    return gaps;
}
