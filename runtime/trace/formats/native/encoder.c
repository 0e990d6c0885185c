#include "trace/formats/native/encoder.h"

#include "base/compiler.h"

#include <string.h>

struct open_begin {
    int64_t time_ns;
    uint32_t site;
    uint32_t flags;
};

struct open_begins {
    ARRAY(struct open_begin) stack;
};

/* The fields of an event that are in its shape, in pairs. */
struct shape_key {
    uint64_t envelope, origin, nature;
    uint32_t traits;
};

struct known_shape {
    struct shape_key key;
    uint64_t previous_link;
};

enum {
    NUMBER_SIZE = 10,
    LEAST_SHAPE_SLOTS = 32
};

/* Those to which the usual event adds. */
static const enum native_column number_columns[] = {
    COLUMN_SHAPES,     COLUMN_BEGIN_LOW, COLUMN_BEGIN_HIGH, COLUMN_OTHER_LOW,
    COLUMN_OTHER_HIGH, COLUMN_BYTES,     COLUMN_LINKS,      COLUMN_DURATIONS};

ALWAYS_INLINE unsigned char *put_number(unsigned char *at, uint64_t number)
{
    for (; UNLIKELY(number >= 128); number >>= 7)
        *at++ = (unsigned char)(number | 128);
    *at = (unsigned char)number;
    return at + 1;
}

static void put(struct encoder *encoder, enum native_column column, uint64_t number)
{
    byte_list *bytes = &encoder->columns[column];

    if (ARRAY_RESERVE(*bytes, bytes->count + NUMBER_SIZE))
        bytes->count = (size_t)(put_number(bytes->items + bytes->count, number) - bytes->items);
    else
        encoder->failed = true;
}

bool encoder_start(struct encoder *encoder, size_t thread_count)
{
    encoder_next_block(encoder);
    return ARRAY_EXTEND(encoder->threads, thread_count);
}

ALWAYS_INLINE struct shape_key key_of(const struct event *event, uint64_t envelope, uint32_t traits)
{
    return (struct shape_key){
        envelope, event->thread | (uint64_t)event->site << 32,
        event->comm | (uint64_t)event->kind << 32 | (uint64_t)event->flags << 48, traits};
}

ALWAYS_INLINE uint32_t *slot_of(const struct encoder *encoder, struct shape_key key)
{
    uint64_t hash = (key.envelope + key.traits) * UINT64_C(0x9e3779b97f4a7c15) +
                    key.origin * UINT64_C(0xd6e8feb86659fd93) +
                    key.nature * UINT64_C(0xc2b2ae3d27d4eb4f);

    /* The highest bits are the only ones that all of the key affects. */
    for (size_t at = (hash >> 32) * encoder->shape_numbers.count >> 32;;
         at = (at + 1) & (encoder->shape_numbers.count - 1)) {
        uint32_t *number = &encoder->shape_numbers.items[at];

        if (UNLIKELY(!*number))
            return number;
        const struct shape_key *known = &encoder->shapes.items[*number - 1].key;

        if (LIKELY(known->envelope == key.envelope && known->origin == key.origin &&
                   known->nature == key.nature && known->traits == key.traits))
            return number;
    }
}

static bool make_room_for_shapes(struct encoder *encoder, size_t count)
{
    size_t slots = MAX(encoder->shape_numbers.count, (size_t)LEAST_SHAPE_SLOTS);

    if (LIKELY(2 * count <= encoder->shape_numbers.count))
        return true;
    while (slots < 2 * count)
        slots *= 2;
    encoder->shape_numbers.count = 0;
    if (!ARRAY_EXTEND(encoder->shape_numbers, slots) || !ARRAY_RESERVE(encoder->shapes, slots / 2))
        return false;
    for (uint32_t i = 0; i < encoder->shapes.count; i++)
        *slot_of(encoder, encoder->shapes.items[i].key) = i + 1;
    return true;
}

