/* Topics about collectives, MPI's and NCCL's alike. */
#include "query/topics.h"

#include "base/hash.h"

struct collective_row {
    struct group_row row;
    const struct comm *comm;
    int64_t bytes, best_bus_bytes_per_s;
};

static void count_collective(struct answer *answer, const struct item *item)
{
    const struct event *end = item->event;
    const struct comm *comm = process_comm(answer->walk.rank->process, end->comm);

    if (end->kind != EVENT_END || !comm || !event_is_numbered_collective(end) ||
        end->flags & EVENT_ESTIMATED)
        return;
    struct collective_row *row =
        answer_row(answer, item, hash_add(item->site->hash, comm->id), NULL);
    if (!row || !answer_check(answer, distribution_add(&row->row.durations, item->duration_ns)))
        return;
    row->comm = comm;
    add_to(&row->bytes, MAX(end->bytes, 0));
    row->best_bus_bytes_per_s =
        MAX(row->best_bus_bytes_per_s, item_integer(item, "bus_bytes_per_s", 0));
}

static void write_collective(struct answer *answer, const struct group_row *row)
{
    const struct collective_row *own = (const struct collective_row *)row;
    char id[COMM_ID_TEXT_SIZE];

    comm_id_text(own->comm->id, id);
    struct cell cells[8 + STATISTICS_COUNT] = {
        text_cell(row->name),
        text_cell(row->category),
        text_cell(id),
        text_cell(own->comm->name),
        INTEGER_CELL(row->durations.count),
        INTEGER_CELL(own->bytes),
        cell_if(own->best_bus_bytes_per_s, INTEGER_CELL(own->best_bus_bytes_per_s)),
        DURATION_CELL(row->durations.total_ns)};

    if (answer_check(answer, distribution_describe(&row->durations, cells + 8)))
        answer_write(answer, row, cells, COUNT_OF(cells));
}

const struct topic collective_topics[] = {
    {"collectives", "statistics of MPI's and NCCL's collectives, by name and communicator",
     "name category comm comm_name count bytes best_bus_bytes_per_s total_ns " STATISTICS_COLUMNS,
     "-total_ns", ROLE_ZONE | ROLE_GPU_ZONE, .visit = count_collective,
     .row_size = sizeof(struct collective_row), .write_row = write_collective},
    {0}};
