#include "query/distribution.h"

#include "base/compiler.h"

#include <math.h>
#include <stdlib.h>

struct bin {
    int64_t ns, count;
};

static size_t first_count(const struct distribution *distribution)
{
    return (size_t)MIN(distribution->count, FIRST_DURATIONS);
}

/* Leaves the total as it is. */
ALWAYS_INLINE bool count_duration(struct distribution *distribution, int64_t ns, int64_t times)
{
    for (; UNLIKELY(distribution->count < FIRST_DURATIONS) && times; times--)
        distribution->first_ns[distribution->count++] = ns;
    if (UNLIKELY(!times))
        return true;
    uint64_t *count = map_insert(&distribution->counts, (uint64_t)ns);

    if (!count)
        return false;
    *count += (uint64_t)times;
    distribution->count += times;
    return true;
}

bool distribution_add(struct distribution *distribution, int64_t ns)
{
    add_to(&distribution->total_ns, ns);
    return count_duration(distribution, ns, 1);
}

bool distribution_add_all(struct distribution *distribution, const struct distribution *more)
{
    const struct map_entry *entries = more->counts.entries;
    bool has_memory = map_reserve(&distribution->counts, more->counts.count);

    add_to(&distribution->total_ns, more->total_ns);
    for (size_t i = 0; has_memory && i < first_count(more); i++)
        has_memory = count_duration(distribution, more->first_ns[i], 1);
    for (size_t i = 0; has_memory && i < more->counts.capacity; i++)
        has_memory = !entries[i].used || count_duration(distribution, (int64_t)entries[i].key,
                                                        (int64_t)entries[i].value);
    return has_memory;
}

static int compare_bins(const void *a, const void *b)
{
    return COMPARE(((const struct bin *)a)->ns, ((const struct bin *)b)->ns);
}

/* The nearest rank: the least duration that so many percent do not exceed. */
static int64_t percentile(const struct bin *bin, int64_t count, int percent)
{
    for (int64_t seen = bin->count; seen * 100 < count * percent; seen += bin->count)
        bin++;
    return bin->ns;
}

/* Rounding must not depend on which durations came first. Returns how many are left. */
static size_t join_equal_bins(struct bin *bins, size_t count)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        if (kept && bins[kept - 1].ns == bins[i].ns)
            bins[kept - 1].count += bins[i].count;
        else
            bins[kept++] = bins[i];
    }
    return kept;
}

static void describe_bins(const struct bin *bins, size_t bin_count, int64_t count,
                          struct cell *cells)
{
    long double sum = 0, squares = 0;

    for (const struct bin *bin = bins; bin < bins + bin_count; bin++)
        sum += (long double)bin->ns * bin->count;
    long double mean = sum / count;

    for (const struct bin *bin = bins; bin < bins + bin_count; bin++)
        squares += (bin->ns - mean) * (bin->ns - mean) * bin->count;
    *cells++ = DURATION_CELL(llroundl(mean));
    *cells++ = DURATION_CELL(bins[0].ns);
    *cells++ = DURATION_CELL(bins[bin_count - 1].ns);
    *cells++ = DURATION_CELL(llroundl(sqrtl(squares / count)));
    *cells++ = DURATION_CELL(percentile(bins, count, 50));
    *cells++ = DURATION_CELL(percentile(bins, count, 90));
    *cells = DURATION_CELL(percentile(bins, count, 99));
}

bool distribution_describe(const struct distribution *distribution,
                           struct cell cells[STATISTICS_COUNT])
{
    const struct map *counts = &distribution->counts;
    struct bin *bins = calloc(counts->count + FIRST_DURATIONS, sizeof *bins);
    size_t bin_count = 0;

    if (!bins)
        return false;
    for (size_t i = 0; i < STATISTICS_COUNT; i++)
        cells[i] = NULL_CELL;
    for (size_t i = 0; i < first_count(distribution); i++)
        bins[bin_count++] = (struct bin){distribution->first_ns[i], 1};
    for (size_t i = 0; i < counts->capacity; i++)
        if (counts->entries[i].used)
            bins[bin_count++] =
                (struct bin){(int64_t)counts->entries[i].key, (int64_t)counts->entries[i].value};
    qsort(bins, bin_count, sizeof *bins, compare_bins);
    if (bin_count)
        describe_bins(bins, join_equal_bins(bins, bin_count), distribution->count, cells);
    free(bins);
    return true;
}

void distribution_free(struct distribution *distribution)
{
    map_free(&distribution->counts);
}
