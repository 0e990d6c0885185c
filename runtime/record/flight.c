#include "record/flight.h"

#include "base/files.h"
#include "record/allowance.h"
#include "record/chunk_queue.h"
#include "record/read_back.h"
#include "record/waypoints.h"

#include <errno.h>
#include <fcntl.h>

enum {
    /* A block with this much room is a slot, which any later chunk can use again. */
    SLOT_CAPACITY = sizeof(struct chunk_header) + RING_WORDS * sizeof(uint32_t),
    LEAST_SLOTS = 2
};

static struct spool_writer *writer;
static uint64_t wanted_slots, slot_count;
static bool may_lock;
static bool has_all_slots; /* that the allowance has room for */

void flight_start(struct spool_writer *spool, uint64_t keep_bytes, bool is_lockable)
{
    flight_reset(false);
    writer = spool;
    wanted_slots = keep_bytes ? MAX(keep_bytes / FULL_CHUNK_SPAN, LEAST_SLOTS) : UINT64_MAX;
    may_lock = is_lockable;
}

/* Definitions and waypoints keep coming, so a fifth of the allowance is left for them. */
static bool may_grow_by(size_t capacity)
{
    uint64_t size = writer->size + block_span(capacity);
    bool has_room = !has_all_slots && allowance_covers(size + size / 4);

    has_all_slots = !has_room && slot_count;
    return has_room;
}

uint64_t flight_capacity(void)
{
    uint64_t most = allowance_ceiling() / 5 * 4;
    uint64_t further = has_all_slots ? 0 : (most - MIN(writer->size, most)) / FULL_CHUNK_SPAN;

    return MIN(slot_count + further, wanted_slots) * FULL_CHUNK_SPAN;
}

bool flight_may_overwrite(void)
{
    return wanted_slots != UINT64_MAX || slot_count * FULL_CHUNK_SPAN > flight_capacity() / 4 * 3;
}

static bool write_chunk(const struct ring *ring, uint64_t offset, size_t capacity)
{
    struct chunk_header header = ring->chunk;

    /* Even a chunk that ends before a waypoint may have a record that came too late for it. */
    header.last_ticks = MAX(header.last_ticks, read_back_ticks() + 1);
    if (!chunk_queue_reserve() || !spool_writer_put(writer, offset, capacity, BLOCK_EVENTS, &header,
                                                    ring->words, header.used * sizeof *ring->words))
        return false;
    chunk_queue_add(
        (struct queued_chunk){header, offset, writer->last_check, .capacity = (uint32_t)capacity});
    return true;
}

static bool append_chunk(const struct ring *ring, size_t capacity, uint64_t reserve)
{
    bool is_written = write_chunk(
        ring, writer->size, spool_writer_pad(writer, capacity, allowance_granted() - reserve));

    slot_count += is_written && capacity >= SLOT_CAPACITY;
    return is_written;
}

/* The smaller blocks before it, which ended threads have left, are of no more use. */
static struct queued_chunk oldest_slot(uint64_t *last_ticks)
{
    const struct queued_chunk *chunk = chunk_queue_at(chunk_queue_oldest());

    for (*last_ticks = chunk->header.last_ticks; chunk->capacity < SLOT_CAPACITY;) {
        chunk = chunk_queue_at(chunk->newer);
        *last_ticks = MAX(*last_ticks, chunk->header.last_ticks);
    }
    return *chunk;
}

/* While someone reads the spool, it grows instead: by half at most, and only within its allowance.
 */
static bool gives_way_to_reader(void)
{
    return errno == EAGAIN && slot_count - slot_count / 3 < wanted_slots &&
           may_grow_by(SLOT_CAPACITY);
}

static bool overwrite_oldest(const struct ring *ring, uint64_t reserve)
{
    uint64_t ticks;
    struct queued_chunk slot = oldest_slot(&ticks);

    if (ticks > waypoints_checkpoint_ticks()) {
        bool is_locked = may_lock && spool_writer_is_intact(writer) &&
                         file_lock_byte(writer->file.fd, LOCK_READING, F_WRLCK);

        if (may_lock && !is_locked && gives_way_to_reader())
            return append_chunk(ring, SLOT_CAPACITY, reserve);
        bool is_free = (ticks <= waypoints_newest_ticks() ||
                        read_back_until(writer, flight_capacity(), ticks)) &&
                       waypoints_advance_checkpoint(writer, ticks);
        int cause = errno;
        if (is_locked)
            IGNORE(file_lock_byte(writer->file.fd, LOCK_READING, F_UNLCK));
        errno = cause;
        if (!is_free)
            return false;
    }
    while (chunk_queue_oldest() && chunk_queue_at(chunk_queue_oldest())->progress <= slot.progress)
        chunk_queue_remove_oldest();
    return write_chunk(ring, slot.offset, slot.capacity);
}

bool flight_put_events(const struct ring *ring, uint64_t reserve)
{
    size_t size = sizeof ring->chunk + ring->chunk.used * sizeof *ring->words;
    size_t capacity =
        size > SLOT_CAPACITY / 2 || wanted_slots != UINT64_MAX ? (size_t)SLOT_CAPACITY : size;

    if (slot_count < wanted_slots && may_grow_by(capacity))
        return append_chunk(ring, capacity, reserve);
    if (slot_count)
        return overwrite_oldest(ring, reserve);
    /* With no slot to use again, the fifth is better spent on events. */
    return allowance_covers(writer->size + block_span(capacity) + reserve) &&
           append_chunk(ring, capacity, reserve);
}

void flight_reset(bool is_forked_child)
{
    chunk_queue_reset(is_forked_child);
    read_back_reset(is_forked_child);
    slot_count = 0;
    has_all_slots = false;
}