/* Returns its number. */
static __attribute__((noinline)) uint32_t
add_shape(struct encoder *encoder, const struct event *event, uint64_t envelope, uint32_t traits)
{
    const uint32_t fields[SHAPE_FIELD_COUNT] = {
        event->kind, traits,      event->flags,           event->thread,
        event->site, event->comm, (uint32_t)envelope + 1, (uint32_t)(envelope >> 32) + 1};

    for (int i = 0; i < SHAPE_FIELD_COUNT; i++)
        put(encoder, COLUMN_NEW_SHAPES, fields[i]);
    encoder->shapes.items[encoder->shapes.count++] =
        (struct known_shape){key_of(event, envelope, traits), 0};
    return (uint32_t)encoder->shapes.count;
}

static void put_details(struct encoder *encoder, const struct details *details)
{
    byte_list *bytes = &encoder->columns[COLUMN_DETAILS];
    size_t size = details_span(details);

    if (!ARRAY_RESERVE(*bytes, bytes->count + size)) {
        encoder->failed = true;
        return;
    }
    memcpy(bytes->items + bytes->count, details, size);
    bytes->count += size;
}

ALWAYS_INLINE void track_nesting(struct encoder *encoder, const struct event *event,
                                 int64_t time_ns)
{
    if (event->kind > EVENT_END)
        return;
    struct open_begins *thread = &encoder->threads.items[event->thread];

    if (event->kind == EVENT_BEGIN) {
        encoder->failed |=
            !ARRAY_PUSH(thread->stack, (struct open_begin){time_ns, event->site, event->flags});
        encoder->open_count++;
    } else if (thread->stack.count) {
        thread->stack.count--;
        encoder->open_count--;
    }
}

/* The lowest byte of a time is noise, and would spoil the compression of the rest. */
ALWAYS_INLINE void put_time(unsigned char **ends, enum native_column low, uint64_t difference)
{
    uint64_t number = zigzag(difference);

    *ends[low]++ = (unsigned char)number;
    ends[low + 1] = put_number(ends[low + 1], number >> 8);
}

/* `ends` are those of the number columns, which have room. `kind` is the event's, or for a rare one
 * EVENT_KIND_COUNT, so that each common kind gets code of its own. */
ALWAYS_INLINE void add_event(struct encoder *encoder, unsigned char **ends,
                             const struct event *event, enum event_kind kind, uint64_t difference)
{
    kind = kind == EVENT_KIND_COUNT ? event->kind : kind;
    /* Both kinds keep their two lengths in one place. */
    bool has_lengths = kind == EVENT_POLLS || kind == EVENT_OFF_CPU;
    bool has_arrow = kind == EVENT_RECEIVE && event->flags & EVENT_HAS_ARROW;
    uint64_t link = kind == EVENT_RECEIVE && !has_arrow ? 0 : event->flow;
    uint64_t envelope =
        has_lengths ? UINT64_MAX : (uint32_t)event->peer | (uint64_t)(uint32_t)event->tag << 32;
    uint32_t traits = link ? TRAIT_HAS_LINK : 0;

    if (difference == NATIVE_CLOSE_NS)
        traits |= TRAIT_FOLLOWS_CLOSELY;
    else
        put_time(ends, kind == EVENT_BEGIN ? COLUMN_BEGIN_LOW : COLUMN_OTHER_LOW, difference);
    if (has_lengths) {
        ends[COLUMN_DURATIONS] =
            put_number(put_number(ends[COLUMN_DURATIONS], (uint64_t)event->estimated_ns),
                       (uint64_t)event->observed_ns);
    } else if (event->bytes >= 0) {
        traits |= TRAIT_HAS_BYTES;
        ends[COLUMN_BYTES] = put_number(ends[COLUMN_BYTES], (uint64_t)event->bytes);
    }
    if (has_arrow)
        ends[COLUMN_DURATIONS] =
            put_number(ends[COLUMN_DURATIONS], (uint64_t)(event->time_ns - event->sent_ns));
    uint32_t *slot = slot_of(encoder, key_of(event, envelope, traits)), number = *slot;

    ends[COLUMN_SHAPES] = put_number(ends[COLUMN_SHAPES], number);
    if (UNLIKELY(!number))
        *slot = number = add_shape(encoder, event, envelope, traits);
    if (link) {
        uint64_t *previous_link = &encoder->shapes.items[number - 1].previous_link;

        ends[COLUMN_LINKS] = put_number(ends[COLUMN_LINKS], zigzag(link - *previous_link));
        *previous_link = link;
    }
}

