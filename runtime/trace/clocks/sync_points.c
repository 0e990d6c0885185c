#include "trace/clocks/sync_points.h"

#include "base/compiler.h"
#include "trace/clocks/clock_model.h"

#include <string.h>

#define TIME_LIMIT_NS (INT64_C(1) << 58)

enum {
    /* Between the program's reading of a clock and our own. */
    SNAPSHOT_ERROR_NS = 1000
};

struct sighting {
    const struct sync_point *point;
    size_t source, clock;
};

/* At `time_ns[0]` on the first clock, the second read `time_ns[1]`, give or take the error. */
struct link {
    size_t clocks[2];
    int64_t time_ns[2];
    int64_t error_ns;
};

/* An outside clock is one more node, through which those that read it are linked. */
struct node {
    ARRAY(struct marker) markers;
    struct clock_model model;
    bool is_known;
};

struct graph {
    ARRAY(struct link) links;
    ARRAY(struct node) nodes;
};

static bool is_snapshot(const struct sighting *sighting)
{
    return sighting->point->at.reading_ns != NO_SYNC_TIME;
}

static bool is_issued(const struct sighting *sighting)
{
    return sighting->point->at.issued_ns != NO_SYNC_TIME;
}

static bool is_time(int64_t ns)
{
    return ns > -TIME_LIMIT_NS && ns < TIME_LIMIT_NS;
}

static int compare_names(const struct sighting *a, const struct sighting *b)
{
    return is_snapshot(a) != is_snapshot(b) ? is_snapshot(a) - is_snapshot(b)
                                            : strcmp(a->point->name, b->point->name);
}

/* Within one name: the issuer first, then each source's points in order of time. */
static int compare_sightings(const void *left, const void *right)
{
    const struct sighting *a = left, *b = right;

    return compare_names(a, b)
               ?: is_issued(b) - is_issued(a)
               ?: COMPARE(a->source, b->source)
               ?: COMPARE(a->point->at.time_ns, b->point->at.time_ns);
}

static size_t length_of_run(const struct sighting *first, const struct sighting *end)
{
    const struct sighting *at = first;

    while (at < end && at->source == first->source && is_issued(at) == is_issued(first))
        at++;
    return (size_t)(at - first);
}

/* An id that is used again pairs up in order, if both sides have it equally often. With several
 * issuers there is no telling whom an answer was for. */
static bool link_by_id(struct graph *graph, const struct sighting *issuer,
                       const struct sighting *end)
{
    size_t count = length_of_run(issuer, end);

    if (!is_issued(issuer) || (issuer + count < end && is_issued(issuer + count)))
        return true;
    for (const struct sighting *other = issuer + count; other < end;
         other += length_of_run(other, end)) {
        for (size_t i = 0, pairs = length_of_run(other, end) == count ? count : 0; i < pairs; i++) {
            const struct sync_point_block *asked = &issuer[i].point->at;
            int64_t half_ns = (asked->time_ns - asked->issued_ns + 1) / 2;
            struct link link = {{issuer->clock, other->clock},
                                {asked->issued_ns + half_ns, other[i].point->at.time_ns},
                                half_ns + 1};

            if (!ARRAY_PUSH(graph->links, link))
                return false;
        }
    }
    return true;
}

static bool link_by_snapshots(struct graph *graph, const struct sighting *first,
                              const struct sighting *end)
{
    size_t node = graph->nodes.count;

    for (const struct sighting *at = first; at < end; at++) {
        int64_t since_ns;

        if (!__builtin_sub_overflow(at->point->at.reading_ns, first->point->at.reading_ns,
                                    &since_ns) &&
            is_time(since_ns) &&
            !ARRAY_PUSH(graph->links, (struct link){{at->clock, node},
                                                    {at->point->at.time_ns, since_ns},
                                                    SNAPSHOT_ERROR_NS}))
            return false;
    }
    return ARRAY_EXTEND(graph->nodes, node + 1);
}

