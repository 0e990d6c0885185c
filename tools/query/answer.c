#include "query/answer.h"

#include "base/notice.h"
#include "query/summed_sites.h"
#include "trace/json_text/json_details.h"
#include "trace/team/parallel.h"

#include <string.h>

#define NOTHING_RECORDED "the trace has no events of this kind"

enum {
    /* Each thread has rows of its own, which with more names would multiply the memory. */
    MOST_SITES_IN_PARALLEL = 1 << 16
};

bool answer_start(struct answer *answer, const struct topic *topic, unsigned grouping,
                  struct table_options options)
{
    options.sort = options.sort ? options.sort : topic->sort;
    options.is_folded = topic->is_folded && options.format == TABLE_TEXT;
    *answer = (struct answer){
        .topic = topic,
        .table.options = options,
        .groups = {.grouping = grouping | topic->grouping, .row_size = topic->row_size}};
    if (grouping && !topic->write_row) {
        notice("--by is for statistics, and %s is a listing; use --sort", topic->name);
        return false;
    }
    if (topic->write_row)
        place_add_columns(&answer->table, answer->groups.grouping);
    else
        table_add_columns(&answer->table, "rank thread");
    table_add_columns(&answer->table, topic->columns);
    return table_start(&answer->table);
}

static bool is_open(const struct answer *answer)
{
    return !answer->out_of_memory && table_wants_rows(&answer->table);
}

static bool has_had_memory(const struct answer *answer)
{
    if (answer->out_of_memory || answer->table.out_of_memory)
        notice(OUT_OF_MEMORY);
    return !answer->out_of_memory && !answer->table.out_of_memory;
}

static bool visit(void *context, const struct item *item)
{
    struct answer *answer = context;

    answer->has_left_out |= !item->is_selected;
    if (item->is_selected || answer->topic->sees_unselected)
        answer->topic->visit(answer, item);
    return is_open(answer);
}

static void walk_rank(struct answer *answer)
{
    const struct topic *topic = answer->topic;

    answer->state = calloc(1, topic->state_size + 1);
    if (!answer_check(answer, answer->state))
        return;
    summed_sites_add(answer);
    answer_check(answer, walk_through(&answer->walk, topic->roles, visit, answer));
    if (topic->end_rank)
        topic->end_rank(answer);
    free(answer->state);
}

struct reading {
    const struct run *run;
    const struct filter *filter;
    struct answer *answers; /* by worker */
    bool has_frame;
};

static bool read_rank(void *context, size_t index, size_t worker)
{
    struct reading *reading = context;
    struct answer *answer = &reading->answers[worker];
    const struct run_rank *rank = &reading->run->ranks.items[index];

    if (!filter_has_rank(reading->filter, rank) || !is_open(answer))
        return true;
    if (answer_check(answer, walk_start(&answer->walk, rank, reading->filter)) &&
        answer->walk.has_frame == reading->filter->has_frame) {
        __atomic_store_n(&reading->has_frame, true, __ATOMIC_RELAXED);
        if (!(answer->groups.grouping & BY_FRAME) ||
            answer_check(answer, walk_find_steps(&answer->walk)))
            walk_rank(answer);
    }
    walk_free(&answer->walk);
    return !answer->out_of_memory;
}

static void read_on_all_cores(struct answer *answer, struct reading *reading)
{
    struct answer *parts = reading->answers = calloc(THREAD_LIMIT, sizeof *parts);

    if (!answer_check(answer, parts))
        return;
    for (size_t i = 0; i < THREAD_LIMIT; i++) {
        parts[i].topic = answer->topic;
        parts[i].groups = (struct groups){.grouping = answer->groups.grouping,
                                          .row_size = answer->groups.row_size};
    }
    answer_check(answer, for_each_in_parallel(reading->run->ranks.count, read_rank, reading));
    for (size_t i = 0; i < THREAD_LIMIT; i++) {
        if (!answer->out_of_memory)
            answer_check(answer, groups_take_over(&answer->groups, &parts[i].groups,
                                                  answer->topic->add_row));
        answer->has_left_out |= parts[i].has_left_out;
        answer_free(&parts[i]);
    }
    free(parts);
}

