#include "trace/import/sorter.h"

#include "base/heap.h"

#include <string.h>

enum {
    LEAST_RUN_BUFFER = 128, /* in records, as is the next */
    LARGEST_RUN_BUFFER = 1024
};

static size_t capacity_of(const struct sorter *sorter)
{
    return MAX(space_memory_size(sorter->space) / sizeof(struct record), 1);
}

/* Sorts `order`, with as much room again at `spare`. Input in order costs one comparison each. */
static void merge_sort(const struct record **order, const struct record **spare, size_t count)
{
    for (size_t width = 1; width < count; width *= 2) {
        for (size_t middle = width; middle < count; middle += 2 * width) {
            const struct record **to = order + middle - width, **right = order + middle;
            const struct record **left = spare, **end = order + MIN(middle + width, count);

            if (record_precedes(right[-1], *right))
                continue;
            memcpy(spare, to, width * sizeof *spare);
            while (to < right && right < end)
                *to++ = record_precedes(*right, *left) ? *right++ : *left++;
            while (to < right)
                *to++ = *left++;
        }
    }
}

static bool drain_memory(struct sorter *sorter, record_taker *take, void *context)
{
    size_t count = sorter->records.count;
    const struct record **order = malloc((2 * count + 1) * sizeof *order);
    bool taken = true;

    if (!order)
        return false;
    for (size_t i = 0; i < count; i++)
        order[i] = &sorter->records.items[i];
    merge_sort(order, order + count, count);
    for (size_t i = 0; taken && i < count; i++)
        taken = take(context, order[i]);
    sorter->records.count = 0;
    free(order);
    return taken;
}

static const struct record *head_of(const struct tape_cursor *cursor)
{
    return (const struct record *)cursor->at;
}

typedef ARRAY(struct tape_cursor *) cursor_heap;

static bool head_precedes(const void *cursor, const void *other)
{
    return record_precedes(head_of(*(struct tape_cursor *const *)cursor),
                           head_of(*(struct tape_cursor *const *)other));
}

static bool merge_heap(cursor_heap *heap, record_taker *take, void *context)
{
    while (heap->count) {
        struct tape_cursor *first = heap->items[0];

        if (!take(context, head_of(first)))
            return false;
        first->at += sizeof(struct record);
        if (tape_peek(first))
            HEAP_FIX_TOP(*heap, head_precedes);
        else if (first->failed)
            return false;
        else
            HEAP_POP(*heap, head_precedes);
    }
    return true;
}

/* Takes the first `count` runs off the list. */
static bool drain_runs(struct sorter *sorter, size_t count, record_taker *take, void *context)
{
    size_t buffered = MIN(MAX(capacity_of(sorter) / count, 1), LARGEST_RUN_BUFFER);
    struct tape_cursor *cursors = calloc(count, sizeof *cursors);
    cursor_heap heap = {0};
    bool merged = cursors;

    for (size_t i = 0; merged && i < count; i++) {
        cursors[i] = (struct tape_cursor){.space = sorter->space,
                                          .rest = sorter->runs.items[i],
                                          .buffer_size = buffered * sizeof(struct record)};
        struct tape_cursor *cursor = &cursors[i];
        merged = tape_peek(cursor) && HEAP_PUSH(heap, &cursor, head_precedes);
    }
    merged = merged && merge_heap(&heap, take, context);
    for (size_t i = 0; cursors && i < count; i++)
        tape_cursor_free(&cursors[i]);
    free(cursors);
    ARRAY_FREE(heap);
    sorter->runs.count -= count;
    memmove(sorter->runs.items, sorter->runs.items + count,
            sorter->runs.count * sizeof(struct tape));
    return merged;
}

static bool append_to_run(void *writer, const struct record *record)
{
    struct record *place = tape_append(writer, sizeof *record);

    if (place)
        *place = *record;
    return place;
}

/* Makes a run of the first `run_count` runs or, if that is 0, of the records in memory. */
static bool write_run(struct sorter *sorter, size_t run_count)
{
    uint64_t size = sorter->records.count * sizeof(struct record);
    struct tape_writer writer;

    for (size_t i = 0; i < run_count; i++)
        size += sorter->runs.items[i].end - sorter->runs.items[i].start;
    bool written = tape_writer_start(&writer, sorter->space, size,
                                     LARGEST_RUN_BUFFER * sizeof(struct record)) &&
                   (run_count ? drain_runs(sorter, run_count, append_to_run, &writer)
                              : drain_memory(sorter, append_to_run, &writer)) &&
                   tape_flush(&writer) && ARRAY_PUSH(sorter->runs, writer.tape);
    tape_writer_free(&writer);
    return written;
}

bool sorter_add(struct sorter *sorter, const struct record *record)
{
    if (UNLIKELY(sorter->records.count == capacity_of(sorter)) && !write_run(sorter, 0))
        return false;
    return ARRAY_PUSH(sorter->records, *record);
}

bool sorter_drain(struct sorter *sorter, record_taker *take, void *context)
{
    size_t most_runs = MAX(capacity_of(sorter) / LEAST_RUN_BUFFER, 4);

    if (!sorter->runs.count)
        return drain_memory(sorter, take, context);
    if (!write_run(sorter, 0))
        return false;
    ARRAY_FREE(sorter->records);
    while (sorter->runs.count > most_runs)
        if (!write_run(sorter, MIN(sorter->runs.count - most_runs + 1, most_runs)))
            return false;
    return drain_runs(sorter, sorter->runs.count, take, context);
}

void sorter_free(struct sorter *sorter)
{
    ARRAY_FREE(sorter->records);
    ARRAY_FREE(sorter->runs);
}