static bool find_links(struct graph *graph, const struct sync_source *sources, size_t source_count)
{
    ARRAY(struct sighting) all = {0};
    bool has_memory = true;

    for (size_t source = 0; source < source_count; source++) {
        for (size_t i = 0; has_memory && i < sources[source].point_count; i++) {
            struct sighting sighting = {&sources[source].points[i], source, sources[source].clock};
            const struct sync_point_block *at = &sighting.point->at;

            if (is_time(at->time_ns) &&
                (!is_issued(&sighting) || (is_time(at->issued_ns) && at->issued_ns <= at->time_ns)))
                has_memory = ARRAY_PUSH(all, sighting);
        }
    }
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, compare_sightings);
    for (size_t first = 0, end; has_memory && first < all.count; first = end) {
        for (end = first; end < all.count && !compare_names(&all.items[first], &all.items[end]);)
            end++;
        has_memory = (is_snapshot(&all.items[first]) ? link_by_snapshots : link_by_id)(
            graph, all.items + first, all.items + end);
    }
    ARRAY_FREE(all);
    return has_memory;
}

static int compare_markers(const void *a, const void *b)
{
    return COMPARE(((const struct marker *)a)->local_ns, ((const struct marker *)b)->local_ns);
}

static bool fit_clock(struct node *node)
{
    const struct marker *markers = node->markers.items;
    size_t count = node->markers.count;

    qsort(node->markers.items, count, sizeof *markers, compare_markers);
    node->is_known = true;
    return clock_model_fit(&node->model,
                           &(struct clock_evidence){.measured = markers,
                                                    .measured_count = count,
                                                    .first_event_ns = markers[0].local_ns,
                                                    .last_event_ns = markers[count - 1].local_ns});
}

/* Gives markers to the clocks that are one link from a known one. */
static bool spread(struct graph *graph, bool *found_any)
{
    *found_any = false;
    for (size_t i = 0; i < 2 * graph->links.count; i++) {
        const struct link *link = &graph->links.items[i / 2];
        struct node *from = &graph->nodes.items[link->clocks[i % 2]];
        struct node *to = &graph->nodes.items[link->clocks[1 - i % 2]];
        int64_t from_ns = link->time_ns[i % 2], to_ns = link->time_ns[1 - i % 2];

        if (!from->is_known || to->is_known)
            continue;
        int64_t offset_ns = from_ns + clock_model_offset(&from->model, from_ns) - to_ns;
        int64_t error_ns = link->error_ns + MAX(from->model.error_ns, 0);
        if (is_time(offset_ns) && is_time(error_ns) &&
            !ARRAY_PUSH(to->markers,
                        (struct marker){to_ns, offset_ns - error_ns, offset_ns + error_ns}))
            return false;
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        struct node *node = &graph->nodes.items[i];

        if (!node->is_known && node->markers.count && !(*found_any = fit_clock(node)))
            return false;
    }
    return true;
}

bool sync_points_relate(const struct sync_source *sources, size_t source_count,
                        struct synced_clock *clocks, size_t clock_count)
{
    struct graph graph = {0};
    bool has_memory =
        ARRAY_EXTEND(graph.nodes, clock_count) && find_links(&graph, sources, source_count);

    for (size_t i = 0; has_memory && i < clock_count; i++)
        graph.nodes.items[i].is_known = clocks[i].is_reference;
    for (bool found_any = true; has_memory && found_any;)
        has_memory = spread(&graph, &found_any);
    for (size_t i = 0; i < graph.nodes.count; i++) {
        struct node *node = &graph.nodes.items[i];

        for (size_t at = 0; has_memory && i < clock_count && at < node->markers.count; at++)
            has_memory = ARRAY_PUSH(clocks[i].markers, node->markers.items[at]);
        ARRAY_FREE(node->markers);
        clock_model_free(&node->model);
    }
    ARRAY_FREE(graph.nodes);
    ARRAY_FREE(graph.links);
    return has_memory;
}
