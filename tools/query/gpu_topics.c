/* Topics about what launched the work of GPUs, and why they were idle. */
#include "query/gpu_gaps.h"
#include "query/topics.h"

#define NO_WORK "no kernels are selected; PyTorch's profiler records them, with their launches"
#define LANE_COLUMNS                \
    "kernels busy_ns " IDLE_COLUMNS \
    " p50_launch_delay_ns max_launch_delay_ns mean_queue_depth max_queue_depth"

struct operator_row {
    struct group_row row;
    const char *types;
    int64_t work_count;
};

static void count_operator(struct answer *answer, const struct operator_call *call)
{
    struct operator_row *row = answer_row(answer, call->item, call->subject, call->shapes);

    if (!row || !answer_check(answer, distribution_add(&row->row.durations, call->gpu_ns)))
        return;
    row->row.name = call->name;
    row->row.category = call->category;
    row->types = call->types;
    row->work_count += call->work_count;
}

static void count_operators(struct answer *answer)
{
    launches_visit_operators(answer, count_operator);
}

static void write_operator(struct answer *answer, const struct group_row *row)
{
    const struct operator_row *own = (const struct operator_row *)row;
    struct cell cells[7 + STATISTICS_COUNT] = {text_cell(row->name),
                                               text_cell(row->category),
                                               INTEGER_CELL(row->durations.count),
                                               INTEGER_CELL(own->work_count),
                                               DURATION_CELL(row->durations.total_ns),
                                               [5 + STATISTICS_COUNT] = text_cell(row->part),
                                               text_cell(own->types)};

    if (answer_check(answer, distribution_describe(&row->durations, cells + 5)))
        answer_write(answer, row, cells, COUNT_OF(cells));
}

typedef void gap_visitor(struct answer *answer, const struct item *item,
                         const struct gpu_work *work, const struct gpu_gap *gap);

/* `item` is the work's, on the first track of its stream. */
static void visit_gaps(struct answer *answer, enum lane_kind kind, gap_visitor *visit)
{
    struct launches *launches = answer->state;
    struct gpu_gap *gaps = launches_link(answer) ? gpu_gaps_find(launches, kind) : NULL;

    for (size_t i = 0; answer_check(answer, gaps) && i < launches->works.count; i++) {
        const struct gpu_work *work = &launches->works.items[i];
        struct item item = work->item;

        item.thread = launches->streams.items[work->stream].thread;
        if (item.is_selected)
            visit(answer, &item, work, &gaps[i]);
    }
    free(gaps);
    launches_free(launches);
}

/* Fills in IDLE_COLUMNS, and returns their end. */
static struct cell *put_idle_cells(struct cell *cells, const int64_t idle_ns[IDLE_REASON_COUNT],
                                   bool knows_launches)
{
    cells[0] = DURATION_CELL(0);
    for (enum idle_reason reason = 0; reason < IDLE_REASON_COUNT; reason++) {
        add_to(&cells[0].integer, idle_ns[reason]);
        cells[1 + reason] = cell_if(knows_launches, DURATION_CELL(idle_ns[reason]));
    }
    return cells + 1 + IDLE_REASON_COUNT;
}

static void list_launch(struct answer *answer, const struct item *item, const struct gpu_work *work,
                        const struct gpu_gap *gap)
{
    const struct host_call *launch = work->launch, *origin = work->origin;
    struct cell cells[COLUMN_LIMIT], *cell = cells;

    *cell++ = text_cell(item->site->name);
    *cell++ = MOMENT_CELL(item->start_ns);
    *cell++ = DURATION_CELL(item->duration_ns);
    *cell++ = launch ? MOMENT_CELL(launch->item.start_ns) : NULL_CELL;
    *cell++ = cell_if(launch, DURATION_CELL(gap->launch_delay_ns));
    *cell++ = known_cell(gap->queue_depth);
    cell = put_idle_cells(cell, gap->idle_ns, launch);
    *cell++ = text_cell(origin ? origin->item.site->name : NULL);
    *cell++ = text_cell(origin ? origin->shapes : NULL);
    answer_list(answer, item->thread, cells, (size_t)(cell - cells));
}

static void list_launches(struct answer *answer)
{
    visit_gaps(answer, LANE_IS_STREAM, list_launch);
}

