#include "trace/formats/native/decoder.h"

#include "base/compiler.h"

#include <string.h>

/* Years; sums of a few such times cannot overflow. */
#define TIME_LIMIT_NS (UINT64_C(1) << 59)

struct shape {
    struct event event;
    uint32_t traits;
    bool has_more; /* than its traits say: lengths or details */
    uint64_t previous_link;
};

static bool is_used_up(const struct decoder *decoder, enum native_column column)
{
    return decoder->unread[column].at == decoder->unread[column].end;
}

/* Marks the block as invalid, and returns a value that is harmless until that is noticed. */
static uint64_t reject(struct decoder *decoder)
{
    decoder->is_invalid = true;
    return 0;
}

ALWAYS_INLINE uint64_t take_byte(struct decoder *decoder, enum native_column column)
{
    return UNLIKELY(is_used_up(decoder, column)) ? reject(decoder) : *decoder->unread[column].at++;
}

static uint64_t take_rest(struct decoder *decoder, enum native_column column, uint64_t byte)
{
    uint64_t number = byte & 127;

    for (unsigned shift = 7; shift < 64 && byte >= 128; shift += 7) {
        byte = take_byte(decoder, column);
        number |= (byte & 127) << shift;
    }
    return number;
}

/* A number has seven bits in each byte. Most have only one byte. */
ALWAYS_INLINE uint64_t take(struct decoder *decoder, enum native_column column)
{
    uint64_t byte = take_byte(decoder, column);

    return LIKELY(byte < 128) ? byte : take_rest(decoder, column, byte);
}

ALWAYS_INLINE uint64_t take_below(struct decoder *decoder, enum native_column column,
                                  uint64_t limit)
{
    uint64_t number = take(decoder, column);

    return LIKELY(number < limit) ? number : reject(decoder);
}

static int64_t checked_time(struct decoder *decoder, uint64_t time_ns)
{
    return (int64_t)(LIKELY(time_ns + TIME_LIMIT_NS < 2 * TIME_LIMIT_NS) ? time_ns
                                                                         : reject(decoder));
}

void decoder_reset(struct decoder *decoder)
{
    for (int column = 0; column < COLUMN_COUNT; column++)
        decoder->columns[column].count = 0;
    memset(decoder->unread, 0, sizeof decoder->unread);
    decoder->shapes.count = 0;
    decoder->time_ns = 0;
    decoder->is_invalid = false;
}

void decoder_start(struct decoder *decoder)
{
    for (int i = 0; i < COLUMN_COUNT; i++) {
        const byte_list *column = &decoder->columns[i];

        decoder->unread[i] = (struct unread_bytes){column->items, column->items + column->count};
    }
}

bool decoder_next_reopened(struct decoder *decoder, struct event *event)
{
    if (is_used_up(decoder, COLUMN_REOPENED) || decoder->is_invalid)
        return false;
    *event = event_at(0, 0, EVENT_BEGIN);
    event->thread = (uint32_t)take_below(decoder, COLUMN_REOPENED, decoder->thread_count);
    event->site = (uint32_t)take(decoder, COLUMN_REOPENED);
    event->flags = (uint16_t)take(decoder, COLUMN_REOPENED) & EVENT_IS_MPI_TIME;
    event->time_ns = checked_time(decoder, unzigzag(take(decoder, COLUMN_REOPENED)));
    return !decoder->is_invalid;
}

static __attribute__((noinline)) struct shape *take_new_shape(struct decoder *decoder)
{
    struct shape shape = {.event.bytes = UNKNOWN};

    shape.event.kind = (uint16_t)take_below(decoder, COLUMN_NEW_SHAPES, EVENT_KIND_COUNT);
    shape.traits = (uint32_t)take(decoder, COLUMN_NEW_SHAPES);
    shape.event.flags = (uint16_t)take(decoder, COLUMN_NEW_SHAPES);
    shape.event.thread = (uint32_t)take_below(decoder, COLUMN_NEW_SHAPES, decoder->thread_count);
    shape.event.site = (uint32_t)take(decoder, COLUMN_NEW_SHAPES);
    shape.event.comm = (uint32_t)take(decoder, COLUMN_NEW_SHAPES);
    shape.event.peer = (int32_t)(take_below(decoder, COLUMN_NEW_SHAPES, RANK_LIMIT + 1) - 1);
    shape.event.tag = (int32_t)(take(decoder, COLUMN_NEW_SHAPES) - 1);
    decoder->is_invalid |= shape.event.flags & EVENT_HAS_DETAILS && shape.event.kind >= EVENT_SEND;
    decoder->is_invalid |=
        shape.event.kind == EVENT_OFF_CPU && shape.event.request >= OFF_CPU_PART_COUNT;
    shape.has_more = shape.event.flags & (EVENT_HAS_ARROW | EVENT_HAS_DETAILS) ||
                     shape.event.kind == EVENT_POLLS || shape.event.kind == EVENT_OFF_CPU;
    decoder->out_of_memory |= !ARRAY_PUSH(decoder->shapes, shape);
    return decoder->out_of_memory ? NULL : &decoder->shapes.items[decoder->shapes.count - 1];
}

