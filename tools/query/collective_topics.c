/* Topics about collectives: MPI's, NCCL's and PyTorch's alike. */
#include "query/topics.h"

#include "base/hash.h"
#include "query/torch_collectives.h"
#include "trace/model/names.h"

#include <math.h>
#include <string.h>

#define NO_COLLECTIVES                                                                       \
    "the trace has no collectives; 'rankweave run' records those of MPI and PyTorch unless " \
    "--include or --exclude hides them, and with --gpu those of NCCL"

struct collective_row {
    struct group_row row; /* its part is the communicator's id */
    const char *comm_name;
    int64_t count, bytes, best_bus_bytes_per_s;
};

static void add_collective(struct answer *answer, struct collective_row *row, int64_t bytes,
                           int64_t duration_ns, int64_t bus_bytes_per_s)
{
    row->count++;
    if (bytes >= 0)
        add_to(&row->bytes, bytes);
    else
        row->bytes = UNKNOWN;
    if (duration_ns >= 0)
        answer_check(answer, distribution_add(&row->row.durations, duration_ns));
    row->best_bus_bytes_per_s = MAX(row->best_bus_bytes_per_s, bus_bytes_per_s);
}

/* PyTorch's call only starts a collective, and another slice of the same name has its time. */
static struct collective_row *row_of(struct answer *answer, const struct item *item, const char *id,
                                     bool is_of_torch)
{
    uint64_t name = is_of_torch ? hash_add_text(0, item->site->name) : item->site->hash;
    struct collective_row *row = answer_row(answer, item, hash_add_text(name, id), NULL);

    if (row && !row->row.part)
        answer_check(answer, group_row_set_part(&row->row, id));
    return row;
}

static void count_call(struct answer *answer, const struct item *item, const struct comm *comm)
{
    bool is_of_torch = comm->kind == COMM_OF_TORCH;
    char id[COMM_ID_TEXT_SIZE];

    comm_id_text(comm->id, id);
    struct collective_row *row = row_of(answer, item, id, is_of_torch);

    if (!row)
        return;
    row->comm_name = comm->name;
    add_collective(answer, row, MAX(item->event->bytes, 0),
                   is_of_torch ? UNKNOWN : item->duration_ns,
                   item_integer(item, "bus_bytes_per_s", 0));
}

static void time_torch_call(struct answer *answer, const struct item *item)
{
    struct detail comm;

    if (!details_find(event_details(item->event), "comm", &comm) || comm.type != DETAIL_STRING)
        return;
    struct collective_row *row = row_of(answer, item, comm.text, true);

    if (!row)
        return;
    row->row.category = "torch";
    answer_check(answer, distribution_add(&row->row.durations, item->duration_ns));
}

static void take_item(struct answer *answer, const struct item *item)
{
    const struct event *end = item->event;
    const struct comm *comm = process_comm(answer->walk.rank->process, end->comm);

    if (item->is_selected && end->kind == EVENT_END &&
        strcmp(item->site->category, TORCH_OPERATION_CATEGORY) == 0)
        time_torch_call(answer, item);
    else if (!comm)
        launches_take(answer, item);
    else if (item->is_selected && end->kind == EVENT_END && event_is_numbered_collective(end) &&
             !(end->flags & EVENT_ESTIMATED))
        count_call(answer, item, comm);
}

/* Those without a size or a time get a row of their own, so that no sum is partial. */
static void count_torch_collective(struct answer *answer, const struct torch_collective *collective)
{
    const struct torch_message *message = &collective->message;
    uint64_t subject = hash_add(message->bytes < 0, collective->duration_ns < 0 ? 2 : 0);

    subject = hash_add_text(
        hash_add_text(hash_add_text(subject, message->name), collective->backend), message->group);
    struct collective_row *row = answer_row(answer, collective->item, subject, message->group);

    if (!row)
        return;
    row->row.name = message->name;
    row->row.category = collective->backend;
    row->comm_name = message->group_description;
    add_collective(answer, row, message->bytes, collective->duration_ns,
                   collective->bus_bytes_per_s);
}

static void count_torch_collectives(struct answer *answer)
{
    torch_collectives_visit(answer, count_torch_collective);
}

static void write_collective(struct answer *answer, const struct group_row *row)
{
    const struct collective_row *own = (const struct collective_row *)row;
    const struct distribution *times = &row->durations;
    struct cell cells[9 + STATISTICS_COUNT] = {
        text_cell(row->name),
        text_cell(row->category),
        text_cell(row->part),
        text_cell(own->comm_name),
        INTEGER_CELL(own->count),
        known_cell(own->bytes),
        cell_if(own->best_bus_bytes_per_s, INTEGER_CELL(own->best_bus_bytes_per_s)),
        cell_if(times->count, DURATION_CELL(times->total_ns))};

    if (own->bytes > 0 && times->total_ns > 0 && (int64_t)times->count == own->count)
        cells[8 + STATISTICS_COUNT] =
            INTEGER_CELL(llround(fmin((double)own->bytes * 1e9 / (double)times->total_ns, 1e18)));
    if (!times->count || answer_check(answer, distribution_describe(times, cells + 8)))
        answer_write(answer, row, cells, COUNT_OF(cells));
}

const struct topic collective_topics[] = {
    {"collectives", "bytes, times and bandwidth of collectives, by name and communicator",
     "name category comm comm_name count bytes best_bus_bytes_per_s total_ns " STATISTICS_COLUMNS
     " bytes_per_s",
     "-total_ns", GATHERS_LAUNCHES, .visit = take_item, .end_rank = count_torch_collectives,
     .row_size = sizeof(struct collective_row), .write_row = write_collective,
     .when_absent = NO_COLLECTIVES},
    {0}};
