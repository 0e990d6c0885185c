#include "report/tables.h"

#include "analysis/unseen_io.h"
#include "base/compiler.h"
#include "trace/json_text/json_values.h"
#include "verdict/cores.h"

#include <math.h>

enum {
    CAUSES_LISTED = 100
};

struct placed_rank {
    int32_t coordinate;
    int64_t busy_ns;
    size_t index;
};

json_t *waiting_or_null(const struct blame *blame, int64_t time_ns)
{
    return known_or_null(blame->has_communication || blame->world_size == 1 ? time_ns : UNKNOWN);
}

/* Only a run that is judged by its calls has its I/O and its time without a CPU apart. */
json_t *with_account(json_t *object, const struct rank_account *account, const struct blame *blame)
{
    object = with_field(object, "compute_ns", json_integer(account->compute_ns));
    object = with_field(object, "transfer_ns", waiting_or_null(blame, account->transfer_ns));
    object = with_field(object, "wait_ns", waiting_or_null(blame, account->wait_ns));
    object =
        with_field(object, "io_ns", known_or_null(blame->is_of_mpi ? account->io_ns : UNKNOWN));
    object = with_field(object, "unmatched_ns",
                        json_integer(account->unmatched_ns +
                                     (blame->has_communication ? 0 : account->transfer_ns)));
    object = with_field(object, "starved_ns",
                        known_or_null(blame->times_starving ? account->starved_ns : UNKNOWN));
    return with_field(object, "caused_wait_ns", waiting_or_null(blame, account->caused_wait_ns));
}

static int compare_places(const void *left, const void *right)
{
    const struct placed_rank *a = left, *b = right;

    return COMPARE(a->coordinate, b->coordinate) ?: COMPARE(a->busy_ns, b->busy_ns);
}

/* All ranks, by their coordinate and then by how busy they are. The caller frees them. */
static struct placed_rank *members_along(const struct run *run, const struct blame *blame,
                                         enum axis axis)
{
    struct placed_rank *members = calloc(run->ranks.count, sizeof *members);

    for (size_t i = 0; members && i < run->ranks.count; i++)
        members[i] =
            (struct placed_rank){run->ranks.items[i].label.coordinate[axis],
                                 account_total_ns(&blame->ranks[i]) - blame->ranks[i].wait_ns, i};
    if (members)
        qsort(members, run->ranks.count, sizeof *members, compare_places);
    return members;
}

static size_t group_size(const struct placed_rank *first, const struct placed_rank *end)
{
    size_t size = 1;

    while (first + size < end && first[size].coordinate == first->coordinate)
        size++;
    return size;
}

/* By rank index: how much busier it is than the median of the other ranks in its stage. */
static int64_t *excess_over_peers(const struct run *run, const struct blame *blame)
{
    struct placed_rank *members = members_along(run, blame, AXIS_PP);
    int64_t *excess_ns = members ? calloc(run->ranks.count, sizeof *excess_ns) : NULL;

    for (size_t first = 0, size; excess_ns && first < run->ranks.count; first += size) {
        const struct placed_rank *stage = members + first;

        size = group_size(stage, members + run->ranks.count);
        for (size_t i = 0; size > 1 && i < size; i++) {
            size_t low = (size - 2) / 2, high = (size - 1) / 2;

            excess_ns[stage[i].index] =
                stage[i].busy_ns -
                (stage[low + (low >= i)].busy_ns + stage[high + (high >= i)].busy_ns) / 2;
        }
    }
    free(members);
    return excess_ns;
}

static json_t *describe_cpu(struct cpu_use use)
{
    return !use.affinity ? json_null()
                         : json_pack("{so so so so}", "affinity", any_string(use.affinity),
                                     "running_ns", known_or_null(use.running_ns), "preempted_ns",
                                     known_or_null(use.preempted_ns), "blocked_ns",
                                     known_or_null(use.blocked_ns));
}

