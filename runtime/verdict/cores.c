#include "verdict/cores.h"

#include "base/compiler.h"
#include "base/cpu_list.h"
#include "trace/json_text/json_values.h"

#include <string.h>

struct placement {
    const struct rank_identity *rank;
    const char *affinity;
    int64_t core; /* of a rank on one CPU, or UNKNOWN */
    size_t core_count;
    bool is_counted;
};

static struct cpu_list cores_of(const struct placement *placement)
{
    struct cpu_list cores = {0};

    if (placement->core >= 0)
        cpu_list_add(&cores, placement->core);
    else if (!cpu_list_read(&cores, placement->affinity))
        cores = (struct cpu_list){0};
    return cores;
}

static struct placement placement_of(const struct rank_identity *rank)
{
    struct placement placement = {rank, rank->cpu.affinity ?: "", UNKNOWN, 0, false};

    if (*placement.affinity && !strpbrk(placement.affinity, ",-"))
        placement.core = rank->cpu.core;
    struct cpu_list cores = cores_of(&placement);
    placement.core_count = cpu_list_count(&cores);
    return placement;
}

static int compare_placements(const void *left, const void *right)
{
    const struct placement *a = left, *b = right;

    return strcmp(a->rank->host, b->rank->host)
               ?: COMPARE(a->core_count, b->core_count) ?: COMPARE(a->rank->rank, b->rank->rank);
}

static int compare_ranks(const void *left, const void *right)
{
    return COMPARE(*(const int32_t *)left, *(const int32_t *)right);
}

/* Adds a row if more of a host's ranks are confined to the cores of `widest` than there are. */
static json_t *with_crowd(json_t *table, struct placement *first, const struct placement *end,
                          const struct placement *widest, int32_t *ranks)
{
    struct cpu_list cores = cores_of(widest), cpus = {0};
    char text[CPU_LIST_TEXT_SIZE];
    size_t count = 0;

    for (struct placement *other = first; other < end; other++) {
        struct cpu_list own = cores_of(other);

        if (!other->core_count || !cpu_list_lies_within(&own, &cores))
            continue;
        other->is_counted |= other->core_count == widest->core_count;
        IGNORE(cpu_list_read(&cpus, other->affinity));
        ranks[count++] = other->rank->rank;
    }
    if (count <= widest->core_count || !cpu_list_write(&cpus, text))
        return table;
    json_t *list = json_array();
    qsort(ranks, count, sizeof *ranks, compare_ranks);
    for (size_t i = 0; i < count; i++)
        list = with_item(list, json_integer(ranks[i]));
    return with_item(table,
                     json_pack("{so so sI ss}", "host", any_string(widest->rank->host), "ranks",
                               list, "cores", (json_int_t)widest->core_count, "cpus", text));
}

json_t *cores_find_shared(const struct blame *blame)
{
    struct placement *all = calloc(blame->rank_count, sizeof *all);
    int32_t *ranks = calloc(blame->rank_count, sizeof *ranks);
    json_t *table = all && ranks ? json_array() : NULL;
    size_t count = 0;

    for (size_t i = 0; table && i < blame->rank_count; i++) {
        all[count] = placement_of(&blame->identities[i]);
        count += all[count].core_count && *all[count].rank->host;
    }
    if (count)
        qsort(all, count, sizeof *all, compare_placements);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(all[end].rank->host, all[first].rank->host) == 0)
            end++;
        for (size_t i = first; i < end; i++)
            if (!all[i].is_counted)
                table = with_crowd(table, all + first, all + end, &all[i], ranks);
    }
    free(all);
    free(ranks);
    return table;
}

struct cpu_use cores_judged_use(const struct blame *blame, size_t index)
{
    struct cpu_use use = blame->identities[index].cpu;
    double total_ns = (double)MAX(use.running_ns, 0) + (double)MAX(use.preempted_ns, 0) +
                      (double)MAX(use.blocked_ns, 0);

    /* A piece of a trace still has the totals of the whole run. */
    if (!use.affinity || total_ns >= 1.25 * (double)blame->elapsed_ns)
        use.running_ns = use.preempted_ns = use.blocked_ns = UNKNOWN;
    return use;
}
