#include "analysis/gpu/kernel_matching.h"

#include "analysis/gpu/group_guessing.h"
#include "analysis/gpu/message_matching.h"
#include "base/hash.h"
#include "trace/model/model.h"

/* If so, only the agreement of their ends shows that the kernels belong together. */
static bool is_doubtful(const struct kernel_matching *matching, const struct profiled_part *part)
{
    return (matching->clock_error_ns == UNKNOWN && !part->facts.is_on_cpu) ||
           part->facts.kind == OPERATION_UNKNOWN;
}

static bool conflicts(const struct kernel_matching *matching, const struct meeting *meeting)
{
    return meeting_conflict_ns(meeting) >
           part_tolerance_ns(meeting->last->parts, matching->clock_error_ns);
}

static enum match_outcome judge(const struct kernel_matching *matching, struct row_group group)
{
    struct period shared = rows_shared_period(group);
    struct meeting meeting;
    size_t expected = 0, met = 0, conflicting = 0, scattered = 0;

    if (group.size == 1)
        return KERNELS_ALONE;
    FOR_EACH_ROW (group, row)
        expected = MAX(expected, row_count_within(row, shared));
    for (rows_rewind(group); rows_find_meeting(group, &meeting); rows_step(group)) {
        bool is_conflict = conflicts(matching, &meeting);

        conflicting += is_conflict;
        met += !is_conflict;
        scattered +=
            !is_conflict && meeting.last_end_ns - meeting.first_end_ns > END_SPREAD_LIMIT_NS;
    }
    /* At each end of a capture, one may be cut off. */
    if (2 * met <= expected || met + 2 + expected / 10 < expected || conflicting > 1 + met / 10)
        return KERNELS_CONFLICTING;
    return is_doubtful(matching, group.rows->parts) && scattered > met / 10 ? KERNELS_SCATTERED
                                                                            : KERNELS_MATCHED;
}

/* Some members of an operation with a root are done before others begin. So their order is all that
 * there is to go by. */
static bool have_equal_counts(struct row_group group)
{
    struct period shared = rows_shared_period(group);
    bool are_whole = true, are_equal = true;

    FOR_EACH_ROW (group, row) {
        are_whole &= row->count == group.rows->count;
        are_equal &= row_count_within(row, shared) == row_count_within(group.rows, shared);
    }
    FOR_EACH_ROW (group, row)
        for (row->next = 0;
             are_equal && row->next < row->count && row_part(row)->end_ns <= shared.from_ns;)
            row->next++;
    return are_whole || are_equal;
}

/* It waited for the last member that began before it ended. */
static void tie_to_last_seen(struct profiled_part *part, struct row_group group)
{
    part->match.tie = TIE_FREE;
    part->match.arrival_ns = part->start_ns;
    FOR_EACH_ROW (group, row) {
        int64_t start_ns = row_part(row)->start_ns;

        if (start_ns > part->match.arrival_ns && start_ns <= part->end_ns) {
            part->match.arrival_ns = start_ns;
            part->match.cause = row->rank;
            part->match.tie = TIE_DIRECT;
        }
    }
}

static int64_t waited_ns(const struct kernel_matching *matching, const struct profiled_part *part)
{
    int64_t to_ns = MIN(part->match.arrival_ns, part->blocked.to_ns);
    int64_t length_ns =
        MIN(to_ns, matching->judged.to_ns) - MAX(part->blocked.from_ns, matching->judged.from_ns);

    return part_blocked_ns(part) && length_ns > MAX(matching->clock_error_ns, part->match.noise_ns)
               ? length_ns
               : 0;
}

static bool add_collective(struct kernel_matching *matching, struct row_group group,
                           const struct meeting *meeting)
{
    const struct profiled_part *last = row_part(meeting->last);
    struct gpu_collective collective = {meeting->first_start_ns,
                                        meeting->last_start_ns,
                                        meeting->last_end_ns - meeting->first_end_ns,
                                        0,
                                        (uint32_t)group.size,
                                        meeting->last->rank,
                                        group.rows->name};
    bool is_rooted = last->facts.kind == OPERATION_ROOTED;
    struct match match = {
        .arrival_ns = meeting->last_start_ns,
        .spread_ns = meeting->last_start_ns - meeting->first_start_ns,
        .noise_ns = is_doubtful(matching, last) && !is_rooted ? collective.end_spread_ns : 0,
        .group_size = collective.member_count,
        .cause = collective.last_rank,
        .tie = TIE_JOINT,
        .stops_all = !is_rooted,
        .is_hidden_on_last = !is_rooted && !part_blocked_ns(last) && part_starts_with_rank(last),
        .is_inferred = !last->facts.has_named_group};

    /* In a queue, it is the start of an earlier collective that counts. */
    if (!part_starts_with_rank(last) && meeting->last->next && last[-1].match.tie == TIE_JOINT) {
        match.arrival_ns = last[-1].match.arrival_ns;
        match.cause = last[-1].match.cause;
    }
    FOR_EACH_ROW (group, row) {
        match.group_id = hash_add(match.group_id, (uint64_t)row->rank);
        match.stops_all &= part_blocked_ns(row_part(row)) && part_starts_with_rank(row_part(row));
    }
    FOR_EACH_ROW (group, row) {
        struct profiled_part *part = row_part(row);

        part->match = match;
        if (is_rooted && part->end_ns < meeting->last_start_ns)
            tie_to_last_seen(part, group);
        else if (is_rooted)
            part->match.tie = part == last ? TIE_FREE : TIE_DIRECT;
        collective.wait_ns =
            saturated_sum(collective.wait_ns, part == last ? 0 : waited_ns(matching, part));
    }
    return ARRAY_PUSH(matching->collectives, collective);
}

