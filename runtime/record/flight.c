#include "record/flight.h"

#include "base/files.h"
#include "base/own_stack.h"
#include "record/allowance.h"
#include "spool/reader/checkpoint.h"

#include <errno.h>
#include <fcntl.h>

enum {
    SLOT_CAPACITY = sizeof(struct chunk_header) + RING_WORDS * sizeof(uint32_t),
    LEAST_SLOTS = 2,
    /* A checkpoint reads the slots that it frees, and the thread that drains waits for it. */
    MOST_FREED_AT_ONCE = 32
};

struct slot {
    uint64_t offset;
    uint64_t last_ticks;
    size_t newer;
};

struct checkpoint_place {
    uint64_t offset;
    size_t capacity;
};

static ARRAY(struct slot) slots;
static size_t oldest, newest;
static bool has_all_slots; /* that the allowance has room for */
static uint64_t checkpoint_ticks;
static struct checkpoint_place places[2];
static unsigned checkpoints_written;
static uint64_t checkpoint_bytes, checkpoint_room; /* of the last one; of all their blocks */

/* A checkpoint also reads all definitions and rewrites all channels, however little it frees. With
 * many of those it frees as much again, which keeps the cost per event constant. */
static size_t slots_worth_a_checkpoint(const struct spool_writer *writer)
{
    uint64_t slot_size = block_span(SLOT_CAPACITY);

    return (writer->size - slots.count * slot_size - checkpoint_room + checkpoint_bytes) /
           slot_size;
}

static bool write_checkpoint(struct spool_writer *writer, uint64_t ticks,
                             const number_list *numbers)
{
    struct checkpoint_place *place = &places[checkpoints_written % 2];
    size_t size = numbers->count * sizeof(uint64_t),
           needed = sizeof(struct checkpoint_block) + size;

    if (needed > BLOCK_PAYLOAD_LIMIT) {
        errno = EFBIG;
        return false;
    }
    if (needed > place->capacity) {
        if (!allowance_covers(writer->size + block_span(2 * needed) + SLOT_CAPACITY / 4))
            return false;
        *place = (struct checkpoint_place){writer->size, MIN(2 * needed, BLOCK_PAYLOAD_LIMIT)};
        checkpoint_room += block_span(place->capacity);
    }
    checkpoint_bytes = size;
    checkpoints_written++;
    return spool_writer_put(writer, place->offset, place->capacity, BLOCK_CHECKPOINT,
                            &(struct checkpoint_block){ticks, numbers->count}, numbers->items,
                            size);
}

struct freeing {
    struct spool_writer *writer;
    bool succeeded;
};

static void free_oldest_slots(void *context)
{
    struct freeing *freeing = context;
    struct spool_writer *writer = freeing->writer;
    size_t count = MAX(MIN(slots.count / 8, MOST_FREED_AT_ONCE), 1);
    uint64_t ticks = 0;
    number_list numbers = {0};

    count = MIN(MAX(count, slots_worth_a_checkpoint(writer)), slots.count / 2);
    for (size_t at = oldest; count--; at = slots.items[at].newer)
        ticks = MAX(ticks, slots.items[at].last_ticks);
    freeing->succeeded = spool_writer_is_intact(writer) &&
                         checkpoint_make(writer->file.fd, ticks, &numbers) &&
                         write_checkpoint(writer, ticks, &numbers);
    if (freeing->succeeded)
        checkpoint_ticks = ticks;
    ARRAY_FREE(numbers);
}

/* Definitions and checkpoints keep coming, so a fifth of the allowance is left for them. */
static bool may_add_slot(const struct spool_writer *writer)
{
    uint64_t size = writer->size + block_span(SLOT_CAPACITY);

    has_all_slots = has_all_slots || !allowance_covers(size + size / 4);
    return !has_all_slots;
}

/* While someone reads the spool it grows instead, by half at most. */
static bool make_oldest_free(struct spool_writer *writer, size_t wanted_slots, bool may_lock)
{
    if (slots.items[oldest].last_ticks <= checkpoint_ticks)
        return true;
    bool locked = may_lock && file_lock_byte(writer->file.fd, LOCK_READING, F_WRLCK);
    if (may_lock && !locked && errno == EAGAIN && slots.count < wanted_slots + wanted_slots / 2 &&
        may_add_slot(writer))
        return true;
    struct freeing freeing = {writer, false};
    call_on_own_stack(free_oldest_slots, &freeing);
    int cause = errno;
    if (locked)
        IGNORE(file_lock_byte(writer->file.fd, LOCK_READING, F_UNLCK));
    errno = cause;
    return freeing.succeeded;
}

bool flight_put_events(struct spool_writer *writer, const struct ring *ring, uint64_t keep_bytes,
                       bool may_lock)
{
    size_t wanted_slots = MAX(keep_bytes / block_span(SLOT_CAPACITY), LEAST_SLOTS), at = oldest;

    wanted_slots = MAX(wanted_slots, 2 * slots_worth_a_checkpoint(writer));
    bool is_full = slots.count >= wanted_slots || !may_add_slot(writer);
    if (is_full && slots.count < LEAST_SLOTS)
        return false;
    if (is_full && !make_oldest_free(writer, wanted_slots, may_lock))
        return false;
    if (is_full && slots.items[oldest].last_ticks <= checkpoint_ticks) {
        oldest = slots.items[oldest].newer;
    } else {
        at = slots.count;
        if (!ARRAY_PUSH(slots, (struct slot){.offset = writer->size}))
            return false;
    }
    /* Even a chunk that ends before the checkpoint may have a record that came too late for it. */
    struct chunk_header header = ring->chunk;
    slots.items[at].last_ticks = header.last_ticks = MAX(header.last_ticks, checkpoint_ticks + 1);
    slots.items[newest].newer = at;
    newest = at;
    return spool_writer_put(writer, slots.items[at].offset, SLOT_CAPACITY, BLOCK_EVENTS, &header,
                            ring->words, header.used * sizeof ring->words[0]);
}

void flight_reset(bool is_forked_child)
{
    /* In a child, another thread may have been growing the list. */
    if (is_forked_child)
        slots.items = NULL;
    ARRAY_FREE(slots);
    oldest = newest = 0;
    has_all_slots = false;
    checkpoint_ticks = checkpoint_bytes = checkpoint_room = 0;
    places[0] = places[1] = (struct checkpoint_place){0};
}
