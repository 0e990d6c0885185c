/* Topics about when threads ran, where, and why not. */
#include "base/cpu_list.h"
#include "query/topics.h"

#include <string.h>

#define NO_SWITCHES "no context switches are selected; 'rankweave run --scheduling' records them"

struct scheduling_row {
    struct group_row row;
    int64_t running_ns, preempted_ns, blocked_ns, preemptions, blocks, migrations;
    struct cpu_list cpus;
};

static bool is_state(const struct item *item, const char *state)
{
    return strcmp(item->site->name, state) == 0;
}

/* The CPU on which the thread ran before this item, or UNKNOWN. */
static int64_t follow_cpu(struct answer *answer, const struct item *item)
{
    uint64_t *known = map_insert(answer->state, item->thread->hash);

    if (!answer_check(answer, known))
        return UNKNOWN;
    int64_t before = (int64_t)*known - 1, cpu = item_integer(item, "cpu", UNKNOWN);

    if (is_state(item, "running"))
        *known = cpu >= 0 && cpu < CPU_LIMIT ? (uint64_t)cpu + 1 : 0;
    return before;
}

static void forget_cpus(struct answer *answer)
{
    map_free(answer->state);
}

static void count_state(struct answer *answer, const struct item *item)
{
    int64_t before = follow_cpu(answer, item), cpu = item_integer(item, "cpu", UNKNOWN);
    struct scheduling_row *row = item->is_selected ? answer_row(answer, item, 0, NULL) : NULL;

    if (!row)
        return;
    row->row.name = "";
    if (is_state(item, "running")) {
        add_to(&row->running_ns, item->duration_ns);
        row->migrations += before >= 0 && cpu >= 0 && cpu != before;
        cpu_list_add(&row->cpus, cpu);
    } else if (is_state(item, "preempted")) {
        add_to(&row->preempted_ns, item->duration_ns);
        row->preemptions++;
    } else {
        add_to(&row->blocked_ns, item->duration_ns);
        row->blocks++;
    }
}

static void write_scheduling(struct answer *answer, const struct group_row *row)
{
    const struct scheduling_row *sums = (const struct scheduling_row *)row;
    char cpus[CPU_LIST_TEXT_SIZE];
    bool fits = cpu_list_write(&sums->cpus, cpus);

    answer_write(answer, row,
                 CELLS(DURATION_CELL(sums->running_ns), DURATION_CELL(sums->preempted_ns),
                       DURATION_CELL(sums->blocked_ns), INTEGER_CELL(sums->preemptions),
                       INTEGER_CELL(sums->blocks), INTEGER_CELL(sums->migrations),
                       cell_if(fits, text_cell(cpus))));
}

static void list_switch(struct answer *answer, const struct item *item)
{
    int64_t cpu = follow_cpu(answer, item);

    if (item->is_selected && !is_state(item, "running"))
        answer_list(answer, item->thread,
                    CELLS(MOMENT_CELL(item->start_ns), known_cell(cpu), text_cell(item->site->name),
                          DURATION_CELL(item->duration_ns)));
}

#define WITH_CPUS                                                                       \
    .sees_unselected = true, .state_size = sizeof(struct map), .end_rank = forget_cpus, \
    .when_absent = NO_SWITCHES

const struct topic scheduling_topics[] = {
    {"scheduling", "how long each thread ran, where, and how often it was moved",
     "running_ns preempted_ns blocked_ns preemptions blocks migrations cpus", NULL, ROLE_SCHEDULING,
     WITH_CPUS, .visit = count_state, .row_size = sizeof(struct scheduling_row),
     .grouping = BY_RANK | BY_THREAD, .write_row = write_scheduling},
    {"switches", "each time that a thread left its CPU, why, and for how long",
     "time_ns cpu reason duration_ns", NULL, ROLE_SCHEDULING, WITH_CPUS, .visit = list_switch},
    {0}};
