#include "analysis/meetings.h"

#include "analysis/collectives.h"
#include "base/compiler.h"
#include "base/hash.h"

enum outcome {
    MATCHED,
    ALONE,
    UNEQUAL,
    CONFLICTING,
    SCATTERED,
    OUTCOME_COUNT
};

static const char *const objections[OUTCOME_COUNT] = {
    [ALONE] = "no other rank in the trace runs them",
    [UNEQUAL] = "the ranks hold different numbers of them",
    [CONFLICTING] = "taken in order, some end on one rank before they begin on another",
    [SCATTERED] = "taken in order, their ends differ by over 1 ms between ranks"};

/* Where kernels do not name their group, we try the ranks that agree on these axes: a pipeline
 * stage, then its tensor-parallel groups, then its data-parallel groups. */
static const unsigned guessed_groups[] = {1 << AXIS_PP, 1 << AXIS_PP | 1 << AXIS_DP | 1 << AXIS_CP,
                                          1 << AXIS_PP | 1 << AXIS_TP | 1 << AXIS_CP};

/* One rank's kernels of one series. */
struct member {
    uint64_t series, group;
    uint32_t rank_index;
    const struct attendance *kernels;
    size_t count;
};

struct search {
    struct meetings *meetings;
    const struct run *run;
    uint64_t kernels[OUTCOME_COUNT];
};

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left, *b = right;

    return COMPARE(a->series, b->series)
               ?: COMPARE(a->group, b->group) ?: COMPARE(a->rank_index, b->rank_index);
}

static size_t group_size(const struct member *members, size_t count)
{
    size_t size = 1;

    while (size < count && members[size].series == members->series &&
           members[size].group == members->group)
        size++;
    return size;
}

static struct meeting meeting_at(const struct member *members, size_t count, size_t index)
{
    struct meeting meeting = {INT64_MAX, INT64_MIN, .member_count = (uint32_t)count};
    int64_t first_end_ns = INT64_MAX, last_end_ns = INT64_MIN;

    for (const struct member *member = members; member < members + count; member++) {
        const struct attendance *kernel = &member->kernels[index];

        if (kernel->start_ns < meeting.first_start_ns) {
            meeting.first_start_ns = kernel->start_ns;
            meeting.first = member->rank_index;
        }
        if (kernel->start_ns > meeting.last_start_ns) {
            meeting.last_start_ns = kernel->start_ns;
            meeting.last = member->rank_index;
            meeting.site = kernel->site;
        }
        first_end_ns = MIN(first_end_ns, kernel->end_ns);
        last_end_ns = MAX(last_end_ns, kernel->end_ns);
        meeting.members = hash_add(meeting.members, member->rank_index);
    }
    meeting.end_spread_ns = last_end_ns - first_end_ns;
    return meeting;
}

static bool is_impossible(const struct search *search, const struct member *members, size_t count,
                          size_t index, const struct meeting *meeting)
{
    for (size_t i = 0; i < count; i++)
        if (meeting->last_start_ns - members[i].kernels[index].end_ns - STAMP_ERROR_NS >
            MAX(search->run->clock_error_ns, 0))
            return true;
    return false;
}

/* Then only the agreement of the ends shows that the kernels belong together. */
static bool is_doubtful(const struct search *search, const struct member *members)
{
    return search->run->clock_error_ns == UNKNOWN || !members->kernels->is_known_collective;
}

static enum outcome judge(const struct search *search, const struct member *members, size_t count)
{
    size_t conflicts = 0, scattered = 0;

    if (count == 1)
        return ALONE;
    for (size_t i = 1; i < count; i++)
        if (members[i].count != members->count)
            return UNEQUAL;
    for (size_t i = 0; i < members->count; i++) {
        struct meeting meeting = meeting_at(members, count, i);

        conflicts += is_impossible(search, members, count, i, &meeting);
        scattered += meeting.end_spread_ns > END_SPREAD_LIMIT_NS;
    }
    if (conflicts > members->count / PAIRS_PER_TOLERATED_CONFLICT)
        return CONFLICTING;
    return is_doubtful(search, members) && scattered > members->count / 10 ? SCATTERED : MATCHED;
}

static bool add_meeting(struct search *search, const struct member *members, size_t count,
                        size_t index)
{
    struct meetings *meetings = search->meetings;
    struct meeting meeting = meeting_at(members, count, index);
    int64_t noise_ns =
        MAX(search->run->clock_error_ns, is_doubtful(search, members) ? meeting.end_spread_ns : 0);

    if (is_impossible(search, members, count, index, &meeting)) {
        search->kernels[CONFLICTING] += count;
        return true;
    }
    for (const struct member *member = members; member < members + count; member++) {
        const struct attendance *kernel = &member->kernels[index];
        struct gpu_wait wait = {kernel->start_ns, MIN(meeting.last_start_ns, kernel->end_ns),
                                meetings->all.count};

        if (wait.to_ns - wait.from_ns > noise_ns &&
            !ARRAY_PUSH(meetings->waits[member->rank_index], wait))
            return false;
    }
    search->kernels[MATCHED] += count;
    return ARRAY_PUSH(meetings->all, meeting);
}

