#include "record/read_back.h"

#include "base/own_stack.h"
#include "clock/clock.h"
#include "record/chunk_queue.h"
#include "record/state.h"
#include "record/waypoints.h"
#include "spool/reader/checkpointer.h"

#include <errno.h>
#include <string.h>

enum {
    PAUSE_NS = 200000,
    /* While there is no need, pauses take only this part of the time, and small spools none. */
    PART_OF_TIME = 100,
    LEAST_SPOOL = 8 << 20,
    /* From this far behind on there is need, since `status` has to read that much. */
    LONGEST_LAG = 256 << 20,
    LONGEST_LEG = 2 << 20, /* from one waypoint to the next */
    LOOK_AHEAD = 16 << 20, /* for the ends of wildcard receives */
    WAYPOINTS_KEPT = 32,
    /* A leg is at least this many times the size of a waypoint, to pay for writing it. */
    LEG_PER_WAYPOINT = 8
};

enum stage {
    STAGE_IDLE,
    STAGE_RINGS,
    STAGE_DEFINITIONS,
    STAGE_EVENTS,
    STAGE_SAVING,
    STAGE_WRITING
};

static struct {
    struct checkpointer *checkpointer;
    enum stage stage;
    /* Of the last chunk that the newest waypoint stands for. The number is stale once that chunk
     * has left the queue. */
    uint32_t done_chunk;
    uint64_t done_progress;
    /* The leg that is under way */
    uint32_t last_chunk;
    uint64_t ticks, horizon_ticks;
    const struct mapped_ring *next_ring;
    struct waypoint_writing writing;
    uint64_t waypoint_size;
    uint64_t start_ns, spent_ns;
} state;

static uint64_t lag(void)
{
    return chunk_queue_progress() - state.done_progress;
}

static uint64_t leg_length(uint64_t capacity)
{
    return MAX(MIN(capacity / 8, LONGEST_LEG),
               MIN(capacity / 4, LEG_PER_WAYPOINT * state.waypoint_size));
}

static bool is_needed(uint64_t capacity)
{
    return lag() && lag() >= MIN(capacity / 2, LONGEST_LAG);
}

/* It stays a leg behind, where it can see how the open requests end. */
static bool is_useful(uint64_t capacity)
{
    return chunk_queue_progress() >= LEAST_SPOOL &&
           (state.stage != STAGE_IDLE || lag() >= 2 * leg_length(capacity));
}

bool read_back_wants_pauses(uint64_t capacity)
{
    return state.stage != STAGE_IDLE || is_needed(capacity) || is_useful(capacity);
}

static uint32_t first_unread_chunk(void)
{
    uint32_t oldest = chunk_queue_oldest();

    return !oldest || chunk_queue_at(oldest)->progress > state.done_progress
               ? oldest
               : chunk_queue_at(state.done_chunk)->newer;
}

static void plan_leg(uint64_t capacity)
{
    uint64_t end = state.done_progress + leg_length(capacity);

    state.horizon_ticks = ++state.ticks;
    state.last_chunk = first_unread_chunk();
    for (uint32_t at = state.last_chunk; at; at = chunk_queue_at(at)->newer) {
        const struct queued_chunk *chunk = chunk_queue_at(at);

        if (chunk->progress <= end || at == state.last_chunk) {
            state.ticks = MAX(state.ticks, chunk->header.last_ticks);
            state.last_chunk = at;
        } else if (chunk->progress > end + LOOK_AHEAD) {
            break;
        }
        state.horizon_ticks = MAX(state.horizon_ticks, chunk->header.last_ticks);
    }
    state.writing = (struct waypoint_writing){
        .ticks = state.ticks, .progress = chunk_queue_at(state.last_chunk)->progress};
    state.next_ring = all_rings;
    checkpointer_begin(state.checkpointer);
}

/* The rings come first, so that one which is drained meanwhile is among the chunks. */
static bool add_next_ring(void)
{
    const struct mapped_ring *mapping = state.next_ring;

    if (!mapping)
        return true;
    if (mapping->ring->chunk.base_ticks <= state.horizon_ticks)
        checkpointer_add_ring(state.checkpointer, mapping->ring);
    state.next_ring = mapping->next;
    return false;
}

