#include "analysis/blame.h"

#include "base/compiler.h"

#include <string.h>

bool blame_start(struct blame *blame, const struct run *run, int64_t start_ns, int64_t end_ns)
{
    blame->start_ns = start_ns;
    blame->elapsed_ns = MAX(end_ns - start_ns, 0);
    blame->ranks = calloc(run->ranks.count, sizeof *blame->ranks);
    blame->heat_ns = calloc(run->ranks.count * HEAT_COLUMNS, sizeof *blame->heat_ns);
    return blame->ranks && blame->heat_ns;
}

void blame_add_wait(struct blame *blame, size_t rank_index, int64_t from_ns, int64_t to_ns)
{
    double width_ns = (double)MAX(blame->elapsed_ns, 1) / HEAT_COLUMNS;
    double from = (double)MAX(from_ns - blame->start_ns, 0) / width_ns;
    double to = MIN((double)(to_ns - blame->start_ns) / width_ns, HEAT_COLUMNS);

    blame->ranks[rank_index].wait_ns += to_ns - from_ns;
    for (int column = (int)MIN(from, HEAT_COLUMNS); column < to; column++)
        blame->heat_ns[rank_index * HEAT_COLUMNS + (size_t)column] +=
            (float)((MIN(to, column + 1) - MAX(from, column)) * width_ns);
}

bool blame_add_cause(struct blame *blame, size_t rank_index, const char *region,
                     int64_t caused_wait_ns, int64_t knock_on_ns)
{
    struct cause cause = {(uint32_t)rank_index, strdup(region), caused_wait_ns, knock_on_ns};

    blame->ranks[rank_index].caused_wait_ns += caused_wait_ns;
    if (cause.region && ARRAY_PUSH(blame->causes, cause))
        return true;
    free(cause.region);
    return false;
}

double blame_judged_share(const struct blame *blame)
{
    double elapsed_ns = (double)blame->elapsed_ns;

    return blame->unjudged_ns ? elapsed_ns / (elapsed_ns + (double)blame->unjudged_ns) : 1;
}

void blame_free(struct blame *blame)
{
    for (size_t i = 0; i < blame->causes.count; i++)
        free(blame->causes.items[i].region);
    ARRAY_FREE(blame->causes);
    free(blame->ranks);
    free(blame->heat_ns);
    *blame = (struct blame){0};
}
