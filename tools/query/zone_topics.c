/* Topics about what has a start and an end: zones, on the CPU or a GPU, and frames. */
#include "base/hash.h"
#include "query/summed_sites.h"
#include "query/topics.h"
#include "trace/model/meaning_words.h"

#include <string.h>

#define NO_ZONES                                                                                   \
    "the trace has no spans or MPI calls; 'rankweave run' records MPI calls, and a program marks " \
    "spans with rankweave.h or the Python package"
#define NO_GPU_ZONES                                                                       \
    "the trace has no work on GPUs; 'rankweave run --gpu' records NCCL's operations, and " \
    "PyTorch's profiler records kernels"
#define NO_FRAMES                                                                                  \
    "the trace has no frames or steps; a program marks them with rankweave_frame() or with spans " \
    "named step"

#define ZONE_COLUMNS "name category count total_ns self_ns " STATISTICS_COLUMNS
#define OCCURRENCE_COLUMNS \
    "name category start_ns duration_ns self_ns depth parent unfinished text args"

struct zone_row {
    struct group_row row;
    int64_t count, self_ns;
};

/* The durations are those of the kept events. The rest is what sums over the whole run add. */
struct summed_zone_row {
    struct zone_row kept;
    int64_t total_ns, least_ns, most_ns;
    bool has_sums;
};

static void count_zone(struct answer *answer, const struct item *item)
{
    struct zone_row *zone = answer_row(answer, item, item->site->hash, NULL);

    if (!zone || !answer_check(answer, distribution_add(&zone->row.durations, item->duration_ns)))
        return;
    if (is_summed(answer, item)) {
        zone->count--;
        add_to(&((struct summed_zone_row *)zone)->total_ns, -item->duration_ns);
    } else {
        add_to(&zone->self_ns, item->self_ns);
    }
}

static bool add_sums(struct answer *answer, const struct item *item, const struct site_sums *sums)
{
    struct summed_zone_row *zone =
        item->is_selected ? answer_row(answer, item, item->site->hash, NULL) : NULL;

    if (!zone)
        return false;
    add_to(&zone->kept.count, sums->slices);
    add_to(&zone->kept.self_ns, sums->self);
    add_to(&zone->total_ns, sums->total);
    zone->least_ns = zone->has_sums ? MIN(zone->least_ns, sums->least) : sums->least;
    zone->most_ns = MAX(zone->most_ns, sums->most);
    zone->has_sums = true;
    return true;
}

static bool add_zone(struct group_row *row, const struct group_row *more)
{
    add_to(&((struct zone_row *)row)->self_ns, ((const struct zone_row *)more)->self_ns);
    return distribution_add_all(&row->durations, &more->durations);
}

enum zone_cell {
    ZONE_COUNT = 2,
    ZONE_TOTAL,
    ZONE_MEAN = 5,
    ZONE_MIN,
    ZONE_MAX,
    ZONE_KEPT_COUNT = ZONE_MEAN + STATISTICS_COUNT
};

static void put_sums(struct cell *cells, const struct summed_zone_row *zone)
{
    const struct distribution *kept = &zone->kept.row.durations;
    int64_t count = zone->kept.count, total_ns = zone->total_ns;

    add_to(&count, kept->count);
    add_to(&total_ns, kept->total_ns);
    cells[ZONE_COUNT] = INTEGER_CELL(count);
    cells[ZONE_TOTAL] = DURATION_CELL(total_ns);
    cells[ZONE_MEAN] = DURATION_CELL(total_ns / MAX(count, 1));
    cells[ZONE_MIN] =
        DURATION_CELL(kept->count ? MIN(zone->least_ns, cells[ZONE_MIN].integer) : zone->least_ns);
    cells[ZONE_MAX] =
        DURATION_CELL(kept->count ? MAX(zone->most_ns, cells[ZONE_MAX].integer) : zone->most_ns);
    cells[ZONE_KEPT_COUNT] = INTEGER_CELL(kept->count);
}

