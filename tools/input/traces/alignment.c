#include "input/traces/alignment.h"

#include "input/traces/collective_fit.h"
#include "input/traces/markers.h"
#include "trace/json_text/json_values.h"

#include <math.h>
#include <string.h>

enum {
    /* Per file, or a large job whose collectives conflict would try every pair of ranks. */
    FAILED_FIT_LIMIT = 8
};

struct breadth_first_search {
    struct trace_set *set;
    size_t *queue, queued;
    struct {
        bool is_reached;
        int failures;
    } * files;
};

static bool may_share_collectives(const struct trace_file *a, const struct trace_file *b)
{
    return a->rank != b->rank && a->replica == b->replica &&
           !strcmp(a->name.profile, b->name.profile) && !strcmp(a->name.stage, b->name.stage) &&
           share_collectives(a, b);
}

static bool try_to_reach(struct breadth_first_search *search, size_t from, size_t to)
{
    struct trace_file *known = search->set->files.items[from], *file = search->set->files.items[to];
    struct collective_fit fit;

    if (search->files[to].is_reached || search->files[to].failures == FAILED_FIT_LIMIT ||
        !may_share_collectives(known, file))
        return true;
    if (!fit_collectives(known, file, &fit))
        return false;
    if (fit.why_declined) {
        search->files[to].failures++;
        if (!file->why_declined || fit.pairs > file->evidence) {
            file->why_declined = fit.why_declined;
            file->evidence = fit.pairs;
        }
        return true;
    }
    search->files[to].is_reached = true;
    search->queue[search->queued++] = to;
    file->method = ALIGNED_BY_COLLECTIVES;
    file->evidence = fit.pairs;
    file->why_declined = NULL;
    file->residual_ns = fit.error_ns + known->residual_ns;
    file->clock.drift = fit.line.slope;
    if (known->clock.error_ns != UNKNOWN)
        file->clock.error_ns = known->clock.error_ns + fit.error_ns;
    return ARRAY_PUSH(file->clock.knots, fit.line);
}

/* Breadth first, because errors add up along a path. Files that the reference does not reach are
 * still aligned among each other. */
static bool search_all(struct breadth_first_search *search)
{
    const struct trace_set *set = search->set;
    size_t next_root = 0;

    for (size_t i = 0; i < set->files.count; i++)
        if ((search->files[i].is_reached = set->files.items[i]->method != ALIGNED_BY_WALL))
            search->queue[search->queued++] = i;
    for (size_t done = 0; done < set->files.count; done++) {
        if (done == search->queued) {
            while (search->files[next_root].is_reached)
                next_root++;
            search->files[next_root].is_reached = true;
            search->queue[search->queued++] = next_root;
        }
        for (size_t to = 0; to < set->files.count; to++)
            if (!try_to_reach(search, search->queue[done], to))
                return false;
    }
    return true;
}

static bool align_by_collectives(struct trace_set *set)
{
    struct breadth_first_search search = {.set = set,
                                          .queue = calloc(set->files.count, sizeof *search.queue),
                                          .files = calloc(set->files.count, sizeof *search.files)};
    bool aligned = search.queue && search.files && search_all(&search);

    free(search.queue);
    free(search.files);
    return aligned;
}

bool align_files(struct trace_set *set)
{
    const struct trace_file *first = set->files.items[0];
    enum align_choice choice = set->options.align;

    FOR_EACH_FILE (set, file) {
        /* Pieces that were cut from one run have its time 0. */
        bool is_reference = file == first || (file->is_ours && file->has_anchor &&
                                              file->anchor_ns == first->anchor_ns);

        file->method = is_reference ? ALIGNED_AS_REFERENCE : ALIGNED_BY_WALL;
        file->clock.error_ns = is_reference ? 0 : UNKNOWN;
    }
    if (set->files.count == 1 || choice == ALIGN_NONE)
        return true;
    return (choice == ALIGN_COLLECTIVES || align_by_markers(set)) &&
           (choice == ALIGN_MARKERS || align_by_collectives(set));
}

int64_t alignment_offset_ns(struct trace_file *file)
{
    return clock_model_offset(&file->clock, file->first_ns + file->shift_ns);
}

json_t *describe_alignment(struct trace_file *file)
{
    static const char *const methods[] = {[ALIGNED_BY_WALL] = "wall",
                                          [ALIGNED_AS_REFERENCE] = "reference",
                                          [ALIGNED_BY_MARKERS] = "markers",
                                          [ALIGNED_BY_COLLECTIVES] = "collectives"};

    return json_pack("{ss sI sf so ss?}", "method",
                     file->method || file->has_anchor ? methods[file->method] : "none", "offset_ns",
                     (json_int_t)alignment_offset_ns(file), "drift_ppm",
                     round(file->clock.drift * 1e12) / 1e6, "error_ns",
                     known_or_null(file->clock.error_ns), "declined", file->why_declined);
}
