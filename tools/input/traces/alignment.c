#include "input/traces/alignment.h"

#include "input/traces/collective_fit.h"
#include "input/traces/markers.h"
#include "trace/json_text/json_values.h"

#include <math.h>
#include <string.h>

enum {
    /* A large job would try every pair of files. So a file is fitted only to so many, and to those
     * of nearby ranks, which may share its host. While it has no good fit, it tries a sample of the
     * rest. */
    FIT_LIMIT = 8,
    SAMPLED_FITS = 64,
    GOOD_FIT_NS = 150000,
    NEARBY_RANKS = 8,
    /* How much less the error counts that a known file already has. */
    INHERITED_PART = 8
};

struct tie {
    bool is_aligned;
    size_t offers;                  /* of files that share some kernels with it */
    const struct trace_file *known; /* with the best fit so far, or NULL */
    struct collective_fit fit;
};

static bool may_share_collectives(const struct trace_file *a, const struct trace_file *b)
{
    return a->rank != b->rank && a->replica == b->replica &&
           !strcmp(a->name.profile, b->name.profile) && !strcmp(a->name.stage, b->name.stage) &&
           share_collectives(a, b);
}

static int64_t doubt_of(const struct trace_file *known, const struct collective_fit *fit)
{
    return fit->doubt_ns + known->residual_ns / INHERITED_PART;
}

static bool is_worth_fitting(const struct trace_file *known, const struct trace_file *file,
                             struct tie *tie, size_t file_count)
{
    bool lacks_good_fit = !tie->known || tie->fit.doubt_ns > GOOD_FIT_NS;

    return tie->offers++ < FIT_LIMIT || llabs((int64_t)known->rank - file->rank) < NEARBY_RANKS ||
           (lacks_good_fit &&
            (tie->offers + (uint32_t)file->rank) % (1 + (file_count - 1) / SAMPLED_FITS) == 0);
}

static bool try_to_tie(struct trace_file *known, struct trace_file *file, struct tie *tie,
                       size_t file_count)
{
    struct collective_fit fit;

    if (tie->is_aligned || !may_share_collectives(known, file) ||
        !is_worth_fitting(known, file, tie, file_count))
        return true;
    if (!fit_collectives(known, file, &fit))
        return false;
    if (fit.why_declined && (!file->why_declined || fit.pairs > file->evidence)) {
        file->why_declined = fit.why_declined;
        file->evidence = fit.pairs;
    }
    if (!fit.why_declined &&
        (!tie->known || doubt_of(known, &fit) < doubt_of(tie->known, &tie->fit))) {
        tie->known = known;
        tie->fit = fit;
    }
    return true;
}

static bool apply(struct trace_file *file, const struct tie *tie)
{
    file->method = ALIGNED_BY_COLLECTIVES;
    file->evidence = tie->fit.pairs;
    file->why_declined = NULL;
    file->residual_ns = tie->fit.error_ns + tie->known->residual_ns;
    file->clock.drift = tie->fit.line.slope;
    if (tie->known->clock.error_ns != UNKNOWN)
        file->clock.error_ns = tie->known->clock.error_ns + tie->fit.error_ns;
    return ARRAY_PUSH(file->clock.knots, tie->fit.line);
}

/* The file with the best tie, or else the first that is not aligned. There must be one. */
static size_t choose_next(const struct tie *ties, size_t count)
{
    size_t best = 0;

    while (ties[best].is_aligned)
        best++;
    for (size_t i = best + 1; i < count; i++)
        if (!ties[i].is_aligned && ties[i].known &&
            (!ties[best].known ||
             doubt_of(ties[i].known, &ties[i].fit) < doubt_of(ties[best].known, &ties[best].fit)))
            best = i;
    return best;
}

static bool offer_to_all(struct trace_set *set, struct tie *ties, size_t known)
{
    for (size_t i = 0; i < set->files.count; i++)
        if (!try_to_tie(set->files.items[known], set->files.items[i], &ties[i], set->files.count))
            return false;
    return true;
}

/* The best fits come first, so that ranks which meet most closely agree best. Files that the
 * reference does not reach are still aligned among each other. */
static bool align_by_collectives(struct trace_set *set)
{
    size_t count = set->files.count, left = count;
    struct tie *ties = calloc(count, sizeof *ties);
    bool has_memory = ties;

    for (size_t i = 0; has_memory && i < count; i++)
        left -= ties[i].is_aligned = set->files.items[i]->method != ALIGNED_BY_WALL;
    for (size_t i = 0; has_memory && i < count; i++)
        has_memory = !ties[i].is_aligned || offer_to_all(set, ties, i);
    for (; has_memory && left; left--) {
        size_t next = choose_next(ties, count);

        ties[next].is_aligned = true;
        has_memory = (!ties[next].known || apply(set->files.items[next], &ties[next])) &&
                     offer_to_all(set, ties, next);
    }
    free(ties);
    return has_memory;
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