static void write_zone(struct answer *answer, const struct group_row *row)
{
    const struct summed_zone_row *zone = (const struct summed_zone_row *)row;
    bool may_have_sums = answer->topic->add_sums;
    struct cell cells[ZONE_KEPT_COUNT + 1] = {
        text_cell(row->name),
        text_cell(row->category),
        INTEGER_CELL(row->durations.count),
        DURATION_CELL(row->durations.total_ns),
        DURATION_CELL(((const struct zone_row *)row)->self_ns),
        [ZONE_KEPT_COUNT] = NULL_CELL};

    if (!answer_check(answer, distribution_describe(&row->durations, cells + ZONE_MEAN)))
        return;
    if (may_have_sums && zone->has_sums)
        put_sums(cells, zone);
    answer_write(answer, row, cells, ZONE_KEPT_COUNT + (size_t)may_have_sums);
}

static bool add_if_known(details_buffer *buffer, const char *key, int64_t value)
{
    return value < 0 || details_add_integer(buffer, key, value);
}

static bool add_tag(details_buffer *buffer, enum site_kind kind, int32_t tag)
{
    enum tag_argument argument = tag_argument_of(kind, tag);

    if (argument != SHOWN_AS_EXCLUSIVE || tag < 0)
        return add_if_known(buffer, argument == SHOWN_AS_LEVEL ? LEVEL_KEY : "tag", tag);
    return details_add(buffer,
                       &(struct detail){.key = EXCLUSIVE_KEY, .type = DETAIL_BOOL, .integer = tag});
}

/* The event model has fields for what a trace shows as the arguments of an MPI call. */
static bool add_call_arguments(details_buffer *buffer, const struct process *process,
                               enum site_kind kind, const struct event *end)
{
    const struct comm *comm = process_comm(process, end->comm);
    char id[COMM_ID_TEXT_SIZE];

    if (end->kind == EVENT_POLLS)
        return details_add_integer(buffer, "failed_calls", (int64_t)end->calls);
    if (!event_has_envelope(end))
        return true;
    if (comm)
        comm_id_text(comm->id, id);
    return (!comm || details_add_string(buffer, "comm", id)) &&
           add_if_known(buffer, end->flags & EVENT_IS_COLLECTIVE ? "root" : "peer", end->peer) &&
           add_tag(buffer, kind, end->tag) && add_if_known(buffer, "bytes", end->bytes);
}

static struct cell unfinished_cell(const struct item *item)
{
    return BOOL_CELL(item->event->flags & EVENT_UNFINISHED || item_integer(item, "unfinished", 0));
}

static void list_occurrence(struct answer *answer, const struct item *item)
{
    const struct details *details = event_details(item->event);
    details_buffer *call = answer->state;

    call->count = 0;
    if ((!details || item->event->comm || item->event->flags & EVENT_IS_MPI_TIME) &&
        answer_check(
            answer,
            add_call_arguments(call, answer->walk.rank->process, item->site->kind, item->event) &&
                (!details || details_add_packed(call, details->bytes, details->size))))
        details = details_in(call);
    answer_list(answer, item->thread,
                CELLS(text_cell(item->site->name), text_cell(item->site->category),
                      MOMENT_CELL(item->start_ns), DURATION_CELL(item->duration_ns),
                      DURATION_CELL(item->self_ns), INTEGER_CELL(item->depth),
                      text_cell(item->parent ? item->parent->name : NULL), unfinished_cell(item),
                      text_cell(item_text(item, "text")), answer_arguments(answer, details)));
}

static void end_occurrences(struct answer *answer)
{
    ARRAY_FREE(*(details_buffer *)answer->state);
}

