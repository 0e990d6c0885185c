/* Topics about collectives: MPI's, NCCL's and PyTorch's alike. */
#include "query/topics.h"

#include "base/hash.h"
#include "query/torch_collectives.h"

#include <math.h>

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

static void count_call(struct answer *answer, const struct item *item, const struct comm *comm)
{
    struct collective_row *row =
        answer_row(answer, item, hash_add(item->site->hash, comm->id), NULL);
    char id[COMM_ID_TEXT_SIZE];

    if (!row)
        return;
    if (!row->count) {
        comm_id_text(comm->id, id);
        answer_check(answer, group_row_set_part(&row->row, id));
    }
    row->comm_name = comm->name;
    add_collective(answer, row, MAX(item->event->bytes, 0), item->duration_ns,
                   item_integer(item, "bus_bytes_per_s", 0));
}

static void take_item(struct answer *answer, const struct item *item)
{
    const struct event *end = item->event;
    const struct comm *comm = process_comm(answer->walk.rank->process, end->comm);

    if (!comm)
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

    if (own->bytes > 0 && times->total_ns > 0)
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
     .row_size = sizeof(struct collective_row), .write_row = write_collective},
    {0}};