size_t encoder_add(struct encoder *encoder, const struct event *events, size_t count,
                   int64_t origin_ns)
{
    const struct event *event = events, *end = events + MIN(count, (size_t)ENCODER_BATCH);
    unsigned char *ends[COLUMN_COUNT];
    int64_t previous_ns = encoder->previous_ns, first_ns = encoder->first_ns,
            last_ns = encoder->last_ns;

    encoder->failed |= !make_room_for_shapes(encoder, encoder->shapes.count + ENCODER_BATCH);
#pragma GCC unroll 8
    for (size_t i = 0; i < COUNT_OF(number_columns); i++) {
        byte_list *column = &encoder->columns[number_columns[i]];

        if (!ARRAY_RESERVE(*column, column->count + (size_t)ENCODER_BATCH * 2 * NUMBER_SIZE))
            encoder->failed = true;
        else
            ends[number_columns[i]] = column->items + column->count;
    }
    if (encoder->failed)
        return count;
    for (; event < end; event++) {
        int64_t time_ns = event->time_ns - origin_ns;
        uint64_t difference = (uint64_t)time_ns - (uint64_t)previous_ns;

        track_nesting(encoder, event, time_ns);
        if (event->kind == EVENT_BEGIN)
            add_event(encoder, ends, event, EVENT_BEGIN, difference);
        else if (event->kind == EVENT_END)
            add_event(encoder, ends, event, EVENT_END, difference);
        else
            add_event(encoder, ends, event, EVENT_KIND_COUNT, difference);
        previous_ns = time_ns;
        first_ns = MIN(first_ns, time_ns);
        last_ns = MAX(last_ns, time_ns);
        if (UNLIKELY(event->flags & EVENT_HAS_DETAILS)) {
            put_details(encoder, event->details);
            end = event + 1;
        }
    }
    encoder->previous_ns = previous_ns;
    encoder->first_ns = first_ns;
    encoder->last_ns = last_ns;
#pragma GCC unroll 8
    for (size_t i = 0; i < COUNT_OF(number_columns); i++)
        encoder->columns[number_columns[i]].count =
            (size_t)(ends[number_columns[i]] - encoder->columns[number_columns[i]].items);
    encoder->size = 0;
#pragma GCC unroll 16
    for (int column = COLUMN_SHAPES; column < COLUMN_COUNT; column++)
        encoder->size += encoder->columns[column].count;
    return (size_t)(event - events);
}

void encoder_next_block(struct encoder *encoder)
{
    for (int column = 0; column < COLUMN_COUNT; column++)
        encoder->columns[column].count = 0;
    encoder->shapes.count = encoder->shape_numbers.count = 0;
    encoder->previous_ns = 0;
    encoder->first_ns = INT64_MAX;
    encoder->last_ns = INT64_MIN;

    encoder->lists_reopened = encoder->open_count <= NATIVE_REOPENED_LIMIT;
    for (size_t thread = 0; encoder->lists_reopened && thread < encoder->threads.count; thread++) {
        const struct open_begins *open = &encoder->threads.items[thread];
        for (size_t i = 0; i < open->stack.count; i++) {
            put(encoder, COLUMN_REOPENED, thread);
            put(encoder, COLUMN_REOPENED, open->stack.items[i].site);
            put(encoder, COLUMN_REOPENED, open->stack.items[i].flags);
            put(encoder, COLUMN_REOPENED, zigzag((uint64_t)open->stack.items[i].time_ns));
        }
    }
    encoder->size = 0;
}

void encoder_free(struct encoder *encoder)
{
    for (int column = 0; column < COLUMN_COUNT; column++)
        ARRAY_FREE(encoder->columns[column]);
    for (size_t i = 0; i < encoder->threads.count; i++)
        ARRAY_FREE(encoder->threads.items[i].stack);
    ARRAY_FREE(encoder->threads);
    ARRAY_FREE(encoder->shapes);
    ARRAY_FREE(encoder->shape_numbers);
}
