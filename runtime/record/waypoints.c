#include "record/waypoints.h"

#include "record/allowance.h"

#include <errno.h>
#include <string.h>

enum {
    PLACE_LIMIT = 48,
    BYTES_PER_STEP = 128 << 10,
    LEAST_SPARE_ROOM = 512,
    /* Of the allowance, for the blocks that close the spool. */
    LEFT_FREE = 16 << 10
};

struct place {
    uint64_t offset, capacity;
    struct checkpoint_block head; /* its ticks are 0 while the place is free */
    uint64_t check, progress;
};

static struct place places[PLACE_LIMIT];
static struct place *checkpoint, *newest;

uint64_t waypoints_newest_ticks(void)
{
    return newest ? newest->head.ticks : 0;
}

uint64_t waypoints_checkpoint_ticks(void)
{
    return checkpoint ? checkpoint->head.ticks : 0;
}

/* The roomiest. If none is free, any waypoint but the newest can be done without. */
static struct place *choose_place(void)
{
    struct place *best = NULL;

    for (struct place *place = places; place < places + PLACE_LIMIT; place++)
        if (place != checkpoint && place != newest &&
            (!best || (COMPARE(best->head.ticks != 0, place->head.ticks != 0)
                           ?: COMPARE(place->capacity, best->capacity)) > 0))
            best = place;
    return best;
}

static struct place *take_place(struct spool_writer *writer, const struct waypoint_writing *writing)
{
    size_t needed = sizeof(struct checkpoint_block) + writing->numbers->count * sizeof(uint64_t);
    size_t capacity = MIN(needed + MAX(needed / 4, LEAST_SPARE_ROOM), BLOCK_PAYLOAD_LIMIT);
    struct place *place = choose_place();
    uint64_t offset = writer->size;

    place->head.ticks = 0;
    if (needed <= place->capacity)
        return place;
    errno = EFBIG;
    if (needed > capacity || !allowance_covers(offset + block_span(capacity) + LEFT_FREE) ||
        !spool_writer_put(writer, offset, capacity, BLOCK_WAYPOINT, &place->head, NULL, 0))
        return NULL;
    *place = (struct place){offset, .capacity = capacity};
    return place;
}

/* The one that was newest goes if it is too close to the one before. */
static void thin_out(uint64_t spacing)
{
    uint64_t before = 0;

    for (const struct place *place = places; place < places + PLACE_LIMIT; place++)
        if (place->head.ticks && place->head.ticks < newest->head.ticks)
            before = MAX(before, place->progress);
    if (newest != checkpoint && newest->progress - before < spacing)
        newest->head.ticks = 0;
}

bool waypoints_write_some(struct spool_writer *writer, struct waypoint_writing *writing,
                          uint64_t spacing)
{
    const number_list *numbers = writing->numbers;
    size_t size = numbers->count * sizeof(uint64_t), at = writing->written;
    struct checkpoint_block head = {writing->ticks, numbers->count};

    if (!writing->place) {
        writing->place = take_place(writer, writing);
        return writing->place;
    }
    struct place *place = writing->place;
    if (at < size) {
        size_t step = MIN(size - at, BYTES_PER_STEP);
        bool is_written = spool_writer_put_part(
            writer, place->offset + sizeof(struct block_header) + sizeof head + at,
            (const char *)numbers->items + at, step);

        writing->written += is_written ? step : 0;
        return is_written;
    }
    place->check = block_payload_check(BLOCK_WAYPOINT, &head, numbers->items, size);
    if (!spool_writer_seal(writer, place->offset, place->capacity, BLOCK_WAYPOINT, &head,
                           place->check))
        return false;
    if (newest)
        thin_out(spacing);
    place->head = head;
    place->progress = writing->progress;
    newest = place;
    return writing->is_done = true;
}

bool waypoints_advance_checkpoint(struct spool_writer *writer, uint64_t ticks)
{
    struct place *first = newest;

    for (struct place *place = places; place < places + PLACE_LIMIT; place++)
        if (place->head.ticks >= ticks && place->head.ticks < first->head.ticks)
            first = place;
    if (!spool_writer_seal(writer, first->offset, first->capacity, BLOCK_CHECKPOINT, &first->head,
                           first->check))
        return false;
    checkpoint = first;
    for (struct place *place = places; place < places + PLACE_LIMIT; place++)
        if (place->head.ticks < checkpoint->head.ticks)
            place->head.ticks = 0;
    return true;
}

void waypoints_reset(void)
{
    memset(places, 0, sizeof places);
    checkpoint = newest = NULL;
}