/* Its durations are the delays of launches. */
struct lane_row {
    struct group_row row;
    int64_t device, stream, work_count, busy_ns, idle_ns[IDLE_REASON_COUNT];
    int64_t summed_depth, max_depth;
};

static void count_gap(struct answer *answer, const struct item *item, const struct gpu_work *work,
                      const struct gpu_gap *gap)
{
    const struct gpu_stream *stream =
        &((struct launches *)answer->state)->streams.items[work->stream];
    bool is_stream = answer->topic->grouping & BY_THREAD;
    char order[NUMBER_ROOM];

    snprintf(order, sizeof order, "%lld", (long long)stream->device_number);
    struct lane_row *lane =
        answer_row(answer, item, is_stream ? work->stream : stream->device, order);

    if (!lane)
        return;
    lane->row.name = lane->row.category = "";
    lane->device = stream->device_number;
    lane->stream = stream->number;
    lane->work_count++;
    add_to(&lane->busy_ns, gap->busy_ns);
    for (enum idle_reason reason = 0; reason < IDLE_REASON_COUNT; reason++)
        add_to(&lane->idle_ns[reason], gap->idle_ns[reason]);
    if (work->launch) {
        answer_check(answer, distribution_add(&lane->row.durations, gap->launch_delay_ns));
        add_to(&lane->summed_depth, gap->queue_depth);
        lane->max_depth = MAX(lane->max_depth, gap->queue_depth);
    }
}

static void count_gaps_of_devices(struct answer *answer)
{
    visit_gaps(answer, LANE_IS_DEVICE, count_gap);
}

static void count_gaps_of_streams(struct answer *answer)
{
    visit_gaps(answer, LANE_IS_STREAM, count_gap);
}

static void write_lane(struct answer *answer, const struct group_row *row)
{
    const struct lane_row *lane = (const struct lane_row *)row;
    int64_t launched = row->durations.count;
    struct cell cells[COLUMN_LIMIT], *cell = cells, delays[STATISTICS_COUNT] = {0};

    if (launched && !answer_check(answer, distribution_describe(&row->durations, delays)))
        return;
    *cell++ = known_cell(lane->device);
    if (answer->topic->grouping & BY_THREAD)
        *cell++ = known_cell(lane->stream);
    *cell++ = INTEGER_CELL(lane->work_count);
    *cell++ = DURATION_CELL(lane->busy_ns);
    cell = put_idle_cells(cell, lane->idle_ns, launched);
    *cell++ = delays[STATISTIC_P50];
    *cell++ = delays[STATISTIC_MAX];
    *cell++ = launched ? real_cell((double)lane->summed_depth / (double)launched) : NULL_CELL;
    *cell++ = cell_if(launched, INTEGER_CELL(lane->max_depth));
    answer_write(answer, row, cells, (size_t)(cell - cells));
}

#define OF_LAUNCHES GATHERS_LAUNCHES, .visit = launches_take, .when_absent = NO_WORK

const struct topic gpu_topics[] = {
    {"operators", "GPU time by the operator that launched it, and its input shapes",
     "name category count kernels total_ns " STATISTICS_COLUMNS " shapes types", "-total_ns",
     OF_LAUNCHES, .has_shapes = true, .end_rank = count_operators,
     .row_size = sizeof(struct operator_row), .write_row = write_operator},
    {"gpu-idle", "why each GPU was idle, and how far its CPU was ahead", "device " LANE_COLUMNS,
     NULL, OF_LAUNCHES, .end_rank = count_gaps_of_devices, .row_size = sizeof(struct lane_row),
     .grouping = BY_RANK, .write_row = write_lane},
    {"stream-idle", "the same for each stream", "device stream " LANE_COLUMNS, NULL, OF_LAUNCHES,
     .end_rank = count_gaps_of_streams, .row_size = sizeof(struct lane_row),
     .grouping = BY_RANK | BY_THREAD, .write_row = write_lane},
    {"launches", "each kernel or copy, with its operator, its delay and the gap before it",
     "name start_ns duration_ns launch_ns launch_delay_ns queue_depth " IDLE_COLUMNS
     " operator shapes",
     NULL, OF_LAUNCHES, .has_shapes = true, .end_rank = list_launches},
    {0}};