static const struct details *take_details(struct decoder *decoder)
{
    struct unread_bytes *unread = &decoder->unread[COLUMN_DETAILS];
    size_t left = (size_t)(unread->end - unread->at);
    const struct details *details =
        left >= sizeof *details ? (const struct details *)unread->at : NULL;

    decoder->is_invalid |= !details || details_span(details) > left ||
                           !details_are_valid(details->bytes, details->size);
    if (!decoder->is_invalid)
        unread->at += details_span(details);
    return details;
}

static void take_more(struct decoder *decoder, struct event *event)
{
    if (event->kind == EVENT_RECEIVE && event->flags & EVENT_HAS_ARROW)
        event->sent_ns =
            event->time_ns - (int64_t)take_below(decoder, COLUMN_DURATIONS, TIME_LIMIT_NS);
    if (event->kind == EVENT_POLLS) {
        event->estimated_ns = (int64_t)take_below(decoder, COLUMN_DURATIONS, TIME_LIMIT_NS);
        event->observed_ns = (int64_t)take_below(decoder, COLUMN_DURATIONS, TIME_LIMIT_NS);
    } else if (event->kind == EVENT_OFF_CPU) {
        event->preempted_ns = (int64_t)take_below(decoder, COLUMN_DURATIONS, OFF_CPU_LIMIT_NS);
        event->blocked_ns = (int64_t)take_below(decoder, COLUMN_DURATIONS, OFF_CPU_LIMIT_NS);
    }
    if (event->flags & EVENT_HAS_DETAILS)
        event->details = take_details(decoder);
}

ALWAYS_INLINE uint64_t take_time(struct decoder *decoder, enum native_column low)
{
    uint64_t low_byte = take_byte(decoder, low);

    return unzigzag(take(decoder, low + 1) << 8 | low_byte);
}

size_t decoder_read(struct decoder *decoder, struct event *events, size_t room)
{
    struct event *event = events;
    uint64_t time_ns = decoder->time_ns;

    if (decoder->is_invalid)
        return 0;
    for (; event < events + room && !is_used_up(decoder, COLUMN_SHAPES); event++) {
        uint64_t number = take_below(decoder, COLUMN_SHAPES, decoder->shapes.count + 1);
        struct shape *shape =
            LIKELY(number) ? &decoder->shapes.items[number - 1] : take_new_shape(decoder);

        if (UNLIKELY(!shape))
            break;
        *event = shape->event;
        time_ns += shape->traits & TRAIT_FOLLOWS_CLOSELY ? NATIVE_CLOSE_NS
                   : shape->event.kind == EVENT_BEGIN    ? take_time(decoder, COLUMN_BEGIN_LOW)
                                                         : take_time(decoder, COLUMN_OTHER_LOW);
        event->time_ns = checked_time(decoder, time_ns);
        if (shape->traits & TRAIT_HAS_BYTES)
            event->bytes = (int64_t)take(decoder, COLUMN_BYTES);
        if (shape->traits & TRAIT_HAS_LINK)
            event->flow = shape->previous_link += unzigzag(take(decoder, COLUMN_LINKS));
        if (shape->has_more)
            take_more(decoder, event);
        if (UNLIKELY(decoder->is_invalid))
            break;
    }
    decoder->time_ns = time_ns;
    return (size_t)(event - events);
}

void decoder_free(struct decoder *decoder)
{
    for (int column = 0; column < COLUMN_COUNT; column++)
        ARRAY_FREE(decoder->columns[column]);
    ARRAY_FREE(decoder->shapes);
}