bool answer_read(struct answer *answer, const struct run *run, const struct filter *filter)
{
    struct filter own = *filter;
    struct reading reading = {run, &own, answer, false};
    bool has_rank = false, is_parallel = answer->topic->add_row;

    own.step_preference = steps_preference_of_run(run);
    if (answer->groups.grouping & BY_FRAME && !own.step_preference) {
        notice("--by frame: the run has no frames or steps");
        return false;
    }
    if (answer->topic->prepare && !answer->topic->prepare(answer, run, filter))
        return false;
    for (size_t i = 0; i < run->ranks.count; i++)
        is_parallel &= run->ranks.items[i].process->sites.count <= MOST_SITES_IN_PARALLEL &&
                       !sums_can_answer(answer, &run->ranks.items[i], filter);
    if (is_parallel)
        read_on_all_cores(answer, &reading);
    for (size_t i = 0; !is_parallel && i < run->ranks.count; i++)
        read_rank(&reading, i, 0);
    answer->losses = (struct losses){0};
    if (answer->has_left_out)
        answer->event_options = filter_event_options(filter);
    for (size_t i = 0; i < run->ranks.count; i++) {
        const struct process *process = run->ranks.items[i].process;

        if (!filter_has_rank(filter, &run->ranks.items[i])) {
            answer->rank_options = filter_rank_options(filter);
            continue;
        }
        struct losses losses = losses_of_final_rank(process);

        has_rank = true;
        losses_add(&answer->losses, &losses);
        answer->not_measured =
            answer->not_measured ?: details_text(details_in(&process->facts), "not_measured");
    }
    if (!has_had_memory(answer))
        return false;
    if (!has_rank)
        notice("no rank is selected; 'rankweave info' lists the ranks and their labels");
    else if (!reading.has_frame)
        notice("no selected rank has that frame; 'rankweave query frame-times' lists them");
    return reading.has_frame;
}

/* Where the system refused to measure, no option would help. Most refuse time in the kernel. */
static bool is_reason_enough(const char *not_measured)
{
    return not_measured && strstr(not_measured, "time in the kernel") != not_measured;
}

static void explain_emptiness(const struct answer *answer, const char *not_measured)
{
    const char *of_events = answer->event_options.text, *of_ranks = answer->rank_options.text;

    if (*of_events)
        notice("nothing is left after %s%s%s; with fewer options, 'rankweave query %s' shows what "
               "there is",
               of_ranks, *of_ranks ? " and " : "", of_events, answer->topic->name);
    else if (is_reason_enough(not_measured))
        return;
    else if (*of_ranks)
        notice("on the ranks of %s, %s", of_ranks, answer->topic->when_absent ?: NOTHING_RECORDED);
    else
        notice("%s", answer->topic->when_absent ?: NOTHING_RECORDED);
}

bool answer_finish(struct answer *answer)
{
    for (size_t i = 0; i < answer->groups.rows.count && !answer->out_of_memory; i++)
        answer->topic->write_row(answer, answer->groups.rows.items[i]);
    if (!answer->out_of_memory)
        table_finish(&answer->table);
    const char *not_measured =
        answer->topic->roles & (ROLE_SAMPLE | ROLE_SCHEDULING) ? answer->not_measured : NULL;

    if (answer->summed.sources.count)
        notice("these figures cover the whole run, but %s come only from the kept events, which "
               "kept_count counts",
               answer->topic->unsummed_columns);
    if (not_measured)
        notice("not measured: %s", not_measured);
    if (!answer->table.added && !answer->out_of_memory && !answer->table.out_of_memory)
        explain_emptiness(answer, not_measured);
    return has_had_memory(answer);
}

void answer_free(struct answer *answer)
{
    table_free(&answer->table);
    groups_free(&answer->groups);
    summed_sites_free(&answer->summed);
    if (answer->prepared)
        answer->topic->free_prepared(answer->prepared);
    ARRAY_FREE(answer->json);
    string_table_free(&answer->texts);
}

void answer_list(struct answer *answer, const struct walk_thread *thread, const struct cell *cells,
                 size_t count)
{
    struct cell row[COLUMN_LIMIT];

    row[0] = INTEGER_CELL(answer->walk.rank->process->rank);
    row[1] = text_cell(thread->name);
    memcpy(row + 2, cells, count * sizeof *cells);
    table_add(&answer->table, row);
}

void answer_write(struct answer *answer, const struct group_row *row, const struct cell *cells,
                  size_t count)
{
    struct cell whole[COLUMN_LIMIT];

    memcpy(place_cells(whole, answer->groups.grouping, row), cells, count * sizeof *cells);
    table_add(&answer->table, whole);
}

void *answer_row(struct answer *answer, const struct item *item, uint64_t subject, const char *part)
{
    void *row = groups_row(&answer->groups, &answer->walk, item, subject, part);

    answer_check(answer, row);
    return row;
}

const char *answer_keep(struct answer *answer, const char *text)
{
    const char *kept = text ? string_table_intern(&answer->texts, text) : "";

    return answer_check(answer, kept) ? kept : "";
}

struct cell answer_arguments(struct answer *answer, const struct details *details)
{
    if (!details || !answer_check(answer, ARRAY_RESERVE(answer->json, details_json_size(details))))
        return NULL_CELL;
    char *start = answer->json.items, *end = put_details(start, details, false);

    if (end == start)
        return NULL_CELL;
    *start = '{';
    memcpy(end, "}", 2);
    return (struct cell){CELL_JSON, .text = start};
}
