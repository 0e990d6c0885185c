#include "trace/formats/native/encoder.h"

#include "base/compiler.h"
#include "base/hash.h"

#include <string.h>

struct open_begin {
    int64_t time_ns;
    uint32_t site;
    uint32_t flags;
};

struct open_begins {
    ARRAY(struct open_begin) stack;
};

static void put(struct encoder *encoder, enum native_column column, uint64_t number)
{
    byte_list *bytes = &encoder->columns[column];
    size_t start = bytes->count;

    if (UNLIKELY(!ARRAY_RESERVE(*bytes, start + 10))) {
        encoder->failed = true;
        return;
    }
    for (; number >= 128; number >>= 7)
        bytes->items[bytes->count++] = (unsigned char)(number | 128);
    bytes->items[bytes->count++] = (unsigned char)number;
    encoder->size += bytes->count - start;
}

bool encoder_start(struct encoder *encoder, size_t thread_count)
{
    encoder_next_block(encoder);
    return ARRAY_EXTEND(encoder->threads, thread_count);
}

/* Returns where the shape's previous link is kept, or NULL when memory runs out. */
static uint64_t *put_shape(struct encoder *encoder, const uint32_t shape[SHAPE_FIELD_COUNT])
{
    uint64_t key = 0;

    for (int i = 0; i < SHAPE_FIELD_COUNT; i += 2)
        key = hash_add(key, (uint64_t)shape[i] << 32 | shape[i + 1]);
    uint64_t *number = map_insert(&encoder->shape_numbers, key);
    if (!number || (!*number && !ARRAY_PUSH(encoder->previous_links, 0)))
        return NULL;
    put(encoder, COLUMN_SHAPES, *number);
    if (!*number) {
        *number = encoder->previous_links.count;
        for (int i = 0; i < SHAPE_FIELD_COUNT; i++)
            put(encoder, COLUMN_NEW_SHAPES, shape[i]);
    }
    return &encoder->previous_links.items[*number - 1];
}

/* The lowest byte of a time is noise, and would spoil the compression of the rest. */
static void put_time(struct encoder *encoder, bool is_begin, uint64_t difference)
{
    enum native_column low = is_begin ? COLUMN_BEGIN_LOW : COLUMN_OTHER_LOW;
    uint64_t number = zigzag(difference);

    encoder->failed |= !ARRAY_PUSH(encoder->columns[low], (unsigned char)number);
    encoder->size++;
    put(encoder, low + 1, number >> 8);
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
    encoder->size += size;
}

static void track_nesting(struct encoder *encoder, const struct event *event, int64_t time_ns)
{
    struct open_begins *thread = &encoder->threads.items[event->thread];

    if (event->kind == EVENT_BEGIN) {
        encoder->failed |=
            !ARRAY_PUSH(thread->stack, (struct open_begin){time_ns, event->site, event->flags});
        encoder->open_count++;
    } else if (event->kind == EVENT_END && thread->stack.count) {
        thread->stack.count--;
        encoder->open_count--;
    }
}

void encoder_add(struct encoder *encoder, const struct event *event, int64_t origin_ns)
{
    int64_t time_ns = event->time_ns - origin_ns;
    uint64_t difference = (uint64_t)time_ns - (uint64_t)encoder->previous_ns;
    /* Both kinds keep their two lengths in one place. */
    bool has_lengths = event->kind == EVENT_POLLS || event->kind == EVENT_OFF_CPU;
    bool has_arrow = event->kind == EVENT_RECEIVE && event->flags & EVENT_HAS_ARROW;
    uint64_t link = event->kind == EVENT_RECEIVE && !has_arrow ? 0 : event->flow;
    uint32_t traits = (difference == NATIVE_CLOSE_NS ? TRAIT_FOLLOWS_CLOSELY : 0) |
                      (!has_lengths && event->bytes >= 0 ? TRAIT_HAS_BYTES : 0) |
                      (link ? TRAIT_HAS_LINK : 0);
    uint64_t *previous_link = put_shape(
        encoder, (const uint32_t[]){event->kind, traits, event->flags, event->thread, event->site,
                                    event->comm, has_lengths ? 0 : (uint32_t)event->peer + 1,
                                    has_lengths ? 0 : (uint32_t)event->tag + 1});

    if (!previous_link) {
        encoder->failed = true;
        return;
    }
    if (!(traits & TRAIT_FOLLOWS_CLOSELY))
        put_time(encoder, event->kind == EVENT_BEGIN, difference);
    if (traits & TRAIT_HAS_BYTES)
        put(encoder, COLUMN_BYTES, (uint64_t)event->bytes);
    if (link) {
        put(encoder, COLUMN_LINKS, zigzag(link - *previous_link));
        *previous_link = link;
    }
    if (has_arrow)
        put(encoder, COLUMN_DURATIONS, (uint64_t)(event->time_ns - event->sent_ns));
    if (has_lengths) {
        put(encoder, COLUMN_DURATIONS, (uint64_t)event->estimated_ns);
        put(encoder, COLUMN_DURATIONS, (uint64_t)event->observed_ns);
    }
    if (event->flags & EVENT_HAS_DETAILS)
        put_details(encoder, event->details);
    track_nesting(encoder, event, time_ns);
    encoder->previous_ns = time_ns;
    encoder->first_ns = MIN(encoder->first_ns, time_ns);
    encoder->last_ns = MAX(encoder->last_ns, time_ns);
}

void encoder_next_block(struct encoder *encoder)
{
    for (int column = 0; column < COLUMN_COUNT; column++)
        encoder->columns[column].count = 0;
    map_free(&encoder->shape_numbers);
    encoder->previous_links.count = 0;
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
    ARRAY_FREE(encoder->previous_links);
    map_free(&encoder->shape_numbers);
}
