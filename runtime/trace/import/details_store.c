#include "trace/import/details_store.h"

#include "base/compiler.h"

#include <string.h>

enum {
    FIRST_CHUNK_SIZE = 4 << 10,
    CHUNK_SIZE = 256 << 10,
    FIRST_WINDOW_SIZE = 1 << 10,
    WINDOW_SIZE = 32 << 10
};

_Static_assert(DETAILS_SIZE_LIMIT + sizeof(struct details) < 1 << TICKET_SPAN_BITS, "must fit");

bool details_store_flush(struct details_store *store)
{
    return space_write(store->space, store->offset, store->chunk.items, store->chunk.count);
}

static bool start_chunk(struct details_store *store, size_t least)
{
    size_t size = MAX(MIN(MAX(store->chunk.capacity * 2, FIRST_CHUNK_SIZE), CHUNK_SIZE), least);

    if (!details_store_flush(store))
        return false;
    store->chunk.count = 0;
    if (size != store->chunk.capacity)
        ARRAY_FREE(store->chunk);
    return ARRAY_RESERVE(store->chunk, size) &&
           space_reserve(store->space, store->chunk.capacity, &store->offset);
}

bool details_store_put(struct details_store *store, const struct details *details, uint64_t *ticket)
{
    *ticket = 0;
    if (!details || !details->size)
        return true;
    size_t span = details_span(details);
    if (span > store->chunk.capacity - store->chunk.count && !start_chunk(store, span))
        return false;
    *ticket = (store->offset + store->chunk.count) << TICKET_SPAN_BITS | span;
    memcpy(store->chunk.items + store->chunk.count, details, span);
    store->chunk.count += span;
    return true;
}

void details_store_free(struct details_store *store)
{
    ARRAY_FREE(store->chunk);
}

static struct details_window *bring_to_front(struct details_cache *cache, size_t index)
{
    if (index) {
        struct details_window window = cache->windows[index];

        memmove(cache->windows + 1, cache->windows, index * sizeof window);
        cache->windows[0] = window;
    }
    return cache->windows;
}

/* A window grows while reads run off its end, so that scattered reads stay small. */
static struct details_window *load_window(struct details_cache *cache, uint64_t offset, size_t span)
{
    size_t index = 0, size = FIRST_WINDOW_SIZE;
    uint64_t start = offset;

    /* Only one at a time keeps the room that huge details took. */
    for (size_t i = 0; i < DETAILS_WINDOW_COUNT; i++)
        if (cache->windows[i].bytes.capacity > 2 * (size_t)WINDOW_SIZE)
            ARRAY_FREE(cache->windows[i].bytes);
    for (; index < DETAILS_WINDOW_COUNT - 1; index++) {
        const struct details_window *window = &cache->windows[index];

        if (offset - window->start < 2 * window->bytes.count) {
            size = MIN(4 * window->bytes.count, WINDOW_SIZE);
            /* A slice tends to be written before those in it, and is read after them. */
            start -= MIN(offset - window->start, size / 8);
            break;
        }
    }
    struct details_window *window = bring_to_front(cache, index);
    size_t least = offset - start + span;

    size = MAX(size, least);
    window->start = start;
    window->bytes.count = ARRAY_RESERVE(window->bytes, size)
                              ? space_read(cache->space, start, window->bytes.items, least, size)
                              : 0;
    return window->bytes.count ? window : NULL;
}

const struct details *details_cache_get(struct details_cache *cache, uint64_t ticket)
{
    uint64_t offset = ticket >> TICKET_SPAN_BITS;
    size_t span = ticket_span(ticket);
    const struct details *in_memory = space_in_memory(cache->space, offset);
    const struct details_window *window = NULL;

    if (in_memory)
        return in_memory;
    for (size_t i = 0; i < DETAILS_WINDOW_COUNT && !window; i++)
        if (offset >= cache->windows[i].start &&
            offset + span <= cache->windows[i].start + cache->windows[i].bytes.count)
            window = bring_to_front(cache, i);
    if (!window)
        window = load_window(cache, offset, span);
    return window ? (const struct details *)(window->bytes.items + (offset - window->start)) : NULL;
}

bool details_draft(details_buffer *draft, struct details_cache *cache, uint64_t ticket)
{
    const struct details *details = ticket ? details_cache_get(cache, ticket) : NULL;

    draft->count = 0;
    return !ticket || (details && details_add_packed(draft, details->bytes, details->size));
}

void details_cache_free(struct details_cache *cache)
{
    for (size_t i = 0; i < DETAILS_WINDOW_COUNT; i++)
        ARRAY_FREE(cache->windows[i].bytes);
}