json_t *table_of_ranks(const struct run *run, const struct blame *blame, const int64_t *path_ns)
{
    int64_t *excess_ns = excess_over_peers(run, blame);
    json_t *table = excess_ns ? json_array() : NULL;

    for (size_t i = 0; table && i < run->ranks.count; i++) {
        const struct run_rank *rank = &run->ranks.items[i];
        json_t *row = json_pack("{si ss so}", "rank", rank->process->rank, "label",
                                rank->label_text, "host", any_string(rank->process->host));

        row = with_field(with_account(row, &blame->ranks[i], blame), "excess_ns",
                         json_integer(excess_ns[i]));
        row = with_field(row, "cpu", describe_cpu(cores_judged_use(blame, i)));
        table = with_item(table, with_field(row, "critical_path_ns",
                                            known_or_null(path_ns ? path_ns[i] : UNKNOWN)));
    }
    free(excess_ns);
    return table;
}

json_t *table_of_groups(const struct run *run, const struct blame *blame)
{
    json_t *table = json_array();

    for (enum axis axis = 0; table && axis < AXIS_COUNT; axis++) {
        struct placed_rank *members = members_along(run, blame, axis);

        if (!members)
            table = with_item(table, NULL);
        for (size_t first = 0, size; members && first < run->ranks.count; first += size) {
            struct rank_account total = {0};

            size = group_size(members + first, members + run->ranks.count);
            for (size_t i = first; i < first + size; i++)
                account_add(&total, &blame->ranks[members[i].index]);
            if (members[first].coordinate != LABEL_UNKNOWN)
                table =
                    with_item(table, with_account(json_pack("{ss si si}", "axis", axis_name(axis),
                                                            "coordinate", members[first].coordinate,
                                                            "ranks", (int)size),
                                                  &total, blame));
        }
        free(members);
    }
    return table;
}

json_t *table_of_causes(const struct run *run, const struct blame *blame)
{
    const struct cause *causes = blame->causes.items;
    json_t *table = json_array();

    for (size_t i = 0;
         causes && i < MIN(blame->causes.count, CAUSES_LISTED) && causes[i].caused_wait_ns; i++)
        table = with_item(table, json_pack("{si so sI sI}", "rank",
                                           run->ranks.items[causes[i].rank_index].process->rank,
                                           "region", any_string(causes[i].region), "caused_wait_ns",
                                           (json_int_t)causes[i].caused_wait_ns, "knock_on_ns",
                                           (json_int_t)causes[i].knock_on_ns));
    return table;
}

json_t *efficiencies_of(const struct run *run, const struct analysis *analysis, double ideal_ns)
{
    const struct blame *blame = &analysis->blame;
    double mean_ns = 0, most_ns = 0, elapsed_ns = (double)blame->elapsed_ns;

    for (size_t i = 0; i < run->ranks.count; i++) {
        mean_ns += (double)blame->ranks[i].compute_ns / (double)run->ranks.count;
        most_ns = MAX(most_ns, (double)blame->ranks[i].compute_ns);
    }
    if (!blame->has_communication || most_ns <= 0 || unseen_io_of(analysis).may_bound_run)
        return json_null();
    bool is_known = ideal_ns > 0;

    ideal_ns = MIN(MAX(ideal_ns, most_ns), elapsed_ns);
    return json_pack("{sf sf sf so so sn}", "load_balance", mean_ns / most_ns, "communication",
                     most_ns / elapsed_ns, "parallel", mean_ns / elapsed_ns, "serialisation",
                     is_known ? json_real(most_ns / ideal_ns) : json_null(), "transfer",
                     is_known ? json_real(ideal_ns / elapsed_ns) : json_null(), "openmp");
}

json_t *heat_map_of(const struct run *run, const struct blame *blame)
{
    struct period period = blame_period(blame);
    double column_ns = (double)MAX(period.to_ns - period.from_ns, 1) / HEAT_COLUMNS;
    json_t *rows = json_array();

    for (size_t i = 0; i < run->ranks.count; i++) {
        json_t *row = json_array();

        for (size_t column = 0; column < HEAT_COLUMNS; column++)
            row = with_item(
                row, json_integer(llround(
                         MIN(blame->heat_ns[i * HEAT_COLUMNS + column] / column_ns, 1) * 1000)));
        rows = with_item(rows, row);
    }
    return json_pack("{sI sI so}", "from_ns", (json_int_t)period.from_ns, "column_ns",
                     (json_int_t)llround(column_ns), "waiting", rows);
}