static void count_parts(struct kernel_matching *matching, struct row_group group,
                        enum match_outcome otherwise)
{
    FOR_EACH_ROW (group, row)
        for (size_t i = 0; i < row->count; i++)
            matching
                ->kernels[row->parts[i].match.tie == TIE_UNMATCHED ? otherwise : KERNELS_MATCHED]++;
}

static bool match_group(struct kernel_matching *matching, struct row_group group)
{
    enum match_outcome outcome = judge(matching, group);
    bool is_by_order = group.size > 1 && group.rows->parts->facts.kind == OPERATION_ROOTED &&
                       have_equal_counts(group);
    struct meeting meeting;

    if (!is_by_order)
        rows_rewind(group);
    for (; is_by_order ? rows_take_meeting(group, &meeting)
                       : outcome == KERNELS_MATCHED && rows_find_meeting(group, &meeting);
         rows_step(group))
        if ((is_by_order || !conflicts(matching, &meeting)) &&
            !add_collective(matching, group, &meeting))
            return false;
    count_parts(matching, group,
                is_by_order || outcome == KERNELS_MATCHED ? KERNELS_UNEQUAL : outcome);
    return true;
}

static bool match_guessed(struct kernel_matching *matching, const row_list *guessed,
                          size_t rank_count)
{
    struct row_group all = {guessed->items, guessed->count};
    bool has_memory = true;

    if (!all.size)
        return true;
    FOR_EACH_GROUP (all, group)
        if (group.size == 1 && rank_count > 1)
            count_parts(matching, group, KERNELS_CONFLICTING);
        else
            has_memory &= match_group(matching, group);
    return has_memory;
}

static bool match_series(struct kernel_matching *matching, struct row_group series)
{
    struct operation_facts facts = series.rows->parts->facts;
    bool is_of_messages = operation_is_message(facts.kind), has_memory = true;
    row_list guessed = {0};

    if (is_of_messages) {
        has_memory = messages_match(series, matching->clock_error_ns) &&
                     (facts.has_named_group ||
                      groups_guess_for_all_to_alls(&guessed, series, matching->clock_error_ns));
        count_parts(matching, series, series.size > 1 ? KERNELS_WITHOUT_PEER : KERNELS_ALONE);
        /* Those are counted again. */
        for (size_t i = 0; has_memory && i < guessed.count; i++)
            matching->kernels[series.size > 1 ? KERNELS_WITHOUT_PEER : KERNELS_ALONE] -=
                (int64_t)guessed.items[i].count;
    } else {
        has_memory =
            facts.has_named_group ? match_group(matching, series) : groups_guess(&guessed, series);
    }
    has_memory = has_memory && match_guessed(matching, &guessed, series.size);
    ARRAY_FREE(guessed);
    return has_memory;
}

bool kernel_matching_run(struct kernel_matching *matching)
{
    struct row_group all = {matching->rows.items, matching->rows.count};

    if (!all.size)
        return true;
    rows_sort(all);
    FOR_EACH_GROUP (all, series)
        if (!match_series(matching, series))
            return false;
    return true;
}

void kernel_matching_free(struct kernel_matching *matching)
{
    for (size_t i = 0; i < matching->rows.count; i++)
        free(matching->rows.items[i].parts);
    ARRAY_FREE(matching->rows);
    ARRAY_FREE(matching->collectives);
}

/* With clocks that nothing has checked, a few that fit among many that do not prove nothing. */
bool kernel_matches_are_chance(const int64_t kernels[MATCH_OUTCOME_COUNT], int64_t clock_error_ns)
{
    return clock_error_ns == UNKNOWN &&
           kernels[KERNELS_CONFLICTING] + kernels[KERNELS_SCATTERED] > kernels[KERNELS_MATCHED];
}

const char *kernel_mismatch_reason(const int64_t kernels[MATCH_OUTCOME_COUNT])
{
    static const char *const reasons[MATCH_OUTCOME_COUNT] = {
        [KERNELS_ALONE] = "no other rank in the trace runs them",
        [KERNELS_UNEQUAL] = "the other ranks' traces lack them",
        [KERNELS_CONFLICTING] = "taken in order, some end on one rank before they begin on another",
        [KERNELS_SCATTERED] = "taken in order, their ends differ by over 1 ms between ranks",
        [KERNELS_WITHOUT_PEER] = "no send or receive on another rank fits them"};
    int commonest = KERNELS_ALONE;

    for (int outcome = KERNELS_ALONE; outcome < MATCH_OUTCOME_COUNT; outcome++)
        commonest = kernels[outcome] > kernels[commonest] ? outcome : commonest;
    return kernels[commonest] ? reasons[commonest] : NULL;
}
