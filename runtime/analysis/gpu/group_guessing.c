#include "analysis/gpu/group_guessing.h"

#include <string.h>

enum {
    SAMPLED_MEETINGS = 32,
    END_AGREEMENT_NS = 20000
};

/* Shares: two guesses are alike if one has this much of the other's meetings, or of its transfer.
 */
#define ALIKE_MEETINGS 0.95
#define ALIKE_TRANSFER 0.9

struct merit {
    double met;         /* parts that meet their partners */
    double transfer_ns; /* what is left of one, on average, once all have arrived */
};

/* The ranks that agree on these axes, the larger groups first: all, a pipeline stage, its
 * tensor-parallel groups, its data-parallel groups, and whole pipelines. */
static const unsigned guesses[] = {0, 1 << AXIS_PP, 1 << AXIS_PP | 1 << AXIS_DP | 1 << AXIS_CP,
                                   1 << AXIS_PP | 1 << AXIS_TP | 1 << AXIS_CP,
                                   1 << AXIS_DP | 1 << AXIS_CP};

/* It stands for grouping by the times alone. */
#define BY_TIMES COUNT_OF(guesses)

/* Whoever waits for a straggler overlaps the parts of other groups too, but does not end with them.
 */
static bool end_together(const struct part_row *a, const struct part_row *b)
{
    struct part_row rows[] = {*a, *b};
    struct row_group pair = {rows, COUNT_OF(rows)};
    struct meeting meeting;
    size_t agreeing = 0, others = 0;

    for (rows_rewind(pair); agreeing < SAMPLED_MEETINGS && others <= SAMPLED_MEETINGS / 8 &&
                            rows_find_meeting(pair, &meeting);
         rows_step(pair)) {
        int64_t shared_ns = meeting.first_end_ns - meeting.last_start_ns;
        bool agrees = meeting_conflict_ns(&meeting) <= 0 &&
                      meeting.last_end_ns - meeting.first_end_ns <= shared_ns + END_AGREEMENT_NS;

        agreeing += agrees;
        others += !agrees;
    }
    return agreeing > 7 * others;
}

static void group_by_times(struct row_group all)
{
    uint64_t groups = (uint64_t)all.rows->parts->lane << 32;

    FOR_EACH_ROW (all, row)
        row->group_id = 0;
    rows_sort(all);
    FOR_EACH_ROW (all, first) {
        int32_t last_rank = first->rank;

        if (first->group_id)
            continue;
        first->group_id = ++groups;
        for (struct part_row *row = first + 1; row < all.rows + all.size; row++)
            if (!row->group_id && row->rank != last_rank && end_together(first, row)) {
                row->group_id = groups;
                last_rank = row->rank;
            }
    }
    rows_sort(all);
}

static struct merit try_guess(struct row_group all, size_t guess)
{
    struct meeting meeting;
    struct merit merit = {0, 0};

    if (guess == BY_TIMES)
        group_by_times(all);
    else
        rows_group_by(all, guesses[guess]);
    FOR_EACH_GROUP (all, group)
        for (rows_rewind(group); group.size > 1 && rows_find_meeting(group, &meeting);
             rows_step(group))
            if (meeting_conflict_ns(&meeting) <= 0) {
                merit.met += (double)group.size;
                merit.transfer_ns +=
                    (double)group.size * (double)(meeting.first_end_ns - meeting.last_start_ns);
            }
    merit.transfer_ns /= MAX(merit.met, 1);
    return merit;
}

/* Ranks that wait side by side for the same straggler fit too, but that leaves their waiting as
 * transfer.
 */
static bool is_better(struct merit merit, struct merit other)
{
    return other.met < ALIKE_MEETINGS * merit.met ||
           (merit.met >= ALIKE_MEETINGS * other.met &&
            merit.transfer_ns < ALIKE_TRANSFER * other.transfer_ns);
}

static size_t count_parts(struct row_group all)
{
    size_t count = 0;

    FOR_EACH_ROW (all, row)
        count += row->count;
    return count;
}

/* Leaves the rows in the groups of the best guess. */
static struct merit guess_best(struct row_group all)
{
    struct merit best = try_guess(all, 0);
    size_t chosen = 0;

