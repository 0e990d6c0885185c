#include "report/cores.h"

#include "base/compiler.h"
#include "base/cpu_list.h"
#include "trace/json_text/json_values.h"

#include <string.h>

struct placement {
    const struct process *process;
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

static struct placement placement_of(const struct process *process)
{
    const struct details *facts = details_in(&process->facts);
    struct placement placement = {process, details_text(facts, "affinity") ?: "", UNKNOWN, 0,
                                  false};

    if (*placement.affinity && !strpbrk(placement.affinity, ",-"))
        placement.core = details_integer(facts, "core", UNKNOWN);
    struct cpu_list cores = cores_of(&placement);
    placement.core_count = cpu_list_count(&cores);
    return placement;
}

static int compare_placements(const void *left, const void *right)
{
    const struct placement *a = left, *b = right;

    return strcmp(a->process->host, b->process->host)
               ?: COMPARE(a->core_count, b->core_count) ?: COMPARE(a->process->rank, b->process->rank);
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
        ranks[count++] = other->process->rank;
    }
    if (count <= widest->core_count || !cpu_list_write(&cpus, text))
        return table;
    json_t *list = json_array();
    qsort(ranks, count, sizeof *ranks, compare_ranks);
    for (size_t i = 0; i < count; i++)
        list = with_item(list, json_integer(ranks[i]));
    return with_item(table,
                     json_pack("{so so sI ss}", "host", any_string(widest->process->host), "ranks",
                               list, "cores", (json_int_t)widest->core_count, "cpus", text));
}

json_t *cores_find_shared(const struct run *run)
{
    struct placement *all = calloc(run->ranks.count, sizeof *all);
    int32_t *ranks = calloc(run->ranks.count, sizeof *ranks);
    json_t *table = all && ranks ? json_array() : NULL;
    size_t count = 0;

    for (size_t i = 0; table && i < run->ranks.count; i++) {
        all[count] = placement_of(run->ranks.items[i].process);
        count += all[count].core_count && *all[count].process->host;
    }
    if (count)
        qsort(all, count, sizeof *all, compare_placements);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(all[end].process->host, all[first].process->host) == 0)
            end++;
        for (size_t i = first; i < end; i++)
            if (!all[i].is_counted)
                table = with_crowd(table, all + first, all + end, &all[i], ranks);
    }
    free(all);
    free(ranks);
    return table;
}

json_t *cores_describe_rank(const struct process *process, int64_t elapsed_ns)
{
    static const char *const keys[] = {"running_ns", "preempted_ns", "blocked_ns"};
    const struct details *facts = details_in(&process->facts);
    const char *affinity = details_text(facts, "affinity");
    double total_ns = 0;

    if (!affinity)
        return json_null();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        total_ns += (double)details_integer(facts, keys[i], 0);
    /* A piece of a trace still has the totals of the whole run. */
    bool fits = total_ns < 1.25 * (double)elapsed_ns;
    json_t *cpu = json_pack("{so}", "affinity", any_string(affinity));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        cpu = with_field(cpu, keys[i],
                         known_or_null(fits ? details_integer(facts, keys[i], UNKNOWN) : UNKNOWN));
    return cpu;
}