static void count_location(struct answer *answer, const struct item *item)
{
    const struct site *source = item->site->source;
    struct zone_row *zone =
        answer_row(answer, item, item->site->source_hash, source ? source->file : NULL);

    if (zone) {
        zone->count++;
        add_to(&zone->row.durations.total_ns, item->duration_ns);
    }
}

static void write_location(struct answer *answer, const struct group_row *row)
{
    const struct site *source = row->source ? row->source : &(const struct site){0};

    answer_write(answer, row,
                 CELLS(text_cell(row->name), text_cell(row->category),
                       INTEGER_CELL(((const struct zone_row *)row)->count),
                       DURATION_CELL(row->durations.total_ns), text_cell(source->function),
                       cell_if(source->line, INTEGER_CELL(source->line)), text_cell(source->file)));
}

static void count_frame(struct answer *answer, const struct item *item)
{
    const char *series = item->site->series;
    struct group_row *row = answer_row(answer, item, hash_add_text(0, series), NULL);

    if (row && answer_check(answer, distribution_add(&row->durations, item->duration_ns)))
        row->name = series;
}

static void write_frames(struct answer *answer, const struct group_row *row)
{
    struct cell cells[3 + STATISTICS_COUNT] = {text_cell(row->name),
                                               INTEGER_CELL(row->durations.count),
                                               DURATION_CELL(row->durations.total_ns)};

    if (answer_check(answer, distribution_describe(&row->durations, cells + 3)))
        answer_write(answer, row, cells, COUNT_OF(cells));
}

static void list_frame(struct answer *answer, const struct item *item)
{
    answer_list(answer, item->thread,
                CELLS(text_cell(item->site->series), INTEGER_CELL(item->frame_index),
                      MOMENT_CELL(item->start_ns), MOMENT_CELL(item->start_ns + item->duration_ns),
                      DURATION_CELL(item->duration_ns)));
}

const struct topic zone_topics[] = {
    {"zones", "statistics of spans and MPI calls, by name", ZONE_COLUMNS " kept_count", "-total_ns",
     ROLE_ZONE, .add_sums = add_sums, .unsummed_columns = "the deviation and the percentiles",
     .visit = count_zone, .row_size = sizeof(struct summed_zone_row), .write_row = write_zone,
     .add_row = add_zone, .when_absent = NO_ZONES},
    {"occurrences", "each zone, with its start, duration, text and arguments", OCCURRENCE_COLUMNS,
     NULL, ROLE_ZONE, .visit = list_occurrence, .state_size = sizeof(details_buffer),
     .end_rank = end_occurrences, .when_absent = NO_ZONES},
    {"locations", "the function, file and line of each zone",
     "name category count total_ns function line file", NULL, ROLE_ZONE | ROLE_GPU_ZONE,
     .visit = count_location, .row_size = sizeof(struct zone_row), .write_row = write_location,
     .when_absent = NO_ZONES},
    {"gpu-zones", "statistics of kernels, copies and annotations on GPUs", ZONE_COLUMNS,
     "-total_ns", ROLE_GPU_ZONE, .visit = count_zone, .row_size = sizeof(struct zone_row),
     .write_row = write_zone, .add_row = add_zone, .when_absent = NO_GPU_ZONES},
    {"gpu-occurrences", "each of those", OCCURRENCE_COLUMNS, NULL, ROLE_GPU_ZONE,
     .visit = list_occurrence, .state_size = sizeof(details_buffer), .end_rank = end_occurrences,
     .when_absent = NO_GPU_ZONES},
    {"frames", "statistics of each series of frames or steps",
     "name count total_ns " STATISTICS_COLUMNS, NULL, ROLE_FRAME, .visit = count_frame,
     .row_size = sizeof(struct group_row), .write_row = write_frames, .when_absent = NO_FRAMES},
    {"frame-times", "each frame, with its boundaries", "name index start_ns end_ns duration_ns",
     NULL, ROLE_FRAME, .visit = list_frame, .when_absent = NO_FRAMES},
    {0}};