static void split_by_axes(const struct run *run, struct member *members, size_t count,
                          unsigned axes)
{
    for (struct member *member = members; member < members + count; member++) {
        const struct label *label = &run->ranks.items[member->rank_index].label;

        member->group = 0;
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            if (axes >> axis & 1)
                member->group = hash_add(member->group, (uint32_t)label->coordinate[axis]);
    }
    qsort(members, count, sizeof *members, compare_members);
}

static void guess_groups(const struct search *search, struct member *members, size_t count)
{
    size_t best = 0, most_matched = 0;

    for (size_t guess = 0; guess < COUNT_OF(guessed_groups) && most_matched < count; guess++) {
        size_t matched = 0;

        split_by_axes(search->run, members, count, guessed_groups[guess]);
        for (size_t at = 0, size; at < count; at += size) {
            size = group_size(members + at, count - at);
            matched += judge(search, members + at, size) == MATCHED ? size : 0;
        }
        if (matched > most_matched) {
            most_matched = matched;
            best = guess;
        }
    }
    split_by_axes(search->run, members, count, guessed_groups[best]);
}

static bool match_series(struct search *search, struct member *members, size_t count)
{
    if (members->series % 2)
        guess_groups(search, members, count);
    for (size_t at = 0, size; at < count; at += size) {
        size = group_size(members + at, count - at);
        enum outcome outcome = judge(search, members + at, size);

        for (size_t i = 0; outcome != MATCHED && i < size; i++)
            search->kernels[outcome] += members[at + i].count;
        for (size_t i = 0; outcome == MATCHED && i < members[at].count; i++)
            if (!add_meeting(search, members + at, size, i))
                return false;
    }
    return true;
}

static bool match_all(struct search *search, const struct activity *activities)
{
    ARRAY(struct member) members = {0};
    bool ok = true;

    for (uint32_t rank = 0; rank < search->run->ranks.count; rank++)
        for (size_t i = 0; ok && i < activities[rank].attendances.count; i++) {
            const struct attendance *kernel = &activities[rank].attendances.items[i];

            if (i && kernel[-1].series == kernel->series)
                members.items[members.count - 1].count++;
            else
                ok = ARRAY_PUSH(members, (struct member){kernel->series, 0, rank, kernel, 1});
        }
    if (members.count)
        qsort(members.items, members.count, sizeof *members.items, compare_members);
    for (size_t at = 0, size; ok && at < members.count; at += size) {
        size = group_size(members.items + at, members.count - at);
        ok = match_series(search, members.items + at, size);
    }
    ARRAY_FREE(members);
    return ok;
}

static void weigh_evidence(struct search *search)
{
    struct meetings *meetings = search->meetings;
    uint64_t *kernels = search->kernels, most = 0;

    /* With clocks that nothing has checked, a few that fit among many that do not are chance. */
    if (search->run->clock_error_ns == UNKNOWN &&
        kernels[CONFLICTING] + kernels[SCATTERED] > kernels[MATCHED]) {
        meetings->unmatched_kernels = kernels[MATCHED];
        meetings->all.count = 0;
        for (size_t i = 0; i < meetings->rank_count; i++)
            meetings->waits[i].count = 0;
    }
    for (int outcome = ALONE; outcome < OUTCOME_COUNT; outcome++) {
        meetings->unmatched_kernels += kernels[outcome];
        if (kernels[outcome] > most) {
            most = kernels[outcome];
            meetings->objection = objections[outcome];
        }
    }
}

static int compare_waits(const void *left, const void *right)
{
    const struct gpu_wait *a = left, *b = right;

    return COMPARE(a->from_ns, b->from_ns) ?: COMPARE(a->meeting, b->meeting);
}

/* Time that a rank waits on two streams at once counts for the wait that began first. */
static void settle_waits(struct meetings *meetings, gpu_waits *waits)
{
    size_t kept = 0;

    if (waits->count)
        qsort(waits->items, waits->count, sizeof *waits->items, compare_waits);
    for (size_t i = 0; i < waits->count; i++) {
        struct gpu_wait wait = waits->items[i];
        struct meeting *meeting = &meetings->all.items[wait.meeting];

        if (kept)
            wait.from_ns = MAX(wait.from_ns, waits->items[kept - 1].to_ns);
        if (wait.from_ns < wait.to_ns) {
            waits->items[kept++] = wait;
            meeting->wait_ns = saturated_sum(meeting->wait_ns, wait.to_ns - wait.from_ns);
        }
    }
    waits->count = kept;
}

bool meetings_find(struct meetings *meetings, const struct run *run,
                   const struct activity *activities)
{
    struct search search = {.meetings = meetings, .run = run};

    if (!(meetings->waits = calloc(run->ranks.count, sizeof *meetings->waits)))
        return false;
    meetings->rank_count = run->ranks.count;
    if (!match_all(&search, activities))
        return false;
    weigh_evidence(&search);
    for (size_t i = 0; i < meetings->rank_count; i++)
        settle_waits(meetings, &meetings->waits[i]);
    return true;
}

void meetings_free(struct meetings *meetings)
{
    for (size_t i = 0; i < meetings->rank_count; i++)
        ARRAY_FREE(meetings->waits[i]);
    free(meetings->waits);
    ARRAY_FREE(meetings->all);
}