static void add_chunks(void)
{
    for (uint32_t at = first_unread_chunk(); at; at = chunk_queue_at(at)->newer) {
        const struct queued_chunk *chunk = chunk_queue_at(at);

        if (chunk->header.base_ticks <= state.horizon_ticks)
            checkpointer_add_chunk(state.checkpointer, (struct chunk){chunk->header, chunk->offset,
                                                                      .check = chunk->check});
    }
    checkpointer_aim_at(state.checkpointer, state.ticks);
}

static bool write_waypoint(struct spool_writer *writer, uint64_t capacity)
{
    errno = ENOMEM;
    if (!(state.writing.numbers = checkpointer_result(state.checkpointer)))
        return false;
    state.waypoint_size = state.writing.numbers->count * sizeof(uint64_t);
    uint64_t spacing =
        MAX(capacity / WAYPOINTS_KEPT, MIN(capacity / 4, WAYPOINTS_KEPT * state.waypoint_size));
    if (!waypoints_write_some(writer, &state.writing, spacing))
        return false;
    if (state.writing.is_done) {
        state.done_chunk = state.last_chunk;
        state.done_progress = state.writing.progress;
        state.stage = STAGE_IDLE;
    }
    return true;
}

static bool take_step(struct spool_writer *writer, uint64_t capacity)
{
    switch (state.stage) {
    case STAGE_IDLE:
        plan_leg(capacity);
        state.stage++;
        return true;
    case STAGE_RINGS:
        state.stage += add_next_ring();
        return true;
    case STAGE_DEFINITIONS:
        if (checkpointer_read_definitions(state.checkpointer, writer->file.fd)) {
            add_chunks();
            state.stage++;
        }
        return true;
    case STAGE_EVENTS:
        state.stage += checkpointer_read(state.checkpointer, writer->file.fd);
        return true;
    case STAGE_SAVING:
        state.stage += checkpointer_save(state.checkpointer);
        return true;
    default:
        return write_waypoint(writer, capacity);
    }
}

struct errand {
    struct spool_writer *writer;
    uint64_t capacity;
    uint64_t until_ticks; /* or 0 for one pause */
    bool has_succeeded;
};

static void run_errand(void *context)
{
    struct errand *errand = context;
    uint64_t start_ns = clock_monotonic_ns(), now_ns = start_ns;

    state.checkpointer = state.checkpointer ?: checkpointer_new();
    errno = ENOMEM;
    errand->has_succeeded = state.checkpointer && spool_writer_is_intact(errand->writer);
    while (errand->has_succeeded &&
           (errand->until_ticks
                ? waypoints_newest_ticks() < errand->until_ticks
                : now_ns - start_ns < PAUSE_NS && read_back_wants_pauses(errand->capacity))) {
        errand->has_succeeded = take_step(errand->writer, errand->capacity);
        now_ns = clock_monotonic_ns();
    }
    state.spent_ns += now_ns - start_ns;
}

bool read_back_until(struct spool_writer *writer, uint64_t capacity, uint64_t ticks)
{
    struct errand errand = {writer, capacity, ticks, false};

    call_on_own_stack(run_errand, &errand);
    return errand.has_succeeded;
}

bool read_back_briefly(struct spool_writer *writer, uint64_t capacity, bool is_good_moment)
{
    bool has_time = is_good_moment && read_back_wants_pauses(capacity) &&
                    state.spent_ns * PART_OF_TIME < clock_monotonic_ns() - state.start_ns;

    return !(has_time || is_needed(capacity)) || read_back_until(writer, capacity, 0);
}

uint64_t read_back_ticks(void)
{
    return state.ticks;
}

uint64_t read_back_bytes_read(void)
{
    return state.checkpointer ? checkpointer_bytes_read(state.checkpointer) : 0;
}

void read_back_reset(bool is_forked_child)
{
    /* In a child, another thread may have been in the middle of a step. */
    if (!is_forked_child)
        checkpointer_free(state.checkpointer);
    memset(&state, 0, sizeof state);
    state.start_ns = clock_monotonic_ns();
    waypoints_reset();
}
