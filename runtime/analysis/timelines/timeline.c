#include "analysis/timelines/timeline.h"

#include <string.h>

bool timeline_grow(struct timeline *timeline)
{
    size_t total = MIN(MAX(2 * timeline->regions.count, 16), (size_t)NO_SEGMENT);

    if (timeline->regions.count + 2 > total || !ARRAY_RESERVE(timeline->starts, total) ||
        !ARRAY_RESERVE(timeline->regions, total))
        return false;
    timeline->regions.capacity = total; /* so that it speaks for both arrays, and for the limit */
    return true;
}

bool timeline_add_operation(struct timeline *timeline, struct dependency dependency,
                            struct operation operation)
{
    dependency.form = DEPENDENCY_PART;
    dependency.outlasts_segment = dependency.can_wait = true;
    dependency.part.operation = (uint32_t)timeline->operations.count;
    return ARRAY_PUSH(timeline->operations, operation) &&
           ARRAY_PUSH(timeline->dependencies, dependency);
}

static void trim(void *items_address, size_t *capacity, size_t count, size_t item_size)
{
    void *items;

    memcpy(&items, items_address, sizeof items);
    if (count < *capacity && (items = realloc(items, count * item_size))) {
        memcpy(items_address, &items, sizeof items);
        *capacity = count;
    }
}

#define TRIM(array, count) trim(&(array).items, &(array).capacity, count, sizeof *(array).items)

/* In place, since freeing a large block makes malloc() copy the next ones as they grow. */
static void shorten_regions(struct timeline *timeline)
{
    char *bytes = (char *)timeline->regions.items;
    size_t count = timeline->regions.count;
    uint32_t bits = 0;

    for (size_t i = 0; i < count; i++)
        bits |= timeline->regions.items[i];
    if (bits > UINT16_MAX)
        return;
    for (size_t i = 0; i < count; i++) {
        uint16_t region = (uint16_t)timeline->regions.items[i];

        memcpy(bytes + i * sizeof region, &region, sizeof region);
    }
    TRIM(timeline->regions, count / 2 + 1);
    timeline->short_regions = (uint16_t *)timeline->regions.items;
    timeline->regions.items = NULL;
}

bool timeline_end(struct timeline *timeline, int64_t end_ns, uint32_t region)
{
    for (size_t i = timeline->regions.count; i-- && timeline->starts.items[i] > end_ns;)
        timeline->starts.items[i] = end_ns;
    if (!timeline_add_segment(timeline, end_ns, region))
        return false;
    /* With thousands of ranks, the unused room of each would add up. */
    TRIM(timeline->starts, timeline->regions.count + 1);
    TRIM(timeline->regions, timeline->regions.count);
    TRIM(timeline->dependencies, timeline->dependencies.count + 1);
    TRIM(timeline->beats, timeline->beats.count + 1);
    shorten_regions(timeline);
    return true;
}

void timeline_free(struct timeline *timeline)
{
    ARRAY_FREE(timeline->starts);
    ARRAY_FREE(timeline->regions);
    free(timeline->short_regions);
    free(timeline->waiting_segments);
    ARRAY_FREE(timeline->dependencies);
    ARRAY_FREE(timeline->overflow);
    ARRAY_FREE(timeline->starvations);
    ARRAY_FREE(timeline->beats);
    ARRAY_FREE(timeline->what_if_borders);
    ARRAY_FREE(timeline->signals);
    ARRAY_FREE(timeline->unmatched);
    ARRAY_FREE(timeline->operations);
    ARRAY_FREE(timeline->sent_requests);
}
