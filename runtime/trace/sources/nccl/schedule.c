#include "trace/sources/nccl/schedule.h"

#include "base/hash.h"
#include "trace/import/sorter.h"

#include <string.h>

enum {
    SHORTEST_NS = 8, /* leaves room for the events within a slice */
    BUFFERED_EDGES = 1024
};

struct place {
    uint32_t track;
    bool is_taken;
};

typedef ARRAY(struct place) place_list;

struct scheduling {
    struct nccl_schedule *schedule;
    struct sorter sorter;
    struct tape_writer writer;
    struct map shape_numbers; /* from 1 */
    struct map open_places;   /* by operation */
    place_list *places;       /* by communicator */
    uint64_t operations;
};

static uint64_t shape_number(struct scheduling *scheduling, const struct nccl_operation *operation)
{
    const struct nccl_enqueue_record *given = &operation->given;
    struct nccl_shape shape = {operation->comm, given->function, given->datatype, given->algorithm,
                               given->protocol, given->role,     given->channels};
    uint64_t words[2] = {0};

    memcpy(words, &shape, sizeof shape);
    uint64_t *number =
        map_insert(&scheduling->shape_numbers, hash_add(hash_add(0, words[0]), words[1]));
    if (number && !*number && ARRAY_PUSH(scheduling->schedule->shapes, shape))
        *number = scheduling->schedule->shapes.count;
    return number ? *number : 0;
}

/* The sorter knows only the importer's records, so an edge travels as one. Of those with one time
 * it puts the highest `end_ns` first, which here are the ends. */
static bool add_edges(void *context, const struct nccl_operation *operation)
{
    struct scheduling *scheduling = context;
    const struct nccl_enqueue_record *given = &operation->given;
    uint64_t shape = shape_number(scheduling, operation);
    bool is_open = operation->fate == NCCL_RUNNING || operation->fate == NCCL_QUEUED;
    int64_t duration_ns = MAX(operation->end_ns - operation->start_ns, SHORTEST_NS);
    struct record start = {.time_ns = operation->start_ns,
                           .id = (uint64_t)given->ordinal << 32 | given->sequence,
                           .ticket = given->count,
                           .track = (uint32_t)given->peer,
                           .site = (uint32_t)shape - 1,
                           .order = scheduling->operations++ % (UINT64_C(1) << 48),
                           .tag = (uint8_t)operation->fate};
    struct record end = start;

    end.time_ns = is_open ? NCCL_STILL_OPEN : operation->start_ns + duration_ns;
    end.end_ns = duration_ns;
    return shape && sorter_add(&scheduling->sorter, &start) &&
           sorter_add(&scheduling->sorter, &end);
}

/* NULL when memory runs out. */
static struct place *take_place(struct scheduling *scheduling, uint32_t comm, uint64_t operation)
{
    struct nccl_schedule *schedule = scheduling->schedule;
    place_list *places = &scheduling->places[comm];
    uint64_t *noted = map_insert(&scheduling->open_places, operation);
    uint32_t number = 0;

    while (number < places->count && places->items[number].is_taken)
        number++;
    if (!noted ||
        (number == places->count &&
         (!ARRAY_PUSH(*places, (struct place){.track = (uint32_t)schedule->tracks.count}) ||
          !ARRAY_PUSH(schedule->tracks, (struct nccl_track){comm, number}))))
        return NULL;
    *noted = number;
    return &places->items[number];
}

static struct place *leave_place(struct scheduling *scheduling, uint32_t comm, uint64_t operation)
{
    uint64_t number = *map_find(&scheduling->open_places, operation);

    map_remove(&scheduling->open_places, operation);
    return &scheduling->places[comm].items[number];
}

static bool write_edge(void *context, const struct record *record)
{
    struct scheduling *scheduling = context;
    uint32_t comm = scheduling->schedule->shapes.items[record->site].comm;
    bool is_end = record->end_ns != 0;
    struct place *place = (is_end ? leave_place : take_place)(scheduling, comm, record->order);
    struct nccl_edge *edge = place ? tape_append(&scheduling->writer, sizeof *edge) : NULL;

    if (!edge)
        return false;
    place->is_taken = !is_end;
    *edge = (struct nccl_edge){.time_ns = record->time_ns,
                               .duration_ns = record->end_ns,
                               .count = record->ticket,
                               .shape = record->site,
                               .track = place->track,
                               .ordinal = (uint32_t)(record->id >> 32),
                               .sequence = (uint32_t)record->id,
                               .peer = (int32_t)record->track,
                               .fate = record->tag,
                               .is_end = is_end};
    return true;
}

bool nccl_schedule_make(struct nccl_schedule *schedule, struct spool_file *file,
                        const struct nccl_progress *progress)
{
    size_t comm_count = file->nccl.comms.count;
    struct scheduling scheduling = {schedule, .sorter.space = schedule->space,
                                    .places = calloc(comm_count + 1, sizeof(place_list))};
    bool made = scheduling.places && nccl_join_records(file, progress, add_edges, &scheduling);

    if (made && scheduling.operations)
        made = tape_writer_start(&scheduling.writer, schedule->space,
                                 2 * scheduling.operations * sizeof(struct nccl_edge),
                                 BUFFERED_EDGES * sizeof(struct nccl_edge)) &&
               sorter_drain(&scheduling.sorter, write_edge, &scheduling) &&
               tape_flush(&scheduling.writer);
    schedule->edges = scheduling.writer.tape;
    for (size_t i = 0; scheduling.places && i < comm_count; i++)
        ARRAY_FREE(scheduling.places[i]);
    free(scheduling.places);
    map_free(&scheduling.shape_numbers);
    map_free(&scheduling.open_places);
    tape_writer_free(&scheduling.writer);
    sorter_free(&scheduling.sorter);
    return made;
}

void nccl_schedule_free(struct nccl_schedule *schedule)
{
    ARRAY_FREE(schedule->shapes);
    ARRAY_FREE(schedule->tracks);
}