    for (size_t guess = 1;
         guess < BY_TIMES + (best.met < ALIKE_MEETINGS * (double)count_parts(all)); guess++) {
        struct merit merit = try_guess(all, guess);

        if (is_better(merit, best)) {
            best = merit;
            chosen = guess;
        }
    }
    return try_guess(all, chosen);
}

static int compare_lanes(const void *left, const void *right)
{
    const struct profiled_part *a = left, *b = right;

    return COMPARE(a->lane, b->lane) ?: COMPARE(a->place, b->place);
}

static int compare_places(const void *left, const void *right)
{
    return COMPARE(((const struct profiled_part *)left)->place,
                   ((const struct profiled_part *)right)->place);
}

static bool split_lanes(row_list *lanes, struct row_group series)
{
    lanes->count = 0;
    FOR_EACH_ROW (series, row) {
        qsort(row->parts, row->count, sizeof *row->parts, compare_lanes);
        for (size_t first = 0, end = 1; end <= row->count; end++) {
            if (end < row->count && row->parts[end].lane == row->parts[first].lane)
                continue;
            struct part_row lane = *row;

            lane.parts += first;
            lane.count = end - first;
            first = end;
            if (!ARRAY_PUSH(*lanes, lane))
                return false;
        }
    }
    return true;
}

static int compare_rows_by_lane(const void *left, const void *right)
{
    return COMPARE(((const struct part_row *)left)->parts->lane,
                   ((const struct part_row *)right)->parts->lane);
}

static struct merit guess_each_lane(row_list *lanes)
{
    struct part_row *end = lanes->items + lanes->count;
    struct merit all = {0, 0};

    qsort(lanes->items, lanes->count, sizeof *lanes->items, compare_rows_by_lane);
    for (struct part_row *first = lanes->items, *next = first; first < end; first = next) {
        while (next < end && !compare_rows_by_lane(first, next))
            next++;
        struct merit merit = guess_best((struct row_group){first, (size_t)(next - first)});

        all.met += merit.met;
        all.transfer_ns += merit.met * merit.transfer_ns;
    }
    all.transfer_ns /= MAX(all.met, 1);
    return all;
}

/* Several groups may run the same kernel. Each then mostly has a stream of its own. */
bool groups_guess(row_list *guessed, struct row_group series)
{
    struct merit whole = guess_best(series);

    if (!split_lanes(guessed, series))
        return false;
    if (guessed->count > series.size && !is_better(whole, guess_each_lane(guessed)))
        return true;
    FOR_EACH_ROW (series, row)
        qsort(row->parts, row->count, sizeof *row->parts, compare_places);
    guessed->count = series.size;
    memcpy(guessed->items, series.rows, series.size * sizeof *series.rows);
    return true;
}

static bool fits_as_messages(const struct part_row *lane, int64_t clock_error_ns)
{
    size_t fitting = 0;

    for (const struct profiled_part *part = lane->parts; part < lane->parts + lane->count; part++) {
        int64_t transfer_ns = part->end_ns - MAX(part->start_ns, part->match.arrival_ns);

        fitting += part->facts.kind != OPERATION_MESSAGES ||
                   (part->match.tie != TIE_UNMATCHED &&
                    part->match.spread_ns - transfer_ns / 2 - END_AGREEMENT_NS <= clock_error_ns);
    }
    return 2 * fitting >= lane->count;
}

bool groups_guess_for_all_to_alls(row_list *guessed, struct row_group series,
                                  int64_t clock_error_ns)
{
    size_t kept = 0;

    if (!split_lanes(guessed, series))
        return false;
    for (struct part_row *lane = guessed->items; lane < guessed->items + guessed->count; lane++) {
        if (fits_as_messages(lane, clock_error_ns))
            continue;
        for (struct profiled_part *part = lane->parts; part < lane->parts + lane->count; part++) {
            part->match = (struct match){0};
            part->lane = 0;
        }
        guessed->items[kept++] = *lane;
    }
    if ((guessed->count = kept))
        guess_best((struct row_group){guessed->items, kept});
    return true;
}
